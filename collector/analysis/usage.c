#include "collector/analysis/usage.h"

#include <math.h>
#include <sys/param.h>

/* A part of the calls has that part of the variance. */
double subtotal_error_ns(const struct function *function, const struct subtotal *subtotal) {
    return function_error_ns(function) *
           __builtin_sqrt(MIN(subtotal->total_ns / function->total_ns, 1));
}

struct usage usage_of(const struct profile *profile, const bool *chosen,
                      const struct subtotal_sums *sums) {
    struct usage usage = {.busiest = NONE};
    double most_ns = -1, squared_errors = 0;
    ARRAY_EACH (subtotal, sums->subtotals) {
        if (chosen && !chosen[subtotal->function])
            continue;
        usage.calls += (double)subtotal->calls;
        usage.time_ns += chosen ? subtotal->total_ns : subtotal->self_ns;
        const struct function *function = &profile->functions.items[subtotal->function];
        usage.estimated |= function->estimated;
        double error_ns = function->estimated ? subtotal_error_ns(function, subtotal) : 0;
        squared_errors += error_ns * error_ns;
        if (subtotal->self_ns > most_ns) {
            most_ns = subtotal->self_ns;
            usage.busiest = subtotal->function;
        }
    }
    usage.error_ns = usage.estimated ? __builtin_sqrt(squared_errors) : NAN;
    return usage;
}
