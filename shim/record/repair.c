/* Frames that the program left without an event: by a jump, an exception or a switch of stacks. */
#include "shim/record/fibers.h"
#include "shim/record/internal.h"
#include "shim/runtime/gate.h"

#include <signal.h>
#include <sys/syscall.h>

static struct address_range signal_stack_with(int flags) {
    stack_t stack = {0};
    gate_syscall(SYS_sigaltstack, 0, (long)&stack, 0, 0);
    return (struct address_range){(uintptr_t)stack.ss_sp,
                                  (stack.ss_flags & flags) == flags ? stack.ss_size : 0};
}

struct address_range signal_stack_given(void) {
    return signal_stack_with(0);
}

struct address_range signal_stack_in_use(void) {
    return signal_stack_with(SS_ONSTACK);
}

/* Orders addresses so that callers are above callees, and the thread's own stack is above every
 * other: signal handlers and coroutines run inside the calls that are open there. A signal
 * stack is the lowest of all, though it is often an array in an outer frame. */
static uintptr_t height(const struct lane *lane, uintptr_t stack_pointer) {
    const struct lane_state *state = lane->state;
    uintptr_t offset = stack_pointer - state->repair.signal_stack.start;
    return offset < state->repair.signal_stack.size ? offset
                                                    : stack_pointer - state->repair.stack_top - 1;
}

/* Ends calls that the program left unseen, at the last event. They get a duration only if that
 * event was a throw or a jump. */
static void frames_abandon(struct lane *lane, struct frame *frame) {
    uint64_t end = lane->last_event;
    const struct frame *newest = lane->top;
    while (newest > lane->bottom && newest->key & FRAME_UNTIMED)
        newest--;
    if (frame_start(lane, newest) > end)
        end = frame_start(lane, newest);
    unseen_remember(lane, frame);
    frames_close(lane, frame, end, end == lane->state->repair.thrown_at);
}

static bool is_hooked(const struct frame *frame) {
    return frame->key & FRAME_ADDRESS;
}

static uintptr_t site_key_of(const struct lane *lane, const struct frame *frame) {
    return frame->edge ? edge_at(lane, frame->edge)->site_key : 0;
}

static bool is_inlined(const struct lane *lane, const struct edge *edge) {
    return edge->call && call_of(lane, edge)->inlined;
}

/* An inlined call lives as long as its host, even if it began with arguments still pushed. */
static bool is_inlined_in_frame_below(const struct lane *lane, const struct frame *frame) {
    enum { MOST_PUSHED = 192 };
    return is_hooked(frame) && is_hooked(frame - 1) &&
           frame[-1].stack_pointer - frame->stack_pointer <= MOST_PUSHED && frame->edge &&
           is_inlined(lane, edge_at(lane, frame->edge)) &&
           !((site_key_of(lane, frame) ^ site_key_of(lane, frame - 1)) >> HOOK_RETURN_BITS);
}

/* The lowest frame above `floor` that lies deeper than `stack_pointer`; above the top if none. */
static struct frame *first_below(const struct lane *lane, const struct frame *floor,
                                 uintptr_t stack_pointer) {
    struct frame *frame = lane->top + 1;
    while (frame - 1 > floor && height(lane, frame[-1].stack_pointer) < height(lane, stack_pointer))
        frame--;
    while (frame <= lane->top &&
           (frame->key & FRAME_REGION || is_inlined_in_frame_below(lane, frame)))
        frame++;
    return frame;
}

/* Two calls share a stack pointer only by a tail call, or as different parts of one function. */
static bool is_replaced_by(const struct lane *lane, const struct frame *frame,
                           const struct arrival *arrival) {
    if (frame->key & FRAME_REGION || arrival->frame_key & FRAME_TAIL)
        return false;
    if (!is_hooked(frame) || !arrival->hook_return)
        return true;
    uintptr_t site_key = site_key_of(lane, frame);
    if (site_key == arrival->site_key)
        return (frame->key & FRAME_ADDRESS) == arrival->key;
    return site_key && (site_key ^ arrival->site_key) >> HOOK_RETURN_BITS;
}

/* The lowest frame that cannot be a caller of the new call; above the top if none. */
static struct frame *first_stale(const struct lane *lane, const struct arrival *arrival) {
    const struct frame *floor = lane->bottom + lane->state->repair.pinned;
    struct frame *stale = first_below(lane, floor, arrival->stack_pointer);
    for (struct frame *frame = stale - 1;
         frame > floor && frame->stack_pointer == arrival->stack_pointer; frame--)
        if (is_replaced_by(lane, frame, arrival))
            stale = frame;
    return stale;
}

