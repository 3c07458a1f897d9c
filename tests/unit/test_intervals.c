/* Intervals add up to their profile, however they are packed, joined and coarsened. */
#include "collector/analysis/coarsening.h"
#include "collector/analysis/history.h"
#include "collector/analysis/series.h"
#include "collector/analysis/stretch.h"
#include "collector/profile/figures.h"
#include "tests/unit/random_profile.h"
#include "tests/unit/suite.h"

#define SECOND 1000000000ULL
#define START (1700000000 * SECOND)

static struct profile profile;
static struct history history;

static void begin(void) {
    profile.grid = (struct grid){START, SECOND};
    ARRAY_PUSH(profile.processes,
               (struct process){"app", "host", 1, .started_unix_ns = START, .ticks_per_ns = 2});
}

static void forget(void) {
    profile_free(&profile);
    row_sums_free(&history.sums);
    history = (struct history){0};
}

static struct function *named(const char *name) {
    uint32_t index = profile_function(&profile, &(struct function){.symbol = name, .module = NONE});
    return &profile.functions.items[index];
}

static void call(const char *name, double ns) {
    struct function *function = named(name);
    function->calls++;
    function->total_ns = function->self_ns += ns;
    record_duration(&function->durations, ns);
}

static void read_at(uint64_t second) {
    profile.processes.items->wall_ns = (double)(second * SECOND);
    if (!history_check(&history, &profile))
        intervals_free(&profile.intervals);
    struct interval interval = history_next(&history, &profile, START + second * SECOND);
    history_add(&history, &interval);
    intervals_add(&profile.intervals, interval);
    profile.intervals.ticks_per_ns = history.ticks_per_ns;
}

static void end_at(double seconds) {
    profile.processes.items->wall_ns = seconds * SECOND;
    history_complete(&profile);
    profile_settle_intervals(&profile);
}

static bool cut(uint64_t from_ns, uint64_t to_ns) {
    return profile_cut(&profile, (struct stretch){from_ns, to_ns}, false);
}

/* A new stored figure needs a place in packed_figures. */
START_TEST(a_row_keeps_every_stored_figure) {
    struct interval interval = {START, START + SECOND, {0}};
    struct interval_row row = {.function = 5}, read = {0};
    EACH_FIGURE (figure)
        if (figures[figure].section && figures[figure].unit == COLUMN_TIME)
            *(double *)figure_field(&row.figures, figure) = 100 + figure;
        else if (figures[figure].section)
            *(uint64_t *)figure_field(&row.figures, figure) = 100 + figure;
    interval_add_row(&interval, &row);
    ck_assert(interval_next_row(&interval, &(size_t){0}, &read));
    EACH_FIGURE (figure)
        ck_assert_msg(!figures[figure].section ||
                          !memcmp(figure_field(&row.figures, figure),
                                  figure_field(&read.figures, figure), sizeof(uint64_t)),
                      "%s is lost", figures[figure].section);
    buffer_free(&interval.rows);
}
END_TEST

START_TEST(a_cut_has_the_calls_of_the_intervals_that_it_touches) {
    call("early", 9000);
    call("f", 5e6);
    read_at(1);
    call("f", 100);
    call("f", 300);
    read_at(2);
    call("f", 7e6);
    end_at(2.5);
    ck_assert(!cut(5 * SECOND / 2, UINT64_MAX));
    ck_assert(cut(SECOND + 1, SECOND + 2));
    ck_assert_uint_eq(profile.stretch.from_ns, SECOND);
    ck_assert_uint_eq(profile.stretch.to_ns, 2 * SECOND);
    ck_assert_uint_eq(profile.functions.count, 1);
    ck_assert_uint_eq(named("f")->calls, 2);
    ck_assert_double_eq(named("f")->total_ns, 400);
    ck_assert_double_eq_tol(function_figure(named("f"), FIGURE_MAX), 300, 2);
}
END_TEST

START_TEST(a_corrected_clock_rate_adds_nothing_to_the_last_interval) {
    const double slower = 1.00002;
    call("f", 1e8);
    call("early", 1e8);
    read_at(1);
    profile.processes.items->ticks_per_ns /= slower;
    ARRAY_EACH (function, profile.functions) {
        function_clear_figures(function);
        call(function->symbol, 1e8 * slower);
    }
    call("f", 100);
    call("f", 100);
    end_at(1.5);
    ck_assert(cut(SECOND, UINT64_MAX));
    ck_assert_uint_eq(profile.functions.count, 1);
    ck_assert_double_eq(named("f")->total_ns, 200);
    ck_assert_double_eq_tol(function_figure(named("f"), FIGURE_MAX), 100, 1);
}
END_TEST

START_TEST(what_a_reading_saw_too_much_is_taken_back) {
    call("f", 100);
    read_at(1);
    call("f", 100);
    named("f")->parts.cpu_ns = 200;
    read_at(2);
    named("f")->total_ns += 5000;
    read_at(3);
    named("f")->total_ns -= 5000;
    named("f")->parts.cpu_ns = 50;
    end_at(3.5);
    ck_assert(cut(0, UINT64_MAX));
    ck_assert_double_eq(named("f")->total_ns, 200);
    ck_assert_double_eq(named("f")->parts.cpu_ns, 50);
}
END_TEST

