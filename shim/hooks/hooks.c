#include "shim/hooks/hooks.h"

#include "cpu.h"
#include "shim/arch/return_stubs.h"
#include "shim/record/counters.h"
#include "shim/record/fast_path.h"

/* IFUNC resolvers and preinit functions run before libc is ready, or even before this library is
 * relocated. Their calls are only counted, here, until recording starts. */
static struct early_calls {
    uintptr_t function;
    uint64_t calls;
} before_start[1024];

static void count_early(uintptr_t function) {
    for (struct early_calls *entry = before_start; entry < before_start + COUNT_OF(before_start);
         entry++) {
        if (!entry->function || entry->function == function) {
            entry->function = function;
            entry->calls++;
            return;
        }
    }
}

void hooks_count_early_calls(void) {
    struct turn *turn = turn_take((uintptr_t)__builtin_dwarf_cfa());
    if (!turn)
        return;
    for (size_t i = 0; i < COUNT_OF(before_start) && before_start[i].function; i++) {
        struct arrival arrival = {.key = before_start[i].function,
                                  .hook_return = before_start[i].function,
                                  .describe = hook_describe};
        table_ref edge = call_count(turn->lane, &arrival);
        if (edge)
            edge_at(turn->lane, edge)->calls += before_start[i].calls - 1;
        before_start[i].function = 0;
    }
    turn_release(turn);
}

ALWAYS_INLINE uintptr_t site_key_of(uintptr_t site, uintptr_t hook_return) {
    return site << HOOK_RETURN_BITS | (uint16_t)hook_return;
}

NEVER_INLINE void enter_generally(uintptr_t function, uintptr_t site_key, uintptr_t stack_pointer,
                                  uintptr_t hook_return) {
    struct arrival arrival = {
        .key = function,
        .site_key = site_key,
        .frame_key = function,
        .stack_pointer = stack_pointer,
        .site = site_key >> HOOK_RETURN_BITS,
        .hook_return = hook_return,
        .site_decides = is_stub(site_key >> HOOK_RETURN_BITS),
        .describe = hook_describe,
    };
    struct turn *turn = turn_take(stack_pointer);
    if (!turn)
        return count_only(NULL, &arrival);
    call_enter_hooked(turn->lane, &arrival);
    turn_release(turn);
}

/* The same call again, once its edge has been moved to where the fast path looks. */
NEVER_INLINE void enter_after_miss(uintptr_t function, uintptr_t site_key, uintptr_t stack_pointer,
                                   uintptr_t hook_return);

ALWAYS_INLINE void enter(uint64_t mode, struct tables_header *tables, uintptr_t function,
                         uintptr_t site_key, uintptr_t stack_pointer, uintptr_t hook_return) {
    struct lane *lane = self.turns[0].lane;
    uint64_t early = fast_early_clock(mode);
    struct frame *top = lane->top;
    table_ref edge = cache_first(lane, top->context, function, site_key);
    if (!edge_matches(table_at(tables, edge), top->context, function, site_key))
        return enter_after_miss(function, site_key, stack_pointer, hook_return);
    bool begun = LIKELY(stack_pointer <= top->stack_pointer) && LIKELY(top != lane->last) &&
                 fast_begin(tables, lane, top, edge, function, stack_pointer, mode, early);
    fast_release(lane);
    if (UNLIKELY(!begun))
        enter_generally(function, site_key, stack_pointer, hook_return);
}

DEFINE_MODES(void, enter, enter_selectively, true,
             (uintptr_t function, uintptr_t site_key, uintptr_t stack_pointer,
              uintptr_t hook_return),
             (function, site_key, stack_pointer, hook_return), stack_pointer)

/* A call that came through a stub may have been counted already, which only its edge can tell. */
ALWAYS_INLINE bool may_go_untimed(const struct lane *lane, uintptr_t site_key,
                                  uintptr_t stack_pointer) {
    const struct frame *top = lane->top;
    return LIKELY(stack_pointer <= top->stack_pointer) && LIKELY(top != lane->last) &&
           LIKELY(!(top->key & FRAME_DETOUR && is_stub(site_key >> HOOK_RETURN_BITS)));
}

/* It has a frame all the same, by which its exit is known. */
ALWAYS_INLINE void begin_untimed(struct lane *lane, uintptr_t function, uintptr_t stack_pointer) {
    struct frame *top = lane->top;
    frame_publish(lane,
                  frame_prepare(top, function | FRAME_UNTIMED, stack_pointer, 0, top->context));
    fast_release(lane);
}

NEVER_INLINE void enter_without_slot(uintptr_t function, uintptr_t site_key,
                                     uintptr_t stack_pointer, uintptr_t hook_return,
                                     struct tables_header *tables) {
    struct lane *lane = self.turns[0].lane;
    if (may_go_untimed(lane, site_key, stack_pointer) && hook_slot_renew(lane, function) &&
        counter_take(hook_slot_of(lane, function)->counter))
        return begin_untimed(lane, function, stack_pointer);
    enter_by_clock(function, site_key, stack_pointer, hook_return, tables);
}

