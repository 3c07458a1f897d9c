/* Calls that reach timed_entry, from a symbol's slot or a patched entry, and their returns. */
#include "shim/detours/detour.h"
#include "shim/detours/role.h"
#include "shim/detours/stubs.h"
#include "shim/record/fast_path.h"
#include "shim/record/recorder.h"

/* Tail calls nest, as in the source. A loop of tail calls would nest without end, so when a
 * function comes again, its earlier call ends. */
static void end_tail_loop(struct lane *lane, const struct arrival *arrival) {
    struct frame *frame = lane->top;
    for (; frame->key & FRAME_DETOUR && frame->stack_pointer == arrival->stack_pointer; frame--) {
        if (edge_at(lane, frame->edge)->key == arrival->key) {
            frames_close(lane, frame, lane_now(lane), true);
            return;
        }
    }
}

/* A function with a role must stay off the fast path, so its edge gets no stub. */
static struct description describe(const struct lane *lane, const struct arrival *arrival) {
    (void)lane;
    const struct detour *detour = arrival->subject;
    const struct loaded_module *caller = module_at(arrival->site);
    if (detour->function->excluded ||
        (detour->only_from_program && !(caller && caller->is_program)))
        return (struct description){0};
    return (struct description){detour->function, arrival->site,
                                .stub = arrival->site && !detour->role ? stub_assign(arrival->site)
                                                                       : 0};
}

static struct arrival arrival_of(const struct detour *detour, uintptr_t *slot) {
    bool tail = is_stub(*slot);
    return (struct arrival){
        .key = (uintptr_t)detour,
        .site_key = *slot,
        .frame_key = FRAME_DETOUR | (tail ? FRAME_TAIL : 0),
        .stack_pointer = (uintptr_t)slot,
        .site = tail ? 0 : *slot, /* a tail call's is not known */
        .site_decides = detour->only_from_program,
        .subject = (void *)detour,
        .describe = describe,
    };
}

static uintptr_t count_and_open(struct lane *lane, const struct detour *detour, uintptr_t *slot) {
    struct arrival arrival = arrival_of(detour, slot);
    bool tail = arrival.frame_key & FRAME_TAIL;
    if (tail)
        end_tail_loop(lane, &arrival);
    table_ref ref = call_count(lane, &arrival);
    const struct edge *edge = edge_at(lane, ref);
    if (!ref || !edge->call || role_has(detour->role, ROLE_UNTIMED))
        return 0;
    bool keeps_stub = edge->site_key != COLLAPSED_SITE_KEY && !detour->role;
    uint32_t stub = tail ? 0 : keeps_stub ? edge->stub : stub_find(*slot);
    if ((tail || stub) && call_open(lane, &arrival, ref) && stub)
        return stub_address(stub);
    return 0;
}

static void act(const struct role *role, uintptr_t *slot, bool is_counted) {
    if (role && role->act && role_has(role, ROLE_ACTS_FIRST) != is_counted)
        role->act((struct saved_registers *)(slot + 1) - 1, role->variant);
}

NEVER_INLINE uintptr_t enter_generally(const struct detour *detour, uintptr_t *slot) {
    uintptr_t stub = 0;
    act(detour->role, slot, false);
    /* After a tail call the slot holds a stub, which would be taken for the caller. */
    if (role_has(detour->role, ROLE_READS_CALLER) && is_stub(*slot)) {
        detour_return((uintptr_t)slot);
        *slot = stub_caller(*slot);
    }
    struct turn *turn = detour->function ? turn_take((uintptr_t)slot) : NULL;
    if (turn) {
        stub = count_and_open(turn->lane, detour, slot);
        turn_release(turn);
    } else if (detour->function && thread_is_recording()) {
        struct arrival arrival = arrival_of(detour, slot);
        count_only(NULL, &arrival);
    }
    act(detour->role, slot, true);
    return stub;
}

NEVER_INLINE uintptr_t enter_after_miss(const struct detour *detour, uintptr_t *slot);

NEVER_INLINE uintptr_t give_up(const struct detour *detour, uintptr_t *slot, struct lane *lane) {
    fast_release(lane);
    return enter_generally(detour, slot);
}

/* A tail call goes on with the stub that it came with. */
NEVER_INLINE uintptr_t enter_without_stub(const struct detour *detour, uintptr_t *slot,
                                          struct lane *lane, table_ref ref, uint64_t mode,
                                          uint64_t early) {
    const struct edge *edge = edge_at(lane, ref);
    struct frame *top = lane->top;
    if (!is_stub(*slot) || (uintptr_t)slot != top->stack_pointer || top == lane->last ||
        !edge->tally || edge->nested || detour->role ||
        !fast_begin(lane->tables, lane, top, ref, FRAME_DETOUR | FRAME_TAIL, (uintptr_t)slot, mode,
                    early))
        return give_up(detour, slot, lane);
    fast_release(lane);
    return 0;
}

