/* How calls turn out: whether they fail, and their figures for each value. */
#pragma once

#include "collector/tables/value_tables.h"
#include "shim/modules/watches.h"
#include "shim/record/recorder.h"

#define FRAME_WATCHED (FRAME_VALUED | FRAME_CHECKED)

/* The high bits of an edge's `stub` say what is to be seen of its calls. So the test that a usual
 * call has a stub also tells that there is nothing more to do. */
enum { STUB_BITS = 27, FAILURE_MASK = 7 };
#define STUB_VALUED (1U << 30)
#define STUB_WATCHED (1U << 31)

static inline uint32_t stub_marks(const struct watch *watch) {
    if (!watch)
        return 0;
    return STUB_WATCHED | (watch->key_count ? STUB_VALUED : 0) | watch->failure << STUB_BITS;
}

ALWAYS_INLINE uint32_t edge_stub(const struct edge *edge) {
    return edge->stub & ((1U << STUB_BITS) - 1);
}

ALWAYS_INLINE enum failing edge_failure(const struct edge *edge) {
    return edge->stub >> STUB_BITS & FAILURE_MASK;
}

ALWAYS_INLINE uintptr_t edge_frame_flags(const struct edge *edge) {
    return edge->stub & STUB_WATCHED ? FRAME_CHECKED : 0;
}

ALWAYS_INLINE bool result_is_failure(enum failing failure, uintptr_t result) {
    static const uint64_t masks[] = {[FAILS_WITH_INT] = UINT32_MAX,
                                     [FAILS_WITH_LONG] = UINT64_MAX,
                                     [FAILS_WITH_NULL] = UINT64_MAX};
    static const uint64_t failures[] = {
        [FAILS_UNSEEN] = 1, [FAILS_WITH_INT] = UINT32_MAX, [FAILS_WITH_LONG] = UINT64_MAX};
    return failure == FAILS_WITH_CODE ? (uint32_t)result != 0
                                      : (result & masks[failure]) == failures[failure];
}

/* Inside the guard, for a new tally. 0 when there is no room. */
table_ref outcomes_for(struct lane *lane, table_ref watch, enum need need);
void outcomes_clear(const struct lane *lane, table_ref outcomes);

/* Once the top frame has been opened for a call with these arguments. */
void values_begin(struct lane *lane, table_ref edge, const struct saved_registers *call);
/* For a call that is counted, but gets no frame. */
void values_count(struct lane *lane, table_ref edge, const struct saved_registers *call);
/* Gives an open region its value, in place of any that it had. */
void values_label(struct lane *lane, struct frame *region, uint64_t hash, const char *text);
/* Of a region with FRAME_VALUED, also just after values_finish. Empty if it had no room. */
const char *values_label_of(const struct lane *lane, const struct frame *region);

/* A parked frame's values belong to its `home` lane. The first gives them up, from any thread, and
 * the lane takes them back with the second. The third also gives the frame, whose origin is in
 * `lane`, the same values there if it `keeps` them. */
void values_send_home(struct lane *home, const struct frame *frame);
void values_take_back(struct lane *lane);
void values_adopt(struct lane *lane, struct lane *home, struct frame *frame, bool keeps);

/* Gives a wait to all the open calls that have values. */
void values_add_waits(struct lane *lane, struct waits waits);

/* Returns whether the call failed. */
ALWAYS_INLINE bool count_failure(const struct lane *lane, const struct edge *edge,
                                 uintptr_t result) {
    if (LIKELY(!result_is_failure(edge_failure(edge), result)))
        return false;
    const struct tally *tally = table_at(lane->tables, edge->tally);
    ((struct outcomes *)table_at(lane->tables, tally->outcomes))->errors++;
    return true;
}

void values_end(struct lane *lane, const struct frame *frame, uint64_t ticks, uintptr_t result,
                bool failed);

/* For a frame with FRAME_CHECKED that the fast path has closed. */
ALWAYS_INLINE void values_return(struct lane *lane, const struct frame *frame, uint64_t now,
                                 uintptr_t result) {
    bool failed = count_failure(lane, edge_at(lane, frame->edge), result);
    if (frame->key & FRAME_VALUED)
        values_end(lane, frame, now - frame->start, result, failed);
}

/* Says what the frames at this stack pointer return, while the general path closes them. */
void values_expect_result(struct lane *lane, uintptr_t stack_pointer, uintptr_t result);
/* For a frame with FRAME_WATCHED that has been set aside, before its tally gets its duration. */
void values_finish(struct lane *lane, const struct frame *frame, bool timed);
/* The row of that call's first value, or 0, which is kept for a slow call in place of another. */
table_ref values_keep_ending(struct lane *lane, table_ref in_place_of);
