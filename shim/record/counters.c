/* The overview. Timing may cost a thread a small part of its running time. While it costs more, the
 * shortest and most frequent functions are given calls that are only counted. */
#include "shim/record/counters.h"

#include "collector/tables/clock.h"
#include "collector/tables/value_tables.h"
#include "shim/modules/registry.h"
#include "shim/record/internal.h"

#include <sys/param.h>

enum {
    BUDGET = 12,            /* timing may cost one part in this, */
    BUDGET_WHEN_HOT = 64,   /* and less once counting has its cost too */
    PROBES_A_CALL = 2,      /* in a real program, which a clock read also holds up */
    FIRST_CREDIT = 1 << 15, /* probes, so that a short run is timed throughout */
    MOST_CREDIT = 1 << 19,
    LONG_CALL = 100,   /* probes; a function with such a mean is always timed */
    RARE_CALLS = 1000, /* probes from one call to the next, at which a function has cooled */
    SYSTEM_CALL = 3,   /* probes, at least */
    DEBT_WEIGHT = 64,
    CALLS_GIVEN = 16384,
    REVOKE_EVERY_MS = 250,
};

#define EACH_HOT_TALLY(lane, tally)                                                                \
    for (struct tally *tally = table_at((lane)->tables, (lane)->tallies);                          \
         (void *)tally != (lane)->tables; tally = table_at((lane)->tables, tally->next))           \
        if (tally->counter)

static counter_word *counter_of(const struct lane *lane, const struct tally *tally) {
    return table_at(lane->tables, tally->counter);
}

