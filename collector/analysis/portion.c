#include "collector/analysis/portion.h"

#include <math.h>

struct portion portion_unknown(uint32_t function) {
    return (struct portion){function, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}

struct portion portion_of(const struct profile *profile, const struct subtotal *subtotal) {
    const struct function *function = &profile->functions.items[subtotal->function];
    struct portion portion = portion_unknown(subtotal->function);
    if (function->kind != KIND_SAMPLED)
        portion.calls = (double)subtotal->calls;
    if (function_is_timed(function) && subtotal->calls)
        portion.mean_ns = subtotal->total_ns / portion.calls;
    if (function->cpu_from_samples)
        portion.self_cpu_ns = subtotal->parts.cpu_ns;
    if (!function_has_wall_time(function))
        return portion;
    portion.total_ns = subtotal->total_ns;
    portion.self_ns = subtotal->self_ns;
    if (kind_is_in_tree(function->kind) && parts_are_known(subtotal->parts, subtotal->self_ns)) {
        portion.self_cpu_ns = subtotal->parts.cpu_ns;
        portion.blocked_ns = subtotal->parts.blocked_ns;
        portion.preempted_ns = subtotal->parts.preempted_ns;
    }
    return portion;
}

double portion_figure(const struct profile *profile, const struct portion *portion,
                      enum figure figure) {
    switch (figure) {
    case FIGURE_CALLS:
        return portion->calls;
    case FIGURE_TOTAL:
        return portion->total_ns;
    case FIGURE_SELF:
        return portion->self_ns;
    case FIGURE_MEAN:
        return portion->mean_ns;
    case FIGURE_CPU:
        return portion->cpu_ns;
    case FIGURE_SELF_CPU:
        return portion->self_cpu_ns;
    case FIGURE_BLOCKED:
        return portion->blocked_ns;
    case FIGURE_PREEMPTED:
        return portion->preempted_ns;
    default:
        return function_figure(&profile->functions.items[portion->function], figure);
    }
}
