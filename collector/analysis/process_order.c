#include "collector/analysis/process_order.h"

#include "lib/base/files.h"

struct groups threads_by_process(const struct profile *profile) {
    uint32_t *owners = mem_zeroed(profile->threads.count, sizeof *owners);
    for (size_t i = 0; i < profile->threads.count; i++)
        owners[i] = profile->threads.items[i].process;
    struct groups groups = groups_of(owners, profile->threads.count, profile->processes.count);
    mem_free(owners);
    return groups;
}

double thread_cpu_ns(const struct thread *thread) {
    double sum = 0;
    struct subtotal subtotal;
    for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);)
        sum += subtotal.parts.cpu_ns;
    return sum;
}

static int by_key(const void *one, const void *other, void *unused) {
    (void)unused;
    return larger_first(((const struct row *)one)->key, ((const struct row *)other)->key);
}

void sort_threads_by_cpu(struct groups *threads, const struct profile *profile) {
    for (size_t p = 0; p < profile->processes.count; p++) {
        struct row *rows = threads->rows + threads->starts[p];
        size_t count = threads->starts[p + 1] - threads->starts[p];
        for (size_t i = 0; count > 1 && i < count; i++)
            rows[i].key = thread_cpu_ns(&profile->threads.items[rows[i].id]);
        mem_sort(rows, count, sizeof *rows, by_key, NULL);
    }
}

static int by_rank_and_start(const void *first, const void *second, void *context) {
    const struct process *processes = context;
    const struct process *one = &processes[*(const uint32_t *)first];
    const struct process *other = &processes[*(const uint32_t *)second];
    if (one->rank != other->rank)
        return COMPARE(one->rank, other->rank);
    return COMPARE(one->started_unix_ns, other->started_unix_ns);
}

uint32_t *processes_in_order(const struct profile *profile) {
    uint32_t *order = mem_zeroed(profile->processes.count, sizeof *order);
    for (uint32_t i = 0; i < profile->processes.count; i++)
        order[i] = i;
    mem_sort(order, profile->processes.count, sizeof *order, by_rank_and_start,
             profile->processes.items);
    return order;
}

const char **processes_names(const struct profile *profile) {
    const char **names = mem_zeroed(profile->processes.count, sizeof *names);
    ARRAY_EACH (thread, profile->threads) {
        const struct process *process = &profile->processes.items[thread->process];
        bool is_own = *thread->name &&
                      strncmp(thread->name, path_name(process->program), THREAD_NAME_LENGTH) != 0;
        if (thread->tid == process->pid || !names[thread->process])
            names[thread->process] = is_own ? thread->name : "";
    }
    for (size_t i = 0; i < profile->processes.count; i++)
        names[i] = names[i] && *names[i] ? names[i] : NULL;
    return names;
}