static void enter_selectively(uintptr_t function, uintptr_t site_key, uintptr_t stack_pointer,
                              uintptr_t hook_return, struct tables_header *tables) {
    struct lane *lane = self.turns[0].lane;
    const struct hook_slot *slot = hook_slot_of(lane, function);
    const struct frame *top = lane->top;
    if (LIKELY(slot->function == function) && LIKELY(stack_pointer <= top->stack_pointer) &&
        LIKELY(top != lane->last) && LIKELY(!(top->key & FRAME_DETOUR)) &&
        LIKELY(counter_take(slot->counter)))
        return begin_untimed(lane, function, stack_pointer);
    enter_without_slot(function, site_key, stack_pointer, hook_return, tables);
}

/* The top frame may be one that the program has left, unless it lies above this call. */
static void enter_after_miss(uintptr_t function, uintptr_t site_key, uintptr_t stack_pointer,
                             uintptr_t hook_return) {
    struct lane *lane = self.turns[0].lane;
    bool found = stack_pointer < lane->top->stack_pointer
                     ? edge_find_or_add(lane, function, site_key)
                     : cache_find(lane, lane->top->context, function, site_key);
    fast_release(lane);
    if (found)
        enter_in_any_mode(function, site_key, stack_pointer, hook_return);
    else
        enter_generally(function, site_key, stack_pointer, hook_return);
}

void hook_enter(void *function, void *call_site) {
    if (UNLIKELY(!recorder_is_ready))
        return count_early((uintptr_t)function);
    uintptr_t site = unsigned_address((uintptr_t)call_site); /* older compilers leave it signed */
    uintptr_t hook_return = (uintptr_t)__builtin_return_address(0);
    enter_in_any_mode((uintptr_t)function, site_key_of(site, hook_return),
                      (uintptr_t)__builtin_dwarf_cfa(), hook_return);
}

NEVER_INLINE void leave_generally(uintptr_t function, uintptr_t stack_pointer) {
    struct turn *turn = turn_take(stack_pointer);
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    struct frame *frame = frame_of_hooked(lane, function, stack_pointer);
    if (frame == lane->top && frame->key & FRAME_UNTIMED)
        lane->top = frame - 1;
    else if (frame)
        frames_return(lane, frame, lane_now(lane));
    turn_release(turn);
}

NEVER_INLINE void give_up(uintptr_t function, uintptr_t stack_pointer, struct lane *lane) {
    fast_release(lane);
    leave_generally(function, stack_pointer);
}

NEVER_INLINE void end_with_record(struct lane *lane, struct frame *frame, uint64_t now) {
    frames_close(lane, frame, now, true);
    turn_release(self.turns);
}

/* The frame is passed on, since a signal handler that switches coroutines can change the top. */
NEVER_INLINE void end_longer(struct lane *lane, struct frame *frame, uint64_t now) {
    if (fast_must_ask_kernel(lane, now))
        return give_up(frame->key, self.turns[0].state, lane);
    return LIKELY(fast_end_longer(lane, frame, now)) ? fast_release(lane)
                                                     : end_with_record(lane, frame, now);
}

ALWAYS_INLINE void leave(uint64_t mode, struct tables_header *tables, uintptr_t function,
                         uintptr_t stack_pointer) {
    struct lane *lane = self.turns[0].lane;
    struct frame *frame = lane->top;
    if (UNLIKELY(frame->key != function))
        return give_up(function, stack_pointer, lane);
    uint64_t now = fast_clock(mode);
    if (UNLIKELY(!fast_end(tables, lane, frame, now)))
        return end_longer(lane, frame, now);
    fast_release(lane);
}

DEFINE_MODES(void, leave, leave_selectively, began_in_pause(self.turns[0].lane->top, stack_pointer),
             (uintptr_t function, uintptr_t stack_pointer), (function, stack_pointer),
             stack_pointer)

static void leave_selectively(uintptr_t function, uintptr_t stack_pointer,
                              struct tables_header *tables) {
    struct lane *lane = self.turns[0].lane;
    struct frame *frame = lane->top;
    if (UNLIKELY(frame->key != (function | FRAME_UNTIMED)))
        return leave_by_clock(function, stack_pointer, tables);
    lane->top = frame - 1;
    fast_release(lane);
}

void hook_exit(void *function, void *call_site) {
    (void)call_site;
    if (LIKELY(recorder_is_ready))
        leave_in_any_mode((uintptr_t)function, (uintptr_t)__builtin_dwarf_cfa());
}

EXPORTED void __cyg_profile_func_enter(void *function, void *call_site)
    __attribute__((alias("hook_enter")));
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site)
    __attribute__((alias("hook_exit")));
