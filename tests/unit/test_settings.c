#include "collector/runs/run_folder.h"
#include "collector/settings/settings.h"
#include "tests/unit/suite.h"

#include <string.h>
#include <time.h>

static struct settings read_one(const char *entry, bool is_good) {
    struct settings settings;
    struct buffer complaints = {0};
    settings_init(&settings);
    uint32_t faults = settings_read(&settings, (char *[]){(char *)entry, NULL}, &complaints);
    ck_assert_msg(!faults == is_good && !complaints.size == is_good, "%s", entry);
    ck_assert(is_good || memmem(complaints.bytes, complaints.size, entry, strcspn(entry, "=")));
    buffer_free(&complaints);
    return settings;
}

START_TEST(switches_take_any_case) {
    ck_assert(read_one("PHPROF_QUIET=1", true).quiet);
    ck_assert(read_one("PHPROF_SAMPLE=TRUE", true).sample);
    ck_assert(read_one("PHPROF_STACKS=Yes", true).stacks);
    ck_assert(read_one("PHPROF_CPU_TIME=oN", true).cpu_time);
    ck_assert(!read_one("PHPROF_PAUSED=Off", true).paused);
    ck_assert(!read_one("PHPROF_PAUSED=", true).paused);
}

START_TEST(sizes_take_units) {
    ck_assert_uint_eq(read_one("PHPROF_MAX_MEMORY=4096", true).max_memory, 4096);
    ck_assert_uint_eq(read_one("PHPROF_MAX_MEMORY=512k", true).max_memory, 512 << 10);
    ck_assert_uint_eq(read_one("PHPROF_MAX_MEMORY=64 MiB", true).max_memory, 64 << 20);
    ck_assert_uint_eq(read_one("PHPROF_MAX_MEMORY=1.5GB", true).max_memory, 3ULL << 29);
}

START_TEST(a_clock_counts_as_chosen_only_when_good) {
    ck_assert_int_eq(read_one("PHPROF_CLOCK=tsc-unordered", true).clock, CLOCK_TSC_UNORDERED);
    ck_assert(read_one("PHPROF_CLOCK=tsc", true).clock_chosen);
    ck_assert(!read_one("PHPROF_CLOCK=sundial", false).clock_chosen);
}

static const char *const bad_entries[] = {
    "PHPROF_QUIET=2",
    "PHPROF_MAX_MEMORY=0",
    "PHPROF_MAX_MEMORY=-1M",
    "PHPROF_MAX_MEMORY=M",
    "PHPROF_MAX_MEMORY=1e9",
    "PHPROF_MAX_MEMORY=1.2.3",
    "PHPROF_MAX_MEMORY=12 Mx",
    "PHPROF_TIMELINE=1k",
    "PHPROF_MAX_MEMORY=99999999999T",
    "PHPROF_RUN=..",
    "PHPROF_RUN=a/b",
    "PHPROF_TIMELINE=99999999999999999999",
    "PHPROF_QUIETLY=1",
    "PHPROF_=1",
};

START_TEST(bad_values_are_named_and_change_nothing) {
    struct settings settings = read_one(bad_entries[_i], false);
    ck_assert(!settings.quiet && !settings.run && !settings.timeline);
    ck_assert_uint_eq(settings.max_memory, 256 << 20);
}

START_TEST(stamps_agree_with_the_c_library) {
    struct buffer stamp = {0};
    for (time_t second = 0; second < 5000000000; second += 1234567) {
        char expected[STAMP_LENGTH + 1];
        strftime(expected, sizeof expected, "%Y%m%dT%H%M%S.000042Z", gmtime(&second));
        buffer_clear(&stamp);
        stamp_add(&stamp, (struct timespec){second, 42999});
        ck_assert_str_eq(stamp.bytes, expected);
        ck_assert(stamp_starts(stamp.bytes));
    }
    buffer_free(&stamp);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, switches_take_any_case);
    tcase_add_test(tests, sizes_take_units);
    tcase_add_test(tests, a_clock_counts_as_chosen_only_when_good);
    tcase_add_loop_test(tests, bad_values_are_named_and_change_nothing, 0, COUNT_OF(bad_entries));
    tcase_add_test(tests, stamps_agree_with_the_c_library);
}
