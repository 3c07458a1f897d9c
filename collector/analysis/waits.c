#include "collector/analysis/waits.h"

#include <sys/param.h>

#define LEAST_NS 1e6
#define LEAST_OF_WALL_TIME 0.01

struct rows select_waits(struct profile *profile, const bool *chosen) {
    double least_ns = MAX(LEAST_NS, LEAST_OF_WALL_TIME * profile_wall_ns(profile));
    struct rows waits = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        double blocked_ns = function_figure(&profile->functions.items[i], FIGURE_BLOCKED);
        if (blocked_ns >= least_ns && (!chosen || chosen[i]))
            ARRAY_PUSH(waits.list, (struct row){i, i, blocked_ns});
    }
    sort_rows(waits.list.items, waits.list.count, profile, FIGURE_BLOCKED);
    return waits;
}
