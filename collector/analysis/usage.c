#include "collector/analysis/usage.h"

#include <math.h>
#include <sys/param.h>

/* A part of the calls has that part of the variance. */
double part_error_ns(const struct function *function, double total_ns) {
    return function->estimated
               ? function_error_ns(function) * __builtin_sqrt(MIN(total_ns / function->total_ns, 1))
               : NAN;
}

static void add_portion(struct portion *sum, const struct portion *portion, bool with_callees) {
    add_if_known(&sum->calls, portion->calls);
    add_if_known(&sum->total_ns, with_callees ? portion->total_ns : portion->self_ns);
    add_if_known(&sum->self_cpu_ns, portion->self_cpu_ns);
    add_if_known(&sum->blocked_ns, portion->blocked_ns);
    add_if_known(&sum->preempted_ns, portion->preempted_ns);
}

struct usage usage_of(const struct profile *profile, const struct measure *measure,
                      const bool *chosen, const struct subtotal_sums *sums) {
    struct usage usage = {.sum = portion_unknown(NONE), .busiest = NONE};
    double most_ns = -1, squared_errors = 0;
    bool any = false;
    ARRAY_EACH (subtotal, sums->subtotals) {
        if (chosen && !chosen[subtotal->function])
            continue;
        const struct function *function = &profile->functions.items[subtotal->function];
        struct portion portion = portion_of(profile, subtotal);
        add_portion(&usage.sum, &portion, chosen);
        any = true;
        usage.estimated |= function->estimated;
        double error_ns = function->estimated ? part_error_ns(function, subtotal->total_ns) : 0;
        squared_errors += error_ns * error_ns;
        double self_ns = portion_figure(profile, &portion, measure->self);
        if (self_ns > most_ns) {
            most_ns = self_ns;
            usage.busiest = subtotal->function;
        }
    }
    if (!any)
        usage.sum.calls = usage.sum.total_ns = 0;
    usage.error_ns = usage.estimated ? __builtin_sqrt(squared_errors) : NAN;
    return usage;
}
