/* The flat view of running and waiting, on a profile whose figures are exact. */
#include "collector/report/envelope.h"
#include "collector/report/flat.h"
#include "tests/unit/suite.h"

#include <string.h>

static struct profile profile;
static struct buffer out;

static struct function *add(const char *symbol, enum kind kind, struct self_parts parts) {
    uint32_t index = profile_function(
        &profile, &(struct function){.symbol = symbol, .module = NONE, .kind = kind});
    struct function *function = &profile.functions.items[index];
    function->calls = kind == KIND_SAMPLED ? 0 : 1;
    function->self_ns = function->total_ns = parts.cpu_ns + parts.blocked_ns + parts.preempted_ns;
    function->parts = parts;
    function->cpu_ns = parts.cpu_ns;
    function->has_cpu_time = true;
    function->cpu_from_samples = kind == KIND_SAMPLED;
    return function;
}

static void make_server(void) {
    ARRAY_PUSH(profile.processes,
               (struct process){"server", "host", .ending = ENDING_EXITED, .wall_ns = 9e9,
                                .cpu_ns = 1e9, .preempted_ns = 2e9});
    add("idle", KIND_SYMBOL, (struct self_parts){0.1e9, 8e9, 0});
    add("work", KIND_SYMBOL, (struct self_parts){0.6e9, 1e6, 2e9});
}

static void forget(void) {
    profile_free(&profile);
    buffer_free(&out);
}

static void show(enum format format, enum figure sort) {
    struct style style = {.format = format, .width = 80};
    buffer_clear(&out);
    report_begin(&out, &profile, &style, "functions");
    flat_functions(&out, &profile, &style, &(struct selection){.sort = sort});
}

#define EXPECT_IN_ORDER(...) expect_in_order((const char *[]){__VA_ARGS__, NULL})

static void expect_in_order(const char **pieces) {
    for (const char *rest = out.bytes; *pieces; rest += strlen(*pieces++)) {
        rest = strstr(rest, *pieces);
        ck_assert_msg(rest, "no '%s' in its place:\n%.1500s", *pieces, out.bytes);
    }
}

START_TEST(shares_are_of_the_runs_cpu_time) {
    show(FORMAT_TEXT, BY_SHARE);
    EXPECT_IN_ORDER("Wall 9.00 s, CPU 1.00 s, preempted 2.00 s", "Shares are of CPU time", "60.0%",
                    "work\n30.0%", "(outside timed calls)\n10.0%", "idle\n", "Longest waits\n",
                    "8.00 s", "idle\n");
    ck_assert(!strstr(strstr(out.bytes, "Longest waits"), "work"));
    show(FORMAT_JSON, FIGURE_BLOCKED);
    EXPECT_IN_ORDER("\"cpu_ns\": 1000000000, \"outside_cpu_ns\": 300000000", "\"sampler\": false",
                    "idle", "\"cpu_percent\": 10,", "work", "\"cpu_percent\": 60,");
}
END_TEST

START_TEST(time_before_a_reset_neither_passes_for_recorded_nor_hides_waits) {
    profile.processes.items->wall_ns += profile.processes.items->unrecorded_ns = 891e9;
    show(FORMAT_TEXT, BY_SHARE);
    EXPECT_IN_ORDER("Wall 900 s (9.00 s recorded), CPU 1.00 s", "Longest waits\n", "idle\n");
}
END_TEST

START_TEST(without_parts_shares_are_of_wall_time) {
    ARRAY_EACH (function, profile.functions)
        function->parts = (struct self_parts){0};
    show(FORMAT_TEXT, BY_SHARE);
    EXPECT_IN_ORDER("Shares are of wall time", "75.7%", "idle\n24.3%", "work\n");
    ck_assert(!strstr(out.bytes, "outside") && !strstr(out.bytes, "waits"));
    show(FORMAT_JSON, BY_SHARE);
    EXPECT_IN_ORDER("\"cpu_ns\": null, \"outside_cpu_ns\": null",
                    "\"self_cpu_ns\": null, \"blocked_ns\": null", "\"cpu_percent\": null");
}
END_TEST

START_TEST(no_figure_is_made_up_for_an_untimed_function) {
    struct function *hot = add("hot", KIND_PATCH, (struct self_parts){0});
    hot->calls = hot->counted_calls = 5000;
    show(FORMAT_TEXT, BY_SHARE);
    EXPECT_IN_ORDER("Too hot to time", "5,000  hot\n");
    add("seen", KIND_SAMPLED, (struct self_parts){0.2e9, 0, 0});
    show(FORMAT_CSV, BY_SHARE);
    EXPECT_IN_ORDER(
        ",symbol,twins,self_cpu_ns,blocked_ns,preempted_ns,cpu_percent,errors\n",
        "\nseen,,sampled,,,,,,,,,,,,,,,200000000,false,false,,,,seen,,200000000,,,20,\n",
        "hot,,patch,5000,0,,,,,,,,,,,,,,false,false,,,,hot,,,,,,\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, make_server, forget);
    tcase_add_test(tests, shares_are_of_the_runs_cpu_time);
    tcase_add_test(tests, time_before_a_reset_neither_passes_for_recorded_nor_hides_waits);
    tcase_add_test(tests, without_parts_shares_are_of_wall_time);
    tcase_add_test(tests, no_figure_is_made_up_for_an_untimed_function);
}
