/* Shapes of profile that real programs seldom give. test_export.py has the formats' readers. */
#include "tests/unit/suite.h"
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"
#include "tools/phprof/export/stacks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct profile profile;

static void forget(void) {
    profile_free(&profile);
}

static uint32_t add_function(const char *symbol, const char *module, uint64_t offset) {
    struct function key = {
        .symbol = symbol, .module = profile_module(&profile, module, ""), .offset = offset};
    return profile_function(&profile, &key);
}

enum { CHAIN = 100000 };

static void check_link(const struct stack *stack, void *visits) {
    uint32_t function = stack->node->function;
    size_t depth = function < MOST_FRAMES ? function + 1 : MOST_FRAMES;
    bool whole = stack->depth == depth && stack->functions[depth - 1] == function &&
                 (depth == 1 || stack->functions[depth - 2] == depth - 2);
    *(size_t *)visits += whole;
}

START_TEST(a_deep_stack_keeps_its_outer_frames_and_its_leaf) {
    for (uint32_t i = 0; i < CHAIN; i++)
        ARRAY_PUSH(profile.nodes, (struct node){.parent = i - 1, .function = i});
    ARRAY_PUSH(profile.nodes, (struct node){.parent = 1, .function = 2});
    size_t visits = 0;
    walk_stacks(&profile, NULL, check_link, &visits);
    ck_assert_uint_eq(visits, CHAIN + 1);
}
END_TEST

START_TEST(labels_say_no_more_than_keeps_them_apart) {
    static const struct {
        const char *symbol, *module, *label;
    } functions[] = {
        {"alone", "/a", "alone"}, {"f", "/a", "f [a]"},         {"f", "/b", "f [b]"},
        {"g", "/a", "g [a+0x3]"}, {"g", "/a", "g [a+0x4]"},     {"h", "/a", "h [a+0x5]"},
        {"h", "/b", "h [b]"},     {"h [a]", "/b", "h [a] [b]"},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        add_function(functions[i].symbol, functions[i].module, i);
    struct label *labels = labels_of(&profile, (struct label_rules){0});
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        ck_assert_str_eq(labels[i].text.bytes, functions[i].label);
    labels_free(labels, &profile);
}
END_TEST

START_TEST(traces_nest_and_keep_hosts_apart) {
    for (uint32_t i = 0; i < 2; i++) {
        ARRAY_PUSH(profile.processes, (struct process){"app", i ? "two" : "one", .pid = 7,
                                                       .rank = -1, .started_unix_ns = 5000 * i});
        ARRAY_PUSH(profile.threads, (struct thread){i, 7, .name = "app"});
    }
    uint32_t outer = add_function("outer", "/a", 0), overlong = add_function("overlong", "/a", 1);
    ARRAY_PUSH(profile.events, (struct event){0, 7, outer, 1000, 2000, NULL});
    ARRAY_PUSH(profile.events, (struct event){0, 7, overlong, 2500, 9000, NULL});
    ARRAY_PUSH(profile.events, (struct event){1, 7, overlong, 0, 9000, NULL});
    ARRAY_PUSH(profile.events, (struct event){1, 7, overlong, 9000, 0, NULL});
    struct export export = {.profile = &profile, .chosen = (bool[]){true, true}};
    export_trace(&export);
    const char *expected[] = {"B\",\"pid\":1,\"tid\":7,\"ts\":1}",
                              "B\",\"pid\":1,\"tid\":7,\"ts\":2.5}",
                              "E\",\"pid\":1,\"tid\":7,\"ts\":3}",
                              "E\",\"pid\":1,\"tid\":7,\"ts\":3}",
                              "app, pid 7 on two",
                              "B\",\"pid\":2,\"tid\":7,\"ts\":5}",
                              "E\",\"pid\":2,\"tid\":7,\"ts\":14}",
                              "B\",\"pid\":2,\"tid\":7,\"ts\":14.001}",
                              "E\",\"pid\":2,\"tid\":7,\"ts\":14.002}"};
    const char *rest = export.text.bytes;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        rest = strstr(rest + 1, expected[i]);
        ck_assert_msg(rest, "no %s", expected[i]);
    }
    buffer_free(&export.text);
}
END_TEST

enum { BRANCHES = 3000, LONG_NAME = 8000 };

/* Returns the size of the export, and sums the last number of each line that has `wanted`. */
static size_t export_wide_tree(void (*write)(struct export *), bool unabridged, const char *wanted,
                               double *sum) {
    bool chosen[BRANCHES];
    memset(chosen, true, sizeof chosen);
    char name[LONG_NAME] = "";
    memset(name, 'x', sizeof name - 1);
    for (uint32_t i = 0; i < BRANCHES; i++) {
        uint32_t function = add_function(name, "/a", i);
        uint32_t node = profile_node(&profile, i ? 0 : NONE, function);
        profile.functions.items[function].self_ns = profile.nodes.items[node].self_ns = 1 + i;
    }
    FILE *file = tmpfile();
    struct export export = {&profile,
                            chosen,
                            .measure = measure_of(&profile),
                            .weight = FIGURE_SELF,
                            .unabridged = unabridged,
                            .output.fd = fileno(file)};
    write(&export);
    output_close(&export.output, &export.text);
    rewind(file);
    char *line = NULL;
    size_t size = 0, capacity = 0;
    for (*sum = 0; getline(&line, &capacity, file) > 0; size += strlen(line))
        *sum += *line != '#' && strstr(line, wanted) ? strtod(strrchr(line, ' '), NULL) : 0;
    free(line);
    fclose(file);
    return size;
}

START_TEST(large_exports_are_abridged_and_still_add_up) {
    double sum, all_ns = BRANCHES * (BRANCHES + 1) / 2.0;
    ck_assert_uint_lt(export_wide_tree(export_folded, false, "", &sum), 20000000);
    ck_assert_double_eq(sum, all_ns);
    ck_assert_uint_gt(export_wide_tree(export_folded, true, "", &sum), 40000000);
    ck_assert_double_eq(sum, all_ns);
    ck_assert_uint_lt(export_wide_tree(export_openmetrics, false, "_self_seconds", &sum), 20000000);
    ck_assert_double_eq_tol(sum * 1e9, all_ns, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, forget);
    tcase_add_test(tests, a_deep_stack_keeps_its_outer_frames_and_its_leaf);
    tcase_add_test(tests, labels_say_no_more_than_keeps_them_apart);
    tcase_add_test(tests, large_exports_are_abridged_and_still_add_up);
    tcase_add_test(tests, traces_nest_and_keep_hosts_apart);
}
