/* Measures what timing a call costs. */
#include "shim/hooks/hooks.h"
#include "shim/modules/registry.h"
#include "shim/record/calibration.h"
#include "shim/runtime/guard.h"

#include <sys/param.h>

enum { ROUNDS = 6, CALLS = 32 };

static void name_probe(void *address) {
    hook_set_function((uintptr_t)address,
                      function_for(module_at((uintptr_t)address), 0, "probe", KIND_HOOK));
}

static void publish(void *least_cost) {
    calibration_set_probe(*(uint64_t *)least_cost, CALLS);
    calibration_publish(wiped.tables);
}

void hooks_measure_probe(void) {
    void *probe = (void *)name_probe;
    guarded(name_probe, probe);
    uint64_t least_cost = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_read();
        for (int call = 0; call < CALLS; call++) {
            hook_enter(probe, probe);
            hook_exit(probe, probe);
        }
        uint64_t cost = clock_read() - start;
        const struct lane *lane = self.turns[0].lane;
        if (!lane || !lane->tallies)
            return;
        least_cost = MIN(cost, least_cost);
    }
    guarded(publish, &least_cost);
    struct turn *turn = turn_take((uintptr_t)__builtin_dwarf_cfa());
    if (turn) {
        lane_clear(turn->lane, 0);
        turn_release(turn);
    }
}
