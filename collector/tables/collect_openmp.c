/* Tells a thread's work in OpenMP's regions from its time at barriers. All of that is blocked time,
 * also where the thread was spinning. */
#include "collector/profile/openmp.h"
#include "collector/tables/lane_sums.h"

#include <sys/param.h>

#define WAITING (NONE - 1)

/* For each of the lane's subtotals: itself if it is outlined, else WAITING or NONE. NULL where all
 * are NONE. */
static uint32_t *owners_of_subtotals(const struct lane_sums *sums) {
    uint32_t *owners = mem_zeroed(sums->subtotals.count, sizeof *owners);
    bool any = false;
    for (uint32_t i = 0; i < sums->subtotals.count; i++) {
        const struct function *function =
            &sums->view->profile->functions.items[sums->subtotals.items[i].function];
        owners[i] = function->outlined ? i : openmp_waits_in(function->symbol) ? WAITING : NONE;
        any |= owners[i] != NONE;
    }
    if (!any)
        mem_free(owners);
    return any ? owners : NULL;
}

static void turn_into_wait(struct lane_sums *sums, struct edge_sums *context) {
    struct process *process = sums->view->profile->processes.items;
    struct waits *waits = &waits_of(sums, context)->own;
    double spin_ns = (context->self_ticks - (double)waits_sum(*waits)) * sums->view->ns_per_tick;
    spin_ns = MIN(MAX(spin_ns, 0), MAX(process->cpu_ns - 1, 0)); /* a CPU time of 0 is unknown */
    process->cpu_ns -= spin_ns;
    process->spin_ns += spin_ns;
    *waits = (struct waits){.blocked = whole_ns(context->self_ticks)};
}

static void keep_work(struct lane_sums *sums, const uint32_t *owners, const double *ticks) {
    struct thread *thread = &sums->view->profile->threads.items[sums->thread];
    for (uint32_t i = 0; i < sums->subtotals.count; i++) {
        if (owners[i] != i)
            continue;
        thread->team_number = sums->lane->team_number & INT32_MAX;
        ARRAY_PUSH(thread->team_work,
                   (struct team_work){sums->subtotals.items[i].function,
                                      MAX(ticks[i], 0) * sums->view->ns_per_tick});
    }
}

void add_openmp(struct lane_sums *sums) {
    uint32_t *of_subtotal = owners_of_subtotals(sums);
    if (!of_subtotal)
        return;
    uint32_t *owners = mem_zeroed(sums->edges.count, sizeof *owners);
    double *work = mem_zeroed(sums->subtotals.count, sizeof *work);
    for (size_t i = 0; i < sums->edges.count; i++) {
        struct edge_sums *context = &sums->edges.items[i];
        owners[i] = context->subtotal == NONE ? NONE : of_subtotal[context->subtotal];
        if (owners[i] == NONE && context->parent != NONE)
            owners[i] = owners[context->parent];
        if (owners[i] < WAITING)
            work[owners[i]] +=
                context->self_ticks - (double)sums->waits.items[context->waits].own.preempted;
        else if (owners[i] == WAITING && context->self_ticks > 0 &&
                 sums->view->header->clock != CLOCK_CPU)
            turn_into_wait(sums, context);
    }
    keep_work(sums, of_subtotal, work);
    mem_free(work);
    mem_free(owners);
    mem_free(of_subtotal);
}

/* What the library measured of a single call's waits lacks the spinning. */
void add_spin_of_call(const struct profile *profile, uint32_t function, struct slow_call *call) {
    double barriers_ns = 0, own_ns = call->duration_ns;
    ARRAY_EACH (callee, call->inside) {
        own_ns -= callee->self_ns;
        if (openmp_waits_in(profile->functions.items[callee->function].symbol))
            barriers_ns += callee->self_ns;
    }
    if (call->has_inside && call->missing_ns <= 0 &&
        openmp_waits_in(profile->functions.items[function].symbol))
        barriers_ns += own_ns;
    if (!call->has_waits || barriers_ns <= call->blocked_ns || profile->clock == CLOCK_CPU)
        return;
    call->blocked_ns = MIN(barriers_ns, call->duration_ns);
    call->preempted_ns = MIN(call->preempted_ns, call->duration_ns - call->blocked_ns);
}
