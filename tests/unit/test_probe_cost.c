#include "collector/report/probe_cost.h"
#include "tests/unit/suite.h"

enum { OUTER, INNER, LEAF };

static uint32_t add_calls(struct profile *profile, uint32_t parent, uint32_t index,
                          uint64_t calls) {
    struct function *function = &profile->functions.items[index];
    function->durations.timed = function->durations.count = function->calls += calls;
    function->total_ns = function->self_ns = 1e9;
    uint32_t caller = parent == NONE ? NONE : profile->nodes.items[parent].function;
    uint32_t call = profile_call(profile, caller, index, NONE),
             node = profile_node(profile, parent, index);
    profile->calls.items[call].calls += calls;
    profile->nodes.items[node].calls = calls;
    return node;
}

START_TEST(each_probe_counts_once_under_recursion) {
    struct profile profile = {.probe_ns = 10};
    for (uint64_t i = OUTER; i <= LEAF; i++)
        profile_function(&profile, &(struct function){.module = NONE, .offset = i});
    uint32_t root = add_calls(&profile, NONE, OUTER, 1),
             inner = add_calls(&profile, root, INNER, 2);
    add_calls(&profile, root, LEAF, 1000);
    add_calls(&profile, add_calls(&profile, inner, OUTER, 4), LEAF, 100);

    struct probe_cost *costs = probe_costs(&profile);
    ck_assert_double_eq(costs[OUTER].total_ns, 5 * 1 + 10 * (2 + 4 + 1100));
    ck_assert_double_eq(costs[OUTER].self_ns, 5 * (1 + 4) + 5 * (2 + 1100));
    ck_assert_double_eq(costs[INNER].total_ns, 5 * 2 + 10 * (4 + 100));
    ck_assert_double_eq(costs[LEAF].total_ns, 5 * 1100);
    mem_free(costs);
    profile_free(&profile);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_probe_counts_once_under_recursion);
}
