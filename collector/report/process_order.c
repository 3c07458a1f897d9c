#include "collector/report/process_order.h"

struct thread_lists thread_lists_of(const struct profile *profile) {
    struct thread_lists lists = {mem_zeroed(profile->processes.count, sizeof(uint32_t)),
                                 mem_zeroed(profile->threads.count, sizeof(uint32_t))};
    for (size_t i = 0; i < profile->processes.count; i++)
        lists.firsts[i] = NONE;
    for (uint32_t i = (uint32_t)profile->threads.count; i--;) {
        uint32_t *first = &lists.firsts[profile->threads.items[i].process];
        lists.nexts[i] = *first;
        *first = i;
    }
    return lists;
}

void thread_lists_free(struct thread_lists *lists) {
    mem_free(lists->firsts);
    mem_free(lists->nexts);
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
