#include "collector/analysis/combine.h"
#include "collector/report/advice.h"
#include "tests/unit/suite.h"

#include <string.h>

#define MS 1e6

static const struct example {
    double calls, own_ms, upkeep_ms;
    enum kind kind;
    bool has_stack, is_overview;
    const char *says, *command; /* NULL where there is no advice */
} examples[] = {
    {1e3, 100, 1, KIND_HOOK, .says = NULL},
    {2e6, 100, 0, KIND_HOOK, .says = "50.0%", .command = "phprof run --sample -- app"},
    {5e5, 100, 0, KIND_HOOK, .is_overview = true},
    {2e6, 100, 0, KIND_HOOK, .is_overview = true, .says = "counts", .command = ""},
    {1, 1, 99, KIND_HOOK, .says = "99.0%", .command = ""},
    {1, 1, 99, KIND_HOOK, .has_stack = true, .says = "--stacks", .command = "phprof run -- app"},
    {2e6, 0, 0, KIND_REGION, .says = "marks", .command = "phprof run -x a -- app"},
    {2e6, 100, 0, KIND_REGION, .says = "larger pieces", .command = ""},
};

/* One function does all the work, and another sleeps for far longer. */
static struct profile profile_of(const struct example *example) {
    struct profile profile = {.probe_ns = 50};
    double cpu_ns = example->own_ms * MS + example->calls * profile.probe_ns;
    profile_function(&profile, &(struct function){"a", NONE, .kind = example->kind});
    profile_function(&profile, &(struct function){"sleep", NONE, .kind = KIND_SYMBOL});
    struct function *busy = profile.functions.items, *asleep = busy + 1;
    busy->durations.timed = busy->calls = (uint64_t)example->calls;
    busy->total_ns = busy->self_ns = busy->parts.cpu_ns = cpu_ns;
    asleep->total_ns = asleep->self_ns = asleep->parts.blocked_ns = 1000 * cpu_ns;
    struct slow_call slowest = {.node = NONE};
    if (example->has_stack)
        ARRAY_PUSH(slowest.stack, 0);
    function_add_slow_call(busy, &slowest);
    ARRAY_PUSH(profile.processes, (struct process){.program = "app",
                                                   .is_overview = example->is_overview,
                                                   .cpu_ns = cpu_ns + example->upkeep_ms * MS,
                                                   .upkeep_ns = example->upkeep_ms * MS});
    profile_combine(&profile);
    return profile;
}

START_TEST(all_cost_counts_against_running_time) {
    const struct example *example = &examples[_i];
    struct profile profile = profile_of(example);
    struct buffer sentence = {0}, command = {0};
    ck_assert(probe_advice(&profile, &sentence, &command) == (example->says != NULL));
    if (example->says) {
        ck_assert_msg(strstr(sentence.bytes, example->says), "%s", sentence.bytes);
        ck_assert_str_eq(buffer_text(&command), example->command);
    }
    buffer_free(&sentence);
    buffer_free(&command);
    profile_free(&profile);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, all_cost_counts_against_running_time, 0, COUNT_OF(examples));
}