START_TEST(a_reset_drops_the_intervals_before_it) {
    call("f", 100);
    read_at(1);
    function_clear_figures(named("f"));
    profile.processes.items->resets++;
    call("f", 200);
    call("f", 200);
    read_at(2);
    end_at(2.5);
    ck_assert(cut(0, UINT64_MAX));
    ck_assert_uint_eq(profile.stretch.from_ns, SECOND);
    ck_assert_uint_eq(named("f")->calls, 2);
}
END_TEST

START_TEST(a_month_is_bounded_and_keeps_its_spike) {
    enum { MONTH = 31 * 86400, SPIKE = 12345, MOST = 1000, APART = 37 };
    uint64_t calls = 0;
    for (uint64_t second = 1; second <= MONTH; second += second < 2 * SPIKE ? 1 : APART, calls++) {
        call("f", second == SPIKE ? 123456789 : 1000);
        read_at(second);
        if (profile.intervals.list.count > 2 * MOST)
            intervals_shrink(&profile.intervals, &profile.grid,
                             (struct interval_limits){MOST, SIZE_MAX});
    }
    const struct interval *all = profile.intervals.list.items;
    size_t count = profile.intervals.list.count;
    ck_assert_uint_le(profile.intervals.bytes, 300000);
    ck_assert_uint_eq(all[count - 1].end_unix_ns - all[count - 1].start_unix_ns, APART * SECOND);
    for (size_t i = 1; i < count; i++)
        ck_assert_uint_eq(all[i].start_unix_ns, all[i - 1].end_unix_ns);

    struct series *series = series_by_function(&profile);
    size_t spikes = 0;
    for (struct point point = {0}; series_next(series, &point); calls -= point.row.figures.calls) {
        if (point.row.figures.durations.max_ns < 2000)
            continue;
        spikes++;
        ck_assert_double_eq(point.row.figures.durations.max_ns, 123456789);
        ck_assert_uint_eq((point.row.max_start_unix_ns - START) / SECOND, SPIKE - 1);
    }
    ck_assert_uint_eq(spikes, 1);
    ck_assert_uint_eq(calls, 0);
    series_free(series, &profile);
}
END_TEST

START_TEST(thinning_gives_blocks_of_one_round_length) {
    for (uint64_t second = 1; second <= 95; second++) {
        call("f", 100);
        read_at(second);
    }
    intervals_thin(&profile.intervals, &profile.grid, 30);
    ck_assert_uint_eq(profile.intervals.list.count, 19);
    ARRAY_EACH (interval, profile.intervals.list) {
        ck_assert_uint_eq(interval->end_unix_ns - interval->start_unix_ns, 5 * SECOND);
        ck_assert_uint_eq(interval_calls(interval), 5);
    }
}
END_TEST

START_TEST(ranks_that_started_apart_share_one_grid) {
    for (uint64_t second = 1; second <= 4; second++) {
        call("f", 100);
        read_at(second);
    }
    struct intervals first = profile.intervals;
    profile.intervals = (struct intervals){0};
    for (int rank = 0; rank < 3; rank++) {
        intervals_merge(&profile.intervals, &first, NULL);
        ARRAY_EACH (interval, first.list) {
            interval->start_unix_ns += SECOND * 3 / 10;
            interval->end_unix_ns += SECOND * 3 / 10;
        }
    }
    intervals_join(&profile.intervals, &profile.grid);
    const uint64_t calls[] = {2, 3, 3, 3, 1};
    ck_assert_uint_eq(profile.intervals.list.count, COUNT_OF(calls));
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_uint_eq(profile.intervals.list.items[i].start_unix_ns, START + i * SECOND);
        ck_assert_uint_eq(interval_calls(&profile.intervals.list.items[i]), calls[i]);
    }
    intervals_free(&first);
}
END_TEST

START_TEST(a_log_that_is_cut_short_keeps_its_whole_intervals) {
    struct buffer bytes = {0};
    struct intervals read = {0};
    for (uint64_t second = 1; second <= 3; second++) {
        call("f", 100);
        read_at(second);
    }
    intervals_encode(&profile.intervals, &bytes);
    intervals_decode(bytes.bytes, bytes.size - 1, &read);
    ck_assert_uint_eq(read.list.count, 2);
    intervals_free(&read);
    buffer_free(&bytes);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, begin, forget);
    tcase_add_test(tests, a_row_keeps_every_stored_figure);
    tcase_add_test(tests, a_cut_has_the_calls_of_the_intervals_that_it_touches);
    tcase_add_test(tests, a_corrected_clock_rate_adds_nothing_to_the_last_interval);
    tcase_add_test(tests, what_a_reading_saw_too_much_is_taken_back);
    tcase_add_test(tests, a_reset_drops_the_intervals_before_it);
    tcase_add_test(tests, a_month_is_bounded_and_keeps_its_spike);
    tcase_add_test(tests, thinning_gives_blocks_of_one_round_length);
    tcase_add_test(tests, ranks_that_started_apart_share_one_grid);
    tcase_add_test(tests, a_log_that_is_cut_short_keeps_its_whole_intervals);
}
