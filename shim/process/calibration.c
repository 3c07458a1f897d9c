#include "shim/process/calibration.h"

#include "collector/tables/clock.h"
#include "cpu.h"
#include "shim/record/general_path.h"
#include "shim/record/guard.h"
#include "shim/registry.h"
#include "shim/run/run.h"

#include <sys/param.h>

struct reading {
    uint64_t cycles, ns;
};

static struct reading first;
static double cycles_per_ns, probe_ticks;
static bool counter_is_trusted;

/* The tightest of a few tries, in case one is interrupted. */
static struct reading read_both_clocks(void) {
    struct reading best = {0};
    for (uint64_t tightest = UINT64_MAX, tries = 0; tries < 4; tries++) {
        uint64_t before = counter_fenced(), ns = system_ns(CLOCK_MONOTONIC),
                 width = counter_fenced() - before;
        if (width < tightest) {
            tightest = width;
            best = (struct reading){before + width / 2, ns};
        }
    }
    return best;
}

void calibration_begin(void) {
    first = read_both_clocks();
}

void calibration_choose_clock(void) {
    counter_is_trusted = cpu_counter_is_trusted();
    recorder.clock = settings.clock_chosen ? settings.clock : CLOCK_TSC;
    if (clock_is_counter(recorder.clock) && !counter_is_trusted) {
        if (settings.clock_chosen)
            run_warn("PHPROF_CLOCK: the kernel does not trust this machine's TSC; using monotonic");
        recorder.clock = CLOCK_WALL;
    }
    for (const struct loaded_module *module = loaded_modules; module; module = module->next) {
        const Elf64_Sym *symbol =
            module->is_vdso ? dynamic_find(&module->dynamic, VDSO_CLOCK_GETTIME, NULL) : NULL;
        if (symbol)
            recorder.vdso_gettime =
                (int (*)(int, struct timespec *))(module->bias + symbol->st_value);
    }
}

static bool agree(double rate, double other) {
    return rate > other * 0.99 && rate < other * 1.01;
}

void calibration_measure_rate(void) {
    struct reading now = read_both_clocks();
    if (!counter_is_trusted || now.ns <= first.ns)
        return;
    double rate = (double)(now.cycles - first.cycles) / (double)(now.ns - first.ns);
    /* A slow counter is hard to measure in a short time, but firmware can be wrong about it. */
    double stated = (double)counter_stated_rate() / 1e9;
    rate = agree(rate, stated) ? stated : rate;
    /* A longer measurement is better, unless the machine slept: the two clocks then part. */
    if (cycles_per_ns == 0 || agree(rate, cycles_per_ns))
        cycles_per_ns = rate;
}

void calibration_publish(struct tables_header *tables) {
    tables->clock = recorder.clock;
    tables->cycles_per_ns = cycles_per_ns;
    tables->ticks_per_ns =
        clock_is_counter(recorder.clock) && cycles_per_ns > 0 ? cycles_per_ns : 1;
    tables->probe_ticks = probe_ticks;
    recorder.ticks_per_us = (uint64_t)(tables->ticks_per_ns * 1000);
}

static void name_probe(void *address) {
    function_set_hooked((uintptr_t)address,
                        function_for(module_at((uintptr_t)address), 0, "probe", KIND_HOOK));
}

static void publish(void *unused) {
    (void)unused;
    calibration_publish(wiped.tables);
}

void calibration_measure_probe(void) {
    enum { ROUNDS = 6, CALLS = 32 };
    void *probe = (void *)name_probe;
    guarded(name_probe, probe);
    uint64_t least_cost = UINT64_MAX, least_reported = UINT64_MAX, reported = 0;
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
        uint64_t sum = edge_at(lane, lane->state->last_edge)->ticks;
        least_cost = MIN(cost, least_cost);
        least_reported = MIN(sum - reported, least_reported);
        reported = sum;
    }
    probe_ticks = (double)least_cost / CALLS;
    recorder.empty_ticks = least_reported / CALLS;
    guarded(publish, NULL);
    struct turn *turn = turn_take((uintptr_t)__builtin_dwarf_cfa());
    if (turn) {
        lane_clear(turn->lane, 0);
        turn_release(turn);
    }
}