ALWAYS_INLINE uintptr_t enter(uint64_t mode, struct tables_header *tables,
                              const struct detour *detour, uintptr_t *slot) {
    struct lane *lane = self.turns[0].lane;
    uint64_t early = fast_early_clock(mode);
    struct frame *top = lane->top;
    table_ref ref = cache_try(lane, mode, (uintptr_t)detour, *slot);
    const struct edge *edge = table_at(tables, ref);
    if (!edge_matches(edge, top->context, (uintptr_t)detour, *slot))
        return enter_after_miss(detour, slot);
    if (mode == MODE_SELECTIVE && top != lane->last)
        top[1].path = path_below(top, (uintptr_t)detour);
    uint32_t stub = edge->stub;
    if (UNLIKELY(!stub))
        return enter_without_stub(detour, slot, lane, ref, mode, early);
    if (UNLIKELY((uintptr_t)slot >= top->stack_pointer) || UNLIKELY(top == lane->last) ||
        UNLIKELY(!fast_begin(tables, lane, top, ref, FRAME_DETOUR, (uintptr_t)slot, mode, early)))
        return give_up(detour, slot, lane);
    fast_release(lane);
    return stub_address(stub);
}

DEFINE_MODES(uintptr_t, enter, (const struct detour *detour, uintptr_t *slot), (detour, slot),
             (uintptr_t)slot)

static uintptr_t enter_after_miss(const struct detour *detour, uintptr_t *slot) {
    struct lane *lane = self.turns[0].lane;
    bool found = cache_retry(lane, (uintptr_t)detour, *slot);
    fast_release(lane);
    return found ? enter_in_any_mode(detour, slot) : enter_generally(detour, slot);
}

uintptr_t detour_enter(const struct detour *detour, uintptr_t *slot) {
    return enter_in_any_mode(detour, slot);
}

/* The first of the calls that return through this slot. There is none for a call that began before
 * a fork or on another thread, or that returns a second time. */
static struct frame *frame_of(const struct lane *lane, uintptr_t slot) {
    struct frame *frame = lane->top;
    while (frame > lane->bottom && !(frame->key & FRAME_DETOUR && frame->stack_pointer == slot))
        frame--;
    if (frame == lane->bottom)
        return NULL;
    for (struct frame *below = frame - 1; frame->key & FRAME_TAIL && below->stack_pointer == slot;
         below--)
        if (below->key & FRAME_DETOUR)
            frame = below;
    return frame;
}

NEVER_INLINE void end_slowly(struct turn *turn, uintptr_t slot, uint64_t now) {
    struct frame *frame = frame_of(turn->lane, slot);
    if (frame)
        frames_return(turn->lane, frame, now);
    turn_release(turn);
}

NEVER_INLINE void leave_generally(uintptr_t slot) {
    struct turn *turn = turn_take(slot);
    if (turn)
        end_slowly(turn, slot, lane_now(turn->lane));
}

ALWAYS_INLINE bool returns_plainly(const struct frame *frame, uintptr_t slot, uintptr_t flags) {
    return frame->stack_pointer == slot && (frame->key & ~FRAME_TAIL) == (FRAME_DETOUR | flags);
}

/* One reading ends a call and all the tail calls that it made. */
NEVER_INLINE void end_others(uintptr_t slot, struct lane *lane, uint64_t now) {
    for (struct frame *frame = lane->top;; frame--) {
        if (returns_plainly(frame, slot, FRAME_UNTIMED))
            lane->top = frame - 1;
        else if (!returns_plainly(frame, slot, 0) ||
                 !(fast_end(lane->tables, lane, frame, now) || fast_end_longer(lane, frame)))
            return end_slowly(self.turns, slot, now);
        if (!(frame->key & FRAME_TAIL))
            return fast_release(lane);
    }
}

ALWAYS_INLINE void leave(uint64_t mode, struct tables_header *tables, uintptr_t slot) {
    struct lane *lane = self.turns[0].lane;
    struct frame *frame = lane->top;
    for (; mode != MODE_FENCED && LIKELY(returns_plainly(frame, slot, FRAME_UNTIMED)); frame--) {
        lane->top = frame - 1;
        if (LIKELY(!(frame->key & FRAME_TAIL)))
            return fast_release(lane);
    }
    uint64_t now = fast_clock(mode);
    if (LIKELY(frame->stack_pointer == slot) && LIKELY(frame->key == FRAME_DETOUR) &&
        LIKELY(fast_end(tables, lane, frame, now)))
        return fast_release(lane);
    end_others(slot, lane, now);
}

DEFINE_MODES(void, leave, (uintptr_t slot), (slot), (uintptr_t)slot)

void detour_return(uintptr_t slot) {
    leave_in_any_mode(slot);
}

void detour_unwound(uintptr_t stack_pointer) {
    struct turn *turn = turn_take(stack_pointer);
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    struct frame *frame = lane->top;
    while (frame > lane->bottom && !(frame->key & FRAME_DETOUR))
        frame--;
    if (frame > lane->bottom)
        frames_close(lane, frame_of(lane, frame->stack_pointer), lane_now(lane), true);
    turn_release(turn);
}
