/* What shares are of: running time where a profile knows it, and else the time of its clock. */
#pragma once

#include "collector/profile/figures.h"

struct measure {
    bool is_running;
    enum figure self, total; /* a row's time without its callees, and with them */
    double whole_ns;         /* a share of 100% */
};

struct measure measure_of(const struct profile *profile);
struct measure wall_measure_of(const struct profile *profile);

/* Views sort by this unless told otherwise. measure_sort turns it into the measure's figure. */
#define BY_SHARE FIGURE_CPU_PERCENT

static inline enum figure measure_sort(const struct measure *measure, enum figure sort) {
    return sort == BY_SHARE ? measure->self : sort;
}

/* A part of the run's CPU time. NaN where that is not the measure. */
double measure_cpu_share(const struct measure *measure, double cpu_ns);

/* profile_cpu_ns, but NaN where running is not told from waiting. A sandbox that prevents that has
 * also kept the CPU clock from being read, so the figure would be only that of the start. */
double run_cpu_ns(const struct profile *profile);
/* Each process's part of run_cpu_ns, which leaves phprof's own time out; NaN where it is
 * unknown. The caller frees the result. */
double *processes_cpu_ns(const struct profile *profile);
/* Over all processes; NaN where their CPU time is unknown. */
double profile_preempted_ns(const struct profile *profile);
