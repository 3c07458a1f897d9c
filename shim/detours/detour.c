/* Calls that reach timed_entry, from a symbol's slot or a patched entry, and their returns. */
#include "shim/detours/detour.h"
#include "shim/detours/role.h"
#include "shim/detours/stubs.h"
#include "shim/record/counters.h"
#include "shim/record/fast_path.h"
#include "shim/record/fibers.h"
#include "shim/record/values.h"

#if COUNTING_THUNK_COUNT
_Static_assert(offsetof(struct thread_state, ticket) == THREAD_TICKET &&
                   offsetof(struct thread_state, counters) == THREAD_COUNTERS &&
                   offsetof(struct thread_state, counting) == THREAD_COUNTING &&
                   offsetof(struct detour, counter) == DETOUR_COUNTER,
               "the assembly knows these");
#endif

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

/* Whether only the program's calls count, and this one returns to another module. */
static bool is_left_out(const struct detour *detour, uintptr_t return_address) {
    return detour->only_from_program &&
           !module_holds(detour->only_from_program, past_stub(return_address));
}

bool detour_wants_counting_thunk(const struct detour *detour) {
    return detour->function && !detour->role && !detour->only_from_program &&
           (detour->counter || recorder_starts_paused());
}

/* A function with a role must stay off the fast path, so its edge gets no stub. */
static struct description describe(const struct lane *lane, const struct arrival *arrival) {
    (void)lane;
    const struct detour *detour = arrival->subject;
    if (detour->function->excluded || is_left_out(detour, arrival->site_key))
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

ALWAYS_INLINE struct saved_registers *call_at(uintptr_t *slot) {
    return (struct saved_registers *)(slot + 1) - 1;
}

/* A signal handler's switch can return to a trampoline that is in no module, and must be seen. */
static uint32_t stub_for_role(const struct lane *lane, const struct role *role, uintptr_t site) {
    return stub_find(site, role_has(role, ROLE_SWITCHES) && lane != self.turns->lane);
}

/* Its return must be seen, though it is not counted. */
static uintptr_t open_switch(struct lane *lane, const struct role *role,
                             const struct arrival *arrival) {
    uint32_t stub = arrival->site ? stub_for_role(lane, role, arrival->site) : 0;
    bool is_open = (stub || !arrival->site) && call_open(lane, arrival, 0);
    return is_open && stub ? stub_address(stub) : 0;
}

static uintptr_t count_and_open(struct lane *lane, const struct detour *detour, uintptr_t *slot) {
    struct arrival arrival = arrival_of(detour, slot);
    bool tail = arrival.frame_key & FRAME_TAIL;
    if (tail)
        end_tail_loop(lane, &arrival);
    table_ref ref = call_count(lane, &arrival);
    const struct edge *edge = edge_at(lane, ref);
    if (!ref || !edge->call)
        return role_has(detour->role, ROLE_SWITCHES) ? open_switch(lane, detour->role, &arrival)
                                                     : 0;
    bool is_timed = !role_has(detour->role, ROLE_UNTIMED);
    uint32_t stub = tail || !is_timed ? 0
                    : detour->role    ? stub_for_role(lane, detour->role, *slot)
                                      : edge_stub(edge);
    arrival.frame_key |= edge_frame_flags(edge);
    bool is_open = is_timed && (tail || stub || role_has(detour->role, ROLE_NEVER_RETURNS)) &&
                   call_open(lane, &arrival, ref);
    if (edge->stub & STUB_VALUED && is_open)
        values_begin(lane, ref, call_at(slot));
    else if (edge->stub & STUB_VALUED)
        values_count(lane, ref, call_at(slot));
    return is_open && stub ? stub_address(stub) : 0;
}

static void act(const struct role *role, uintptr_t *slot, bool is_counted) {
    if (role && role->act && role_has(role, ROLE_ACTS_FIRST) != is_counted)
        role->act(call_at(slot), role->variant);
}

static void end_before_return(uintptr_t slot);

NEVER_INLINE uintptr_t enter_generally(const struct detour *detour, uintptr_t *slot) {
    uintptr_t stub = 0;
    act(detour->role, slot, false);
    /* After a tail call the slot holds a stub, which would be taken for the caller. */
    if (role_has(detour->role, ROLE_READS_CALLER) && is_stub(*slot)) {
        end_before_return((uintptr_t)slot);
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

/* Whether a tail call may close a loop. */
ALWAYS_INLINE bool comes_again(const struct lane *lane, const struct edge *edge) {
    const struct frame *frame = lane->top;
    while (edge_at(lane, frame->edge)->key != edge->key && frame->key & FRAME_TAIL)
        frame--;
    return edge_at(lane, frame->edge)->key == edge->key;
}

/* A tail call goes on with the stub that it came with. */
NEVER_INLINE uintptr_t enter_without_stub(const struct detour *detour, uintptr_t *slot,
                                          struct lane *lane, table_ref ref, uint64_t mode,
                                          uint64_t early) {
    const struct edge *edge = edge_at(lane, ref);
    struct frame *top = lane->top;
    if (!is_stub(*slot) || (uintptr_t)slot != top->stack_pointer || top == lane->last ||
        !edge->tally || detour->role || comes_again(lane, edge) ||
        !fast_begin(lane->tables, lane, top, ref,
                    FRAME_DETOUR | FRAME_TAIL | edge_frame_flags(edge), (uintptr_t)slot, mode,
                    early))
        return give_up(detour, slot, lane);
    if (edge->stub & STUB_VALUED)
        values_begin(lane, ref, call_at(slot));
    fast_release(lane);
    return 0;
}

ALWAYS_INLINE bool begin_with_stub(struct tables_header *tables, struct lane *lane,
                                   struct frame *top, table_ref ref, uintptr_t key, uintptr_t *slot,
                                   uint64_t mode, uint64_t early) {
    return LIKELY((uintptr_t)slot < top->stack_pointer) && LIKELY(top != lane->last) &&
           LIKELY(fast_begin(tables, lane, top, ref, key, (uintptr_t)slot, mode, early));
}

NEVER_INLINE uintptr_t finish_with_values(uintptr_t *slot, struct lane *lane, table_ref ref,
                                          uint32_t stub) {
    values_begin(lane, ref, call_at(slot));
    fast_release(lane);
    return stub_address(stub);
}

ALWAYS_INLINE uintptr_t enter(uint64_t mode, struct tables_header *tables,
                              const struct detour *detour, uintptr_t *slot) {
    struct lane *lane = self.turns[0].lane;
    uint64_t early = fast_early_clock(mode);
    struct frame *top = lane->top;
    table_ref ref = cache_first(lane, top->context, (uintptr_t)detour, *slot);
    const struct edge *edge = table_at(tables, ref);
    if (!edge_matches(edge, top->context, (uintptr_t)detour, *slot))
        return enter_after_miss(detour, slot);
    uint32_t stub = edge->stub;
    uintptr_t key = FRAME_DETOUR;
    if (UNLIKELY((int32_t)stub <= 0)) {
        if (!(stub = edge_stub(edge)))
            return enter_without_stub(detour, slot, lane, ref, mode, early);
        if (!begin_with_stub(tables, lane, top, ref, key | FRAME_CHECKED, slot, mode, early))
            return give_up(detour, slot, lane);
        if (edge->stub & STUB_VALUED)
            return finish_with_values(slot, lane, ref, stub);
    } else if (!begin_with_stub(tables, lane, top, ref, key, slot, mode, early)) {
        return give_up(detour, slot, lane);
    }
    fast_release(lane);
    return stub_address(stub);
}

DEFINE_MODES(uintptr_t, enter, enter_selectively, !detour->role,
             (const struct detour *detour, uintptr_t *slot), (detour, slot), (uintptr_t)slot)

/* A counted call has no frame and no stub. */
static uintptr_t enter_selectively(const struct detour *detour, uintptr_t *slot,
                                   struct tables_header *tables) {
    struct lane *lane = self.turns[0].lane;
    if (detour->role || !(is_left_out(detour, *slot) ||
                          counter_take_by_index(lane, detour->counter / sizeof(counter_word))))
        return enter_by_clock(detour, slot, tables);
    fast_release(lane);
    return 0;
}

static uintptr_t enter_after_miss(const struct detour *detour, uintptr_t *slot) {
    struct lane *lane = self.turns[0].lane;
    bool found = (uintptr_t)slot <= lane->top->stack_pointer &&
                 edge_find_or_add(lane, (uintptr_t)detour, *slot);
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

static void end_calls_at(struct lane *lane, uintptr_t slot, uint64_t now) {
    struct frame *frame = frame_of(lane, slot);
    if (frame)
        frames_return(lane, frame, now);
}

static void end_before_return(uintptr_t slot) {
    struct turn *turn = turn_take(slot);
    if (!turn)
        return;
    end_calls_at(turn->lane, slot, lane_now(turn->lane));
    turn_release(turn);
}

NEVER_INLINE void end_slowly(struct turn *turn, uintptr_t slot, uint64_t now) {
    if (!frame_of(turn->lane, slot)) {
        if (!fiber_returns(turn->lane, slot) && !fiber_is_reached(turn->lane, slot, 0))
            unseen_check(turn->lane, unseen_key_of_return(slot, *(const uintptr_t *)slot));
        now = lane_now(turn->lane);
    }
    values_expect_result(turn->lane, slot, returned_word(slot));
    end_calls_at(turn->lane, slot, now);
    values_expect_result(turn->lane, 0, 0);
    turn_release(turn);
}

NEVER_INLINE void leave_generally(uintptr_t slot) {
    struct turn *turn = turn_take(slot);
    if (turn)
        end_slowly(turn, slot, lane_now(turn->lane));
}

ALWAYS_INLINE bool returns_plainly(const struct frame *frame, uintptr_t slot, uintptr_t flags) {
    return frame->stack_pointer == slot &&
           (frame->key & ~(FRAME_TAIL | FRAME_CHECKED)) == (FRAME_DETOUR | flags);
}

/* One reading ends a call and all the tail calls that it made. Values can need upkeep, which must
 * come after all of them have ended. */
NEVER_INLINE void end_others(uintptr_t slot, struct lane *lane, uint64_t now) {
    if (fast_must_ask_kernel(lane, now)) {
        fast_release(lane);
        return leave_generally(slot);
    }
    for (struct frame *frame = lane->top;; frame--) {
        if (returns_plainly(frame, slot, FRAME_UNTIMED) && !(frame->key & FRAME_CHECKED))
            lane->top = frame - 1;
        else if (!returns_plainly(frame, slot,
                                  frame->key & FRAME_TAIL ? 0 : frame->key & FRAME_VALUED) ||
                 !(fast_end(lane->tables, lane, frame, now) || fast_end_longer(lane, frame, now)))
            return end_slowly(self.turns, slot, now);
        if (frame->key & FRAME_CHECKED)
            values_return(lane, frame, now, returned_word(slot));
        if (!(frame->key & FRAME_TAIL))
            return fast_release(lane);
    }
}

NEVER_INLINE void end_watched(uintptr_t slot, struct lane *lane, uint64_t now) {
    struct frame *frame = lane->top;
    if (UNLIKELY(frame->stack_pointer != slot) ||
        UNLIKELY((frame->key & ~FRAME_VALUED) != (FRAME_DETOUR | FRAME_CHECKED)) ||
        UNLIKELY(!fast_end(lane->tables, lane, frame, now)))
        return end_others(slot, lane, now);
    values_return(lane, frame, now, returned_word(slot));
    fast_release(lane);
}

ALWAYS_INLINE void leave(uint64_t mode, struct tables_header *tables, uintptr_t slot) {
    struct lane *lane = self.turns[0].lane;
    struct frame *frame = lane->top;
    uint64_t now = fast_clock(mode);
    if (LIKELY(frame->stack_pointer == slot) && LIKELY(frame->key == FRAME_DETOUR) &&
        LIKELY(fast_end(tables, lane, frame, now)))
        return fast_release(lane);
    if (frame->key & FRAME_CHECKED)
        return end_watched(slot, lane, now);
    end_others(slot, lane, now);
}

DEFINE_MODES(void, leave, leave_by_clock, false, (uintptr_t slot), (slot), (uintptr_t)slot)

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