void frames_repair(struct lane *lane, const struct arrival *arrival) {
    struct lane_state *state = lane->state;
    /* Under -fsplit-stack, a frame below this segment of the stack is in an earlier one. */
    if (arrival->stack_pointer < lane->top->stack_pointer ||
        lane->top->stack_pointer < cpu_stack_segment_limit())
        return;
    if (state->repair.pinned > (size_t)(lane->top - lane->bottom))
        state->repair.pinned = 0;
    if (first_stale(lane, arrival) > lane->top)
        return;
    state->repair.signal_stack = signal_stack_in_use();
    struct frame *stale = first_stale(lane, arrival);
    if (stale <= lane->top)
        frames_abandon(lane, stale);
}

static void frames_jump(struct lane *lane, uintptr_t stack_pointer, uint64_t now) {
    if (lane->state->repair.signal_stack.size)
        lane->state->repair.signal_stack = signal_stack_in_use();
    struct frame *left = first_below(lane, lane->bottom, stack_pointer);
    unseen_remember(lane, left);
    frames_close(lane, left, now, true);
    lane->state->repair.unstacked = 0;
    /* Inlined calls that the jump also left show only at the next exit. */
    lane->state->repair.thrown_at = lane->last_event = now;
}

void frames_return(struct lane *lane, struct frame *frame, uint64_t now) {
    struct frame *left = frame + 1;
    while (left <= lane->top && left->key & (FRAME_REGION | FRAME_TAIL))
        left++;
    if (left <= lane->top)
        frames_abandon(lane, left);
    frames_close(lane, frame, now, true);
    if (frame - lane->bottom <= (ptrdiff_t)lane->state->repair.pinned)
        lane->state->repair.pinned = 0;
}

void frames_close_all(struct lane *lane, uint64_t end) {
    struct frame *frame = lane->bottom + 1;
    for (struct frame *highest = frames_set_aside(lane, frame, end ? end : lane->last_event);
         frame <= highest; frame++)
        frame_finish(lane, frame, false);
    lane->state->repair.pinned = lane->state->repair.unstacked = 0;
}

void call_enter_for_good(struct lane *lane, struct arrival *arrival) {
    arrival->stack_pointer = lane->state->repair.stack_top;
    call_open(lane, arrival, call_count(lane, arrival));
}

void call_enter_hooked(struct lane *lane, struct arrival *arrival) {
    if (!lane->state->directives.paused && !call_open(lane, arrival, call_count(lane, arrival)))
        lane->state->repair.unstacked++;
}

/* An exit is matched by function: inlining, alloca and a tail-called hook all move the stack
 * pointer. A call that began in a pause, before a fork, or on another thread has no frame. */
struct frame *frame_of_hooked(struct lane *lane, uintptr_t function, uintptr_t stack_pointer) {
    struct lane_state *state = lane->state;
    if (state->repair.unstacked && stack_pointer <= lane->top->stack_pointer) {
        state->repair.unstacked--;
        return NULL;
    }
    state->repair.unstacked = 0;
    for (struct frame *frame = lane->top; frame > lane->bottom; frame--) {
        if (state->directives.paused && began_in_pause(frame, stack_pointer))
            return NULL;
        if ((frame->key & FRAME_ADDRESS) == function)
            return frame;
    }
    if (fiber_is_reached(lane, stack_pointer, 0))
        return frame_of_hooked(lane, function, stack_pointer);
    unseen_check(lane, function);
    return NULL;
}

void frames_pin(struct lane *lane) {
    lane->state->repair.pinned = (size_t)(lane->top - lane->bottom);
}

void thread_throws(uintptr_t stack_pointer) {
    struct turn *turn = turn_take(stack_pointer);
    if (turn) {
        turn->lane->state->repair.thrown_at = turn->lane->last_event = lane_now(turn->lane);
        turn_release(turn);
    }
}

/* Some libraries switch fibers by a jump. */
static void land(uintptr_t stack_pointer, uintptr_t landing, bool may_switch) {
    struct turn *turn = turn_take(stack_pointer);
    if (!turn)
        return;
    if (may_switch && turn == self.turns)
        fiber_is_reached(turn->lane, landing, stack_pointer);
    frames_jump(turn->lane, landing, lane_now(turn->lane));
    turn_release(turn);
}

void thread_catches(uintptr_t stack_pointer, uintptr_t landing) {
    land(stack_pointer, landing, false);
}

void thread_jumps(uintptr_t stack_pointer, uintptr_t landing) {
    turns_abandon(landing);
    if (landing < stack_pointer)
        thread_switches_stacks();
    land(stack_pointer, landing, true);
}
