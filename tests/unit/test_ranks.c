#include "collector/report/ranks.h"
#include "tests/unit/suite.h"

static struct profile profile;

static void tear_down(void) {
    profile_free(&profile);
}

static void add_process(int32_t rank, int64_t started_ns, double wall_ns) {
    ARRAY_PUSH(profile.threads, (struct thread){.process = (uint32_t)profile.processes.count});
    ARRAY_PUSH(profile.processes,
               (struct process){
                   .host = "", .rank = rank, .started_unix_ns = started_ns, .wall_ns = wall_ns});
}

/* In the last process. */
static uint32_t spend(const char *symbol, double ns) {
    uint32_t function =
        profile_function(&profile, &(struct function){.symbol = symbol, .module = NONE});
    thread_add_subtotal(&profile.threads.items[profile.threads.count - 1],
                        &(struct subtotal){function, 1, ns, .self_ns = ns});
    return function;
}

START_TEST(a_rank_is_all_its_processes) {
    add_process(7, 0, 100);
    uint32_t work = spend("work", 10), rare = spend("rare", 9);
    add_process(-1, 0, 1000);
    spend("work", 1000);
    add_process(2, 0, 100);
    spend("work", 30);
    spend("rare", 3);
    add_process(4, 0, 100);
    spend("work", 20);
    add_process(7, 50, 100);
    spend("work", 30);

    struct ranks ranks = ranks_of(&profile);
    ck_assert_uint_eq(ranks.all.count, 3);
    ck_assert_int_eq(ranks.slowest->number, 7);
    ck_assert_double_eq(ranks.slowest->wall_ns, 150);
    const struct spread *spread = &ranks.spreads[work];
    ck_assert(spread->min_ns == 20 && spread->mean_ns == 30 && spread->max_ns == 40);
    ck_assert(spread->fastest == 4 && spread->slowest == 7);
    spread = &ranks.spreads[rare];
    ck_assert(spread->min_ns == 0 && spread->mean_ns == 4 && spread->fastest == 4);
    ranks_free(&ranks);
}

/* Rank 0 started first, and so ran longest, but only waited. */
START_TEST(the_slowest_rank_is_the_one_that_others_wait_for) {
    bool waits_are_timed = _i;
    for (int32_t rank = 0; rank < 4; rank++) {
        double work_ns = rank == 2 ? 120 : 100, wall_ns = 1000 - 200 * rank;
        add_process(rank, 200 * rank, wall_ns);
        spend("main", wall_ns);
        spend("work", work_ns);
        if (waits_are_timed)
            spend("MPI_Barrier", wall_ns - work_ns);
    }
    struct ranks ranks = ranks_of(&profile);
    ck_assert_int_eq(ranks.slowest->number, 2);
    ck_assert_int_eq(ranks.uneven_function == NONE, waits_are_timed);
    ranks_free(&ranks);
}

/* Rank 0 paused while it waited for rank 1 to start up, so that wait was not timed. */
START_TEST(a_rank_is_not_busy_in_a_pause) {
    add_process(0, 0, 1000);
    profile.processes.items[0].unrecorded_ns = 800;
    spend("MPI_Barrier", 10);
    add_process(1, 0, 1000);
    spend("MPI_Barrier", 20);
    struct ranks ranks = ranks_of(&profile);
    ck_assert_int_eq(ranks.slowest->number, 1);
    ck_assert_double_eq(ranks.all.items[0].busy_ns, 190);
    ranks_free(&ranks);
}

START_TEST(one_rank_is_no_job) {
    add_process(0, 0, 1);
    add_process(0, 1, 1);
    add_process(-1, 2, 1);
    ck_assert_ptr_null(ranks_of(&profile).slowest);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, a_rank_is_all_its_processes);
    tcase_add_loop_test(tests, the_slowest_rank_is_the_one_that_others_wait_for, 0, 2);
    tcase_add_test(tests, a_rank_is_not_busy_in_a_pause);
    tcase_add_test(tests, one_rank_is_no_job);
}
