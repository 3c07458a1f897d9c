/* The order of phases and events, where several processes or equal times make it hard. */
#include "collector/analysis/phases.h"
#include "collector/analysis/timeline.h"
#include "tests/unit/suite.h"

static struct profile profile;

static void forget(void) {
    profile_free(&profile);
}

/* Adds a process with one thread, and returns that thread. */
static uint32_t add_process(int64_t started_ns) {
    uint32_t index = (uint32_t)profile.processes.count;
    ARRAY_PUSH(profile.processes, (struct process){.started_unix_ns = started_ns});
    ARRAY_PUSH(profile.threads, (struct thread){.process = index});
    return index;
}

static uint32_t add_phase(const char *name, uint32_t thread, double start_ns) {
    uint32_t phase = profile_function(
        &profile, &(struct function){.symbol = name, .module = NONE, .kind = KIND_PHASE});
    function_add_slow_call(&profile.functions.items[phase],
                           &(struct slow_call){.thread = thread, .start_ns = start_ns});
    return phase;
}

START_TEST(phases_of_different_processes_are_in_the_order_in_which_they_ran) {
    uint32_t late = add_phase("late", add_process(1000), 10);
    uint32_t early = add_phase("early", add_process(0), 500);
    struct rows phases = select_phases(&profile, &(struct selection){.sort = FIGURE_TOTAL});
    sort_phases_by_start(&phases, &profile);
    ck_assert_uint_eq(phases.list.count, 2);
    ck_assert_uint_eq(phases.list.items[0].function, early);
    ck_assert_uint_eq(phases.list.items[1].function, late);
    mem_free(phases.list.items);
}
END_TEST

START_TEST(the_latest_events_are_kept_with_a_caller_before_a_callee_of_equal_times) {
    enum { OLD, CALLEE, CALLER };
    uint32_t thread = add_process(0);
    ARRAY_PUSH(profile.events, (struct event){thread, 7, OLD, 1, 2, NULL});
    ARRAY_PUSH(profile.events, (struct event){thread, 7, CALLEE, 10, 5, NULL});
    ARRAY_PUSH(profile.events, (struct event){thread, 7, CALLER, 10, 5, NULL});
    struct timeline timeline = timeline_of(&profile, &(struct selection){.top = 2});
    ck_assert_uint_eq(timeline.spans.count, 2);
    ck_assert_uint_eq(timeline.spans.items[0].function, CALLER);
    ck_assert_uint_eq(timeline.spans.items[1].function, CALLEE);
    mem_free(timeline.spans.items);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, forget);
    tcase_add_test(tests, phases_of_different_processes_are_in_the_order_in_which_they_ran);
    tcase_add_test(tests, the_latest_events_are_kept_with_a_caller_before_a_callee_of_equal_times);
}
