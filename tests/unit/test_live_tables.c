/* Reading tables while their process runs. */
#include "collector/tables/clock.h"
#include "collector/tables/collect.h"
#include "collector/tables/tables_view.h"
#include "tests/unit/suite.h"

#include <math.h>

static struct {
    struct tables_header header;
    char room[4096];
} tables = {.header = {TABLES_MAGIC, .version = TABLES_VERSION, .clock = CLOCK_WALL,
                       .used = sizeof tables.header}};

START_TEST(what_is_added_during_a_reading_can_be_followed) {
    struct tables_view view = {.header = &tables.header, .size = sizeof tables, .alive = true};
    table_ref newest = (sizeof tables.header + 1024) / REF_UNIT;
    ck_assert_ptr_null(view_at(&view, newest, 8, 1));
    tables.header.used = sizeof tables;
    ck_assert_ptr_nonnull(view_at(&view, newest, 8, 1));
}
END_TEST

/* The process began at boot, and a tick is 10 ns, so that it seems old on any machine. */
static double error_of_wall_time(double drift) {
    struct profile profile = {0};
    struct buffer error = {0};
    double passed_ns = (double)system_ns(CLOCK_MONOTONIC) * 10 * (1 + drift);
    tables.header.ticks_per_ns = 0.1;
    tables.header.started_unix_ns = (int64_t)(system_ns(CLOCK_REALTIME) - (uint64_t)passed_ns);
    ck_assert(collect_tables(&tables.header, sizeof tables, true, &profile, &error));
    double wall_ns = profile.processes.items->wall_ns;
    profile_free(&profile);
    return fabs(wall_ns / passed_ns - 1);
}

START_TEST(a_running_process_keeps_to_the_time_of_day_unless_that_was_set) {
    double least = 1;
    for (int try = 0; try < 20; try++)
        least = fmin(least, error_of_wall_time(-1e-4));
    ck_assert_double_lt(least, 1e-5);
    ck_assert_double_gt(error_of_wall_time(-0.01), 0.009);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, what_is_added_during_a_reading_can_be_followed);
    tcase_add_test(tests, a_running_process_keeps_to_the_time_of_day_unless_that_was_set);
}
