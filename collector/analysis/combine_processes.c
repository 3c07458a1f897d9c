/* The sampler and the library each have a record of most processes and threads. */
#include "collector/analysis/combine_steps.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"

#include <sys/param.h>

/* The library starts a little after its process does. */
#define SLACK_NS 50e6

struct record {
    uint32_t home;          /* the library's record of it; itself; or NONE if it is dropped */
    uint32_t next;          /* the library's record before it with the same key, or NONE */
    bool has_guest;         /* a record of the sampler's has it as its home */
    double added_ns;        /* the CPU time of those */
    uint32_t pool;          /* its thread that stands for several, plus one */
    uint64_t spare_threads; /* of those, the ones that the sampler's have not been matched to */
};

static uint64_t key_by_pid(const struct process *process) {
    return hash_text(process->host, process->pid);
}

/* For folded records, and for a process in a pid namespace of its own. */
static uint64_t key_by_program(const struct process *process) {
    return hash_text(path_name(process->program), hash_text(process->host, 0));
}

/* Negative for a gap. */
static double overlap_ns(const struct process *one, const struct process *other) {
    if (other->started_unix_ns < one->started_unix_ns)
        return overlap_ns(other, one);
    return MIN(one->wall_ns - process_start_ns(other, one), other->wall_ns);
}

static uint32_t best_home(const struct profile *profile, const struct record *records,
                          const struct process *guest, uint32_t candidate) {
    uint32_t best = NONE;
    double most_ns = -SLACK_NS;
    for (; candidate != NONE; candidate = records[candidate].next) {
        const struct process *home = &profile->processes.items[candidate];
        double ns = overlap_ns(guest, home);
        bool has_room = !records[candidate].has_guest || home->pid == guest->pid || home->folded ||
                        guest->folded;
        if (has_room && ns > most_ns) {
            best = candidate;
            most_ns = ns;
        }
    }
    return best;
}

static void find_homes(const struct profile *profile, struct record *records,
                       uint64_t (*key_of)(const struct process *)) {
    const struct process *processes = profile->processes.items;
    struct map latest = {0};
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        if (process_is_samplers(&processes[i]) || (key_of == key_by_pid && !processes[i].pid))
            continue;
        records[i].next = (uint32_t)map_get(&latest, key_of(&processes[i])) - 1;
        map_put(&latest, key_of(&processes[i]), i + 1ULL);
    }
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        if (!process_is_samplers(&processes[i]) || records[i].home != i)
            continue;
        uint32_t home = best_home(profile, records, &processes[i],
                                  (uint32_t)map_get(&latest, key_of(&processes[i])) - 1);
        if (home == NONE)
            continue;
        records[i].home = home;
        records[home].has_guest = true;
        records[home].added_ns += processes[i].cpu_ns;
    }
    map_free(&latest);
}

static double unrecorded_cpu_ns(const struct record *record, const struct process *process) {
    return record->added_ns - process->cpu_ns - process->spin_ns;
}

/* The sampler also sees a process's start and end, and all of one that is killed. But one of its
 * records can span several of the library's, so no more is added than it saw more in all. */
static void add_missed_cpu_time(struct profile *profile, const struct record *records) {
    struct process *processes = profile->processes.items;
    double wanted_ns = 0, missed_ns = 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        if (process_is_samplers(&processes[i]))
            continue;
        missed_ns += unrecorded_cpu_ns(&records[i], &processes[i]);
        wanted_ns += MAX(unrecorded_cpu_ns(&records[i], &processes[i]), 0);
    }
    double share = ratio(MAX(missed_ns, 0), wanted_ns);
    for (size_t i = 0; i < profile->processes.count; i++)
        processes[i].cpu_ns += share * MAX(unrecorded_cpu_ns(&records[i], &processes[i]), 0);
}

static uint64_t thread_key(uint32_t process, uint32_t tid) {
    return (uint64_t)process << 32 | tid;
}

static struct map index_threads(const struct profile *profile, struct record *records) {
    struct map threads = {0};
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (process_is_samplers(&profile->processes.items[thread->process]))
            continue;
        map_put(&threads, thread_key(thread->process, thread->tid), i + 1ULL);
        if (thread_is_pool(thread)) {
            records[thread->process].pool = i + 1;
            records[thread->process].spare_threads += thread->threads - (thread->tid != 0);
        }
    }
    return threads;
}

/* The library's record of one of the sampler's threads, or NONE. */
static uint32_t home_of_thread(struct thread *thread, struct record *home,
                               const struct map *threads) {
    uint64_t found = thread->tid ? map_get(threads, thread_key(thread->process, thread->tid)) : 0;
    if (found)
        return (uint32_t)found - 1;
    uint64_t pooled = MIN(home->spare_threads, thread->threads);
    home->spare_threads -= pooled;
    thread->threads -= pooled;
    return pooled && !thread->threads ? home->pool - 1 : NONE;
}

/* Returns for each thread the one that it is now a part of: often itself, and NONE if dropped. */
static uint32_t *join_threads(struct profile *profile, struct record *records) {
    struct map by_tid = index_threads(profile, records);
    uint32_t *homes = mem_zeroed(profile->threads.count, sizeof *homes);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct thread *thread = &profile->threads.items[i];
        uint32_t process = records[thread->process].home;
        homes[i] = process == NONE ? NONE : i;
        if (process == NONE || process == thread->process)
            continue;
        thread->process = process;
        uint32_t home = home_of_thread(thread, &records[process], &by_tid);
        if (home == NONE)
            continue;
        homes[i] = home;
        buffer_add(&profile->threads.items[home].subtotals, buffer_text(&thread->subtotals),
                   thread->subtotals.size);
    }
    map_free(&by_tid);
    return homes;
}

static void drop_joined_threads(struct profile *profile, uint32_t *homes) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        if (homes[i] == i)
            profile->threads.items[kept] = profile->threads.items[i];
        else
            thread_free(&profile->threads.items[i]);
        homes[i] = homes[i] == i ? kept++ : NONE;
    }
    profile->threads.count = kept;
    ARRAY_EACH (function, profile->functions)
        ARRAY_EACH (call, function->slowest)
            call->thread = renumbered(homes, call->thread);
    size_t events = 0;
    ARRAY_EACH (event, profile->events)
        if ((event->thread = homes[event->thread]) != NONE)
            profile->events.items[events++] = *event;
    profile->events.count = events;
}

static void drop_joined_processes(struct profile *profile, struct record *records) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile->processes.count; i++)
        if (records[i].home == i) {
            profile->processes.items[kept] = profile->processes.items[i];
            records[i].home = kept++;
        }
    profile->processes.count = kept;
    ARRAY_EACH (thread, profile->threads)
        thread->process = records[thread->process].home;
}

void combine_processes(struct profile *profile, bool keep_samples) {
    struct record *records = mem_zeroed(profile->processes.count, sizeof *records);
    for (uint32_t i = 0; i < profile->processes.count; i++)
        records[i].home =
            keep_samples || !process_is_samplers(&profile->processes.items[i]) ? i : NONE;
    find_homes(profile, records, key_by_pid);
    find_homes(profile, records, key_by_program);
    add_missed_cpu_time(profile, records);
    uint32_t *thread_homes = join_threads(profile, records);
    drop_joined_threads(profile, thread_homes);
    drop_joined_processes(profile, records);
    mem_free(thread_homes);
    mem_free(records);
}