/* A signal handler may count in the middle of this. */
static void give(counter_word *counter, uint64_t calls) {
    counter_word old = *counter;
    while (!__atomic_compare_exchange_n(&counter->whole, &old.whole,
                                        (counter_calls(old) + calls) << COUNTER_LEFT_BITS | calls,
                                        true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void counters_age(struct lane *lane, uint64_t now) {
    uint64_t *revoked_at = &lane->state->counters.revoked_at;
    if (!lane->counters || now - *revoked_at < REVOKE_EVERY_MS * clocks.ticks_per_ms)
        return;
    *revoked_at = now;
    EACH_HOT_TALLY(lane, tally)
    give(counter_of(lane, tally), 0);
}

void counters_settle(struct lane *lane) {
    if (!lane->counters)
        return;
    EACH_HOT_TALLY(lane, tally) {
        counter_word *counter = counter_of(lane, tally);
        give(counter, 0);
        uint64_t counted = tally->counted + counter_calls(*counter);
        tally->counter = 0;
        IN_ORDER();
        tally->counted = counted;
        counter->whole = 0;
    }
}

enum { EXCLUDED = UINT32_MAX };
static struct hook_slot no_slots[HOOK_SLOTS]; /* for lanes without untimed hooks */

static void empty_hook_slots(struct lane *lane) {
    for (size_t i = 0; lane->hook_slots != no_slots && i < HOOK_SLOTS; i++)
        lane->hook_slots[i].function = 0;
}

static void add_hook(struct lane *lane, uintptr_t function, uint32_t index) {
    if (lane->hook_slots == no_slots)
        lane->hook_slots = mem_zeroed(HOOK_SLOTS, sizeof *lane->hook_slots);
    map_put(&lane->state->counters.hooks, function, index);
}

void counters_exclude_hook(struct lane *lane, uintptr_t function) {
    add_hook(lane, function, EXCLUDED);
}

void counters_forget_hooks(struct lane *lane) {
    lane->hook_slots = lane->hook_slots ? lane->hook_slots : no_slots;
    empty_hook_slots(lane);
    map_free(&lane->state->counters.hooks);
}

bool hook_slot_renew(struct lane *lane, uintptr_t function) {
    uint64_t index = map_get(&lane->state->counters.hooks, function);
    counter_word *counter = &lane->state->counters.excluded;
    if (index == EXCLUDED)
        counter->left = CALLS_GIVEN;
    else if (index < lane->counter_count && lane->counters[index].left > 0)
        counter = &lane->counters[index];
    else
        return false;
    *hook_slot_of(lane, function) = (struct hook_slot){function, counter};
    return true;
}

void counters_fit(struct lane *lane) {
    if (!lane->counters || lane->counter_count >= counters_needed)
        return;
    counters_settle(lane);
    empty_hook_slots(lane);
    lane->counters = NULL;
    lane->counter_count = 0;
}

/* Less for each further thread, or a program of many short ones would spend it many times over. */
static uint64_t first_credit(void) {
    static uint64_t threads;
    return FIRST_CREDIT / __atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED);
}

/* Returns by how much the thread is over its budget. */
static uint64_t charge(struct lane *lane, uint64_t timed_calls) {
    __typeof__(lane->state->counters) *account = &lane->state->counters;
    uint64_t now = lane->last_event - lane->state->waits.total, probe = clocks.probe_ticks;
    uint64_t earned = account->credited_at ? ticks_between(account->credited_at, now) /
                                                 (lane->counters ? BUDGET_WHEN_HOT : BUDGET)
                                           : first_credit() * probe;
    account->credit = MIN(account->credit + (int64_t)earned, (int64_t)(MOST_CREDIT * probe)) -
                      (int64_t)(timed_calls * PROBES_A_CALL * probe);
    account->credited_at = now;
    return account->credit < 0 ? (uint64_t)-account->credit : 0;
}

struct request {
    struct lane *lane;
    uintptr_t hooked; /* the function's address, if it comes by a hook */
    uint32_t index;
};

static void prepare_counter(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    counters_fit(lane);
    if (!lane->counters) {
        lane->counters = lane_take(lane, counters_needed * sizeof *lane->counters, FOR_TIMES);
        lane->counter_count = lane->counters ? counters_needed : 0;
    }
    if (request->hooked)
        add_hook(lane, request->hooked, request->index);
}

static bool has_counter(struct lane *lane, const struct edge *edge, struct tally *tally) {
    const struct function_entry *function = table_at(lane->tables, tally->function);
    struct request request = {lane, function->kind == KIND_HOOK ? edge->key : 0, function->counter};
    if ((request.index >= lane->counter_count ||
         (request.hooked && !map_get(&lane->state->counters.hooks, request.hooked))) &&
        lane_may_take(lane, FOR_TIMES))
        lane_upkeep(lane, prepare_counter, &request);
    if (request.index >= lane->counter_count)
        return false;
    tally->counter = ref_of(lane->tables, &lane->counters[request.index]);
    return true;
}

/* The deeper the debt, the longer and rarer the calls that go untimed. */
static bool is_hot(const struct tally *tally, uint64_t counted, uint64_t elapsed, uint64_t debt) {
    uint64_t probe = clocks.probe_ticks, mean = tally->sum / tally->reviewed_timed;
    if (counted)
        return debt || elapsed / counted < RARE_CALLS * probe;
    return mean < LONG_CALL * probe && elapsed * (1 + mean / probe) < DEBT_WEIGHT * debt;
}

/* A call that is only counted has no result. Failed system calls are worth their probes. */
static bool has_failed_slowly(const struct lane *lane, const struct tally *tally) {
    const struct outcomes *outcomes = table_at(lane->tables, tally->outcomes);
    return tally->outcomes && outcomes->errors && !tally->counter &&
           tally->sum / tally->reviewed_timed >= SYSTEM_CALL * clocks.probe_ticks;
}

/* A hot function has one timed call each time that its counter runs out, and is then judged again.
 * A signal handler's lane has no counters, since thunks know only the thread's first. */
void counters_review(struct lane *lane, const struct edge *edge, struct tally *tally) {
    uint64_t all_counted =
        tally->counted + (tally->counter ? counter_calls(*counter_of(lane, tally)) : 0);
    uint64_t counted = all_counted - tally->reviewed_counted;
    uint64_t timed = counted ? 1 : CALLS_BETWEEN_REVIEWS;
    uint64_t elapsed = ticks_between(tally->reviewed_at, lane->last_event);
    tally->reviewed_at = lane->last_event;
    tally->reviewed_counted = all_counted;
    tally->reviewed_timed += timed;
    tally->calls_until_review = CALLS_BETWEEN_REVIEWS;
    if (lane->owner || lane_phase(lane) != tally->phase ||
        !is_hot(tally, counted, elapsed, charge(lane, timed)) || has_failed_slowly(lane, tally) ||
        !has_counter(lane, edge, tally))
        return;
    give(counter_of(lane, tally), CALLS_GIVEN);
    tally->calls_until_review = 1;
}
