/* Each module's part of the time. */
#pragma once

#include "collector/analysis/selection.h"

/* Sums of the functions' figures, each NaN unless some function has it. */
struct module_sums {
    const char *name, *path;     /* code that has no module, and marks, have no path */
    uint32_t functions, busiest; /* NONE for the time outside all functions */
    double calls, self_ns, self_cpu_ns, kernel_ns, blocked_ns, preempted_ns;
};

struct modules {
    ARRAY(struct module_sums) list;
};

/* Of the chosen functions in the call tree, sorted. The caller frees the list's items. */
struct modules modules_of(const struct profile *profile, const struct measure *measure,
                          const struct selection *selection);
