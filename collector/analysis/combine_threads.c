/* Divides each row among the threads. They have no trees, so each figure follows the best guide
 * that they do have. Calls and blocked time are the library's own. */
#include "collector/analysis/combine_steps.h"

#include <sys/param.h>

/* One row in one thread, or in all. */
struct guide {
    struct subtotal recorded;
    double sampled_self_ns, sampled_total_ns;
    double likely_preempted_ns; /* at the rate of each thread */
    bool is_listed;
};

struct guides {
    struct guide *of_row;
    ARRAY(uint32_t) rows;
};

static struct guide *guide_for(struct guides *guides, uint32_t row) {
    if (!guides->of_row[row].is_listed)
        ARRAY_PUSH(guides->rows, row);
    guides->of_row[row].is_listed = true;
    return &guides->of_row[row];
}

/* Preempted time for each unit of running time: in the thread's timed calls if they cover most of
 * it, and else in its process. */
static double preemption_rate(const struct profile *profile, const struct thread *thread) {
    const struct process *process = &profile->processes.items[thread->process];
    struct self_parts timed = {0}, sampled = {0};
    struct subtotal subtotal;
    for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);)
        parts_add(is_sampled(profile, subtotal.function) ? &sampled : &timed, subtotal.parts);
    return timed.cpu_ns > sampled.cpu_ns / 2 ? timed.preempted_ns / timed.cpu_ns
                                             : ratio(process->preempted_ns, process->cpu_ns);
}

static void add_thread(const struct combination *combination, struct guides *guides,
                       const struct thread *thread) {
    double rate = preemption_rate(combination->profile, thread);
    struct subtotal subtotal;
    for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);) {
        struct guide *guide = guide_for(guides, combination->rows[subtotal.function]);
        if (!is_sampled(combination->profile, subtotal.function)) {
            subtotal_add(&guide->recorded, &subtotal);
            continue;
        }
        guide->sampled_self_ns += subtotal.parts.cpu_ns;
        guide->sampled_total_ns += MAX(subtotal.total_ns, subtotal.parts.cpu_ns);
        guide->likely_preempted_ns += rate * subtotal.total_ns;
        if (!combination->samples_kernel)
            guide_for(guides, combination->kernel)->sampled_total_ns += subtotal.parts.cpu_ns;
    }
}

static double share_by_measurement(const struct guide *one, const struct guide *all) {
    return all->recorded.parts.cpu_ns > 0 ? one->recorded.parts.cpu_ns / all->recorded.parts.cpu_ns
                                          : ratio(one->sampled_total_ns, all->sampled_total_ns);
}

static double share_of_preemption(const struct guide *one, const struct guide *all,
                                  double otherwise) {
    if (all->recorded.parts.preempted_ns > 0)
        return one->recorded.parts.preempted_ns / all->recorded.parts.preempted_ns;
    return all->likely_preempted_ns > 0 ? one->likely_preempted_ns / all->likely_preempted_ns
                                        : otherwise;
}

static struct subtotal part_of_row(const struct function *function, const struct guide *one,
                                   const struct guide *all) {
    struct subtotal part = one->recorded;
    if (!kind_is_in_tree(function->kind))
        return part;
    double rough = share_by_measurement(one, all);
    double fine = all->sampled_self_ns > 0 ? one->sampled_self_ns / all->sampled_self_ns : rough;
    part.parts.cpu_ns =
        fine * (function->parts.cpu_ns - function->kernel_ns) + rough * function->kernel_ns;
    part.parts.preempted_ns = function->parts.preempted_ns * share_of_preemption(one, all, rough);
    double untold_ns = MAX(function->self_ns - parts_sum(function->parts), 0);
    part.self_ns =
        parts_sum(part.parts) + untold_ns * ratio(one->recorded.self_ns, all->recorded.self_ns);
    double whole_ns = function_is_timed(function) || function->wall_from_samples
                          ? function->total_ns
                          : function->cpu_ns;
    part.total_ns += MAX(whole_ns - all->recorded.total_ns, 0) *
                     ratio(one->sampled_total_ns, all->sampled_total_ns);
    part.total_ns = MAX(part.total_ns, part.self_ns);
    return part;
}

void combine_threads(struct combination *combination) {
    struct profile *profile = combination->profile;
    struct guides all = {.of_row = mem_zeroed(profile->functions.count, sizeof(struct guide))};
    struct guides one = {.of_row = mem_zeroed(profile->functions.count, sizeof(struct guide))};
    ARRAY_EACH (thread, profile->threads)
        add_thread(combination, &all, thread);
    ARRAY_EACH (thread, profile->threads) {
        add_thread(combination, &one, thread);
        buffer_clear(&thread->subtotals);
        ARRAY_EACH (row, one.rows) {
            struct subtotal part =
                part_of_row(&profile->functions.items[*row], &one.of_row[*row], &all.of_row[*row]);
            part.function = *row;
            thread_add_subtotal(thread, &part);
            one.of_row[*row] = (struct guide){0};
        }
        one.rows.count = 0;
    }
    mem_free(all.of_row);
    mem_free(all.rows.items);
    mem_free(one.of_row);
    mem_free(one.rows.items);
}
