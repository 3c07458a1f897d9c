#include "collector/analysis/pooling.h"

#include "collector/analysis/subtotal_sums.h"

#include <string.h>
#include <sys/param.h>

enum { EVENTS_KEPT = 10000, NOTES_KEPT = 200, OPEN_CALLS_KEPT = 1000 };

struct pooling {
    const struct profile *from;
    struct profile pools; /* only processes, and a thread for each at the same index */
    uint32_t *pool_of;    /* for each process of `from` */
};

static bool is_alike(const struct process *one, const struct process *other) {
    return one->rank == other->rank && one->ending == other->ending &&
           one->exit_status == other->exit_status && one->signal == other->signal &&
           one->is_first == other->is_first && !strcmp(one->program, other->program);
}

/* A pool's time runs from the first start to the last end. */
static void add_process(struct process *pool, const struct process *process) {
    if (process->started_unix_ns < pool->started_unix_ns) {
        pool->wall_ns += process_start_ns(pool, process);
        pool->started_unix_ns = process->started_unix_ns;
    }
    pool->wall_ns = MAX(pool->wall_ns, process_start_ns(process, pool) + process->wall_ns);
    if (pool->parent_pid != process->parent_pid)
        pool->parent_pid = 0;
    pool->table_bytes = MAX(pool->table_bytes, process->table_bytes);
    pool->folded += process_count(process);
    pool->lost_detail |= process->lost_detail;
    pool->lost_calls += process->lost_calls;
    pool->is_overview |= process->is_overview;
    process_add_usage(pool, process);
}

static void begin_pool(struct profile *pools, const struct process *process) {
    struct process pool = *process;
    pool.pid = 0;
    pool.folded = process_count(process);
    ARRAY_PUSH(pools->threads,
               (struct thread){.process = (uint32_t)pools->processes.count, .name = ""});
    ARRAY_PUSH(pools->processes, pool);
}

static uint32_t pool_process(struct profile *pools, const struct process *process) {
    ARRAY_EACH (pool, pools->processes)
        if (is_alike(pool, process)) {
            add_process(pool, process);
            return (uint32_t)(pool - pools->processes.items);
        }
    begin_pool(pools, process);
    return (uint32_t)pools->processes.count - 1;
}

static void pool_threads(struct pooling *pooling) {
    struct subtotal_sums sums = subtotal_sums_for(pooling->from);
    ARRAY_EACH (pool, pooling->pools.threads) {
        ARRAY_EACH (thread, pooling->from->threads) {
            if (pooling->pool_of[thread->process] != pool->process)
                continue;
            pool->name = !pool->threads || !strcmp(pool->name, thread->name) ? thread->name : "";
            pool->threads += thread->threads;
            subtotal_sums_add(&sums, thread);
        }
        ARRAY_EACH (subtotal, sums.subtotals)
            thread_add_subtotal(pool, subtotal);
        subtotal_sums_clear(&sums);
    }
    subtotal_sums_free(&sums);
}

static void move_to_pool(const struct pooling *pooling, uint32_t *thread, double *start_ns) {
    if (*thread == NONE)
        return;
    uint32_t process = pooling->from->threads.items[*thread].process;
    *thread = pooling->pool_of[process];
    *start_ns += process_start_ns(&pooling->from->processes.items[process],
                                  &pooling->pools.processes.items[*thread]);
}

static void pool_open_calls(struct pooling *pooling, uint32_t thread) {
    ARRAY_EACH (call, pooling->from->threads.items[thread].open_calls) {
        struct open_call moved = *call;
        uint32_t pool = thread;
        move_to_pool(pooling, &pool, &moved.start_ns);
        if (pooling->pools.threads.items[pool].open_calls.count < OPEN_CALLS_KEPT)
            ARRAY_PUSH(pooling->pools.threads.items[pool].open_calls, moved);
    }
}

/* The notes' index is not updated, so no note may be added to the profile afterwards. */
static void limit_details(struct profile *profile) {
    ARRAY_EACH (counter, profile->counters)
        counter->steps.count = MIN(counter->steps.count, EVENTS_KEPT / profile->counters.count);
    if (profile->events.count > EVENTS_KEPT) {
        profile_note(profile, "the timeline leaves out a call of a folded process",
                     profile->events.count - EVENTS_KEPT);
        profile->events.count = EVENTS_KEPT;
    }
    if (profile->notes.count <= NOTES_KEPT)
        return;
    struct note rest = {"a further note of a folded process is left out", 0};
    while (profile->notes.count >= NOTES_KEPT)
        rest.count += profile->notes.items[--profile->notes.count].count;
    ARRAY_PUSH(profile->notes, rest);
}

void profile_pool(struct profile *profile) {
    if (!profile->processes.count)
        return;
    struct pooling pooling = {profile,
                              .pool_of = mem_zeroed(profile->processes.count, sizeof(uint32_t))};
    for (size_t i = 0; i < profile->processes.count; i++)
        pooling.pool_of[i] = pool_process(&pooling.pools, &profile->processes.items[i]);
    pool_threads(&pooling);
    limit_details(profile);
    ARRAY_EACH (event, profile->events)
        move_to_pool(&pooling, &event->thread, &event->start_ns);
    ARRAY_EACH (function, profile->functions)
        ARRAY_EACH (call, function->slowest)
            move_to_pool(&pooling, &call->thread, &call->start_ns);
    for (uint32_t i = 0; i < profile->threads.count; i++)
        pool_open_calls(&pooling, i);
    struct profile old = {.processes = profile->processes, .threads = profile->threads};
    profile->processes = pooling.pools.processes;
    profile->threads = pooling.pools.threads;
    profile_free(&old);
    mem_free(pooling.pool_of);
}
