/* Measures what timing a call costs. */
#include "shim/hooks/hooks.h"
#include "shim/modules/registry.h"
#include "shim/record/calibration.h"
#include "shim/runtime/guard.h"

#include <sys/param.h>

enum { ROUNDS = 6, CALLS = 32 };

struct round {
    uint64_t cost, reported;
};

static void name_probe(void *address) {
    hook_set_function((uintptr_t)address,
                      function_for(module_at((uintptr_t)address), 0, "probe", KIND_HOOK));
}

static void publish(void *argument) {
    const struct round *best = argument;
    calibration_set_probe(best->cost, best->reported, CALLS);
    calibration_publish(wiped.tables);
}

/* The lane has only its root, and then the probe's edge. */
static uint64_t reported_so_far(const struct lane *lane) {
    return edge_at(lane, edge_at(lane, lane->edges)->next)->ticks;
}

void hooks_measure_probe(void) {
    void *probe = (void *)name_probe;
    guarded(name_probe, probe);
    struct round best = {UINT64_MAX, UINT64_MAX};
    for (uint64_t round = 0, reported = 0; round < ROUNDS; round++) {
        uint64_t start = clock_read();
        for (int call = 0; call < CALLS; call++) {
            hook_enter(probe, probe);
            hook_exit(probe, probe);
        }
        uint64_t cost = clock_read() - start;
        const struct lane *lane = self.turns[0].lane;
        if (!lane || !lane->tallies)
            return;
        best.cost = MIN(cost, best.cost);
        best.reported = MIN(reported_so_far(lane) - reported, best.reported);
        reported = reported_so_far(lane);
    }
    guarded(publish, &best);
    struct turn *turn = turn_take((uintptr_t)__builtin_dwarf_cfa());
    if (turn) {
        lane_clear(turn->lane, 0);
        turn_release(turn);
    }
}
