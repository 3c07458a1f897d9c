/* Calls that reach timed_entry, from a symbol's slot or a patched entry, and their returns. */
#include "shim/diversion.h"
#include "shim/record/fast_path.h"
#include "shim/record/general_path.h"
#include "shim/roles.h"
#include "shim/stubs.h"

/* A tail call's site is not known, and its return address says nothing about it. */
enum { TAIL_SITE_KEY = 1 };

ALWAYS_INLINE uintptr_t site_key_of(const uintptr_t *slot) {
    return is_stub(*slot) ? TAIL_SITE_KEY : *slot;
}

/* Tail calls nest, as in the source. A loop of them would do so for ever, so a function that comes
 * round again ends the round. */
static void end_tail_loop(struct lane *lane, const struct arrival *arrival) {
    struct frame *frame = lane->top;
    for (; frame->key & FRAME_DIVERTED && frame->stack_pointer == arrival->stack_pointer; frame--) {
        if (edge_at(lane, frame->edge)->key == arrival->key) {
            frames_close(lane, frame, lane_now(lane), true);
            return;
        }
    }
}

static uintptr_t count_and_open(struct lane *lane, const struct diversion *diversion,
                                uintptr_t *slot) {
    bool tail = is_stub(*slot);
    struct arrival arrival = {
        .key = (uintptr_t)diversion,
        .site_key = site_key_of(slot),
        .frame_key = FRAME_DIVERTED | (tail ? FRAME_TAIL : 0),
        .stack_pointer = (uintptr_t)slot,
        .site = tail ? 0 : *slot,
        .function = diversion->function,
        .only_from_program = diversion->only_from_program,
    };
    if (tail)
        end_tail_loop(lane, &arrival);
    table_ref ref = call_count(lane, &arrival);
    const struct edge *edge = edge_at(lane, ref);
    if (!ref || !edge->call || !role_allows_stub(diversion->role))
        return 0;
    /* A collapsed edge serves every site. */
    uint16_t stub = tail ? 0 : edge->site_key == COLLAPSED_SITE_KEY ? stub_find(*slot) : edge->stub;
    if ((tail || stub) && call_open(lane, &arrival, ref) && stub)
        return stub_address(stub);
    return 0;
}

NEVER_INLINE uintptr_t enter_generally(const struct diversion *diversion, uintptr_t *slot) {
    uintptr_t stub = 0;
    if (diversion->role)
        role_before_count(diversion, slot);
    struct turn *turn = diversion->function ? turn_take((uintptr_t)slot) : NULL;
    if (turn) {
        stub = count_and_open(turn->lane, diversion, slot);
        turn_release(turn);
    }
    if (diversion->role)
        role_after_count(diversion, slot);
    return stub;
}

NEVER_INLINE uintptr_t enter_after_miss(const struct diversion *diversion, uintptr_t *slot);

ALWAYS_INLINE uintptr_t enter(uint64_t mode, struct tables_header *tables,
                              const struct diversion *diversion, uintptr_t *slot) {
    uintptr_t stack_pointer = (uintptr_t)slot, site_key = site_key_of(slot);
    struct lane *lane = fast_take(stack_pointer);
    struct frame *top = lane->top;
    table_ref ref = cache_first(lane, top->context, (uintptr_t)diversion, site_key);
    const struct edge *edge = table_at(tables, ref);
    if (!edge_matches(edge, top->context, (uintptr_t)diversion, site_key))
        return enter_after_miss(diversion, slot);
    uint16_t stub = edge->stub;
    bool nests = LIKELY(stub) ? stack_pointer < top->stack_pointer
                              : site_key == TAIL_SITE_KEY && stack_pointer == top->stack_pointer &&
                                    edge->tally && !edge->nested;
    bool begun = LIKELY(nests) && LIKELY(!diversion->role) && LIKELY(top != lane->last) &&
                 fast_begin(tables, lane, top, ref, FRAME_DIVERTED | (stub ? 0 : FRAME_TAIL),
                            stack_pointer, mode);
    fast_release(lane);
    if (UNLIKELY(!begun))
        return enter_generally(diversion, slot);
    return stub ? stub_address(stub) : 0;
}

DEFINE_MODES(uintptr_t, enter, (const struct diversion *diversion, uintptr_t *slot),
             (diversion, slot))

static uintptr_t enter_after_miss(const struct diversion *diversion, uintptr_t *slot) {
    struct lane *lane = self.turns[0].lane;
    bool found = cache_find(lane, lane->top->context, (uintptr_t)diversion, site_key_of(slot));
    fast_release(lane);
    return found ? enter_in_any_mode(diversion, slot) : enter_generally(diversion, slot);
}

uintptr_t diverted_enter(const struct diversion *diversion, uintptr_t *slot) {
    return enter_in_any_mode(diversion, slot);
}

/* The first of the calls that return through this slot. There is none for a call that began before
 * a fork or on another thread, or that returns a second time. */
static struct frame *frame_of(const struct lane *lane, uintptr_t slot) {
    struct frame *frame = lane->top;
    while (frame > lane->bottom && !(frame->key & FRAME_DIVERTED && frame->stack_pointer == slot))
        frame--;
    if (frame == lane->bottom)
        return NULL;
    for (struct frame *below = frame - 1; frame->key & FRAME_TAIL && below->stack_pointer == slot;
         below--)
        if (below->key & FRAME_DIVERTED)
            frame = below;
    return frame;
}

NEVER_INLINE void leave_generally(uintptr_t slot) {
    struct turn *turn = turn_take(slot);
    if (!turn)
        return;
    uint64_t now = lane_now(turn->lane);
    struct frame *frame = frame_of(turn->lane, slot);
    if (frame)
        frames_return(turn->lane, frame, now);
    turn_release(turn);
}

NEVER_INLINE void end_slowly(uintptr_t slot, uint64_t now) {
    struct lane *lane = self.turns[0].lane;
    struct frame *frame = frame_of(lane, slot);
    if (frame)
        frames_return(lane, frame, now);
    turn_release(self.turns);
}

/* One reading ends a call and all the tail calls that it made. */
ALWAYS_INLINE void leave(uint64_t mode, struct tables_header *tables, uintptr_t slot) {
    struct lane *lane = fast_take(slot);
    struct frame *frame = lane->top;
    for (; (frame->key & ~FRAME_TAIL) == (FRAME_DIVERTED | FRAME_UNTIMED) &&
           frame->stack_pointer == slot;
         frame--) {
        lane->top = frame - 1;
        if (LIKELY(!(frame->key & FRAME_TAIL)))
            return fast_release(lane);
    }
    for (uint64_t now = fast_clock(mode);; frame--) {
        if (UNLIKELY(frame->stack_pointer != slot || (frame->key & ~FRAME_TAIL) != FRAME_DIVERTED))
            return end_slowly(slot, now);
        if (UNLIKELY(!fast_end(tables, lane, frame, now)))
            return end_slowly(slot, lane->last_event);
        if (LIKELY(!(frame->key & FRAME_TAIL)))
            return fast_release(lane);
    }
}

DEFINE_MODES(void, leave, (uintptr_t slot), (slot))

void diverted_return(uintptr_t slot) {
    leave_in_any_mode(slot);
}

void diverted_unwound(uintptr_t stack_pointer) {
    struct turn *turn = turn_take(stack_pointer);
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    struct frame *frame = lane->top;
    while (frame > lane->bottom && !(frame->key & FRAME_DIVERTED))
        frame--;
    if (frame > lane->bottom)
        frames_close(lane, frame_of(lane, frame->stack_pointer), lane_now(lane), true);
    turn_release(turn);
}
