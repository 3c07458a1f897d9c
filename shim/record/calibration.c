#include "shim/record/calibration.h"

#include "collector/tables/clock.h"
#include "cpu.h"
#include "shim/modules/module.h"
#include "shim/record/clocks.h"

#include <sys/param.h>

struct reading {
    uint64_t cycles, ns;
};

static struct reading first;
static double cycles_per_ns, probe_ticks;
static bool counter_is_trusted;

/* Keeps the quickest of a few tries, in case one is interrupted. */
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

bool calibration_choose_clock(enum clock wanted) {
    counter_is_trusted = cpu_counter_is_trusted();
    clocks.kind = clock_is_counter(wanted) && !counter_is_trusted ? CLOCK_WALL : wanted;
    for (const struct loaded_module *module = loaded_modules; module; module = module->next) {
        const Elf64_Sym *symbol =
            module->is_vdso ? dynamic_find(&module->dynamic, VDSO_CLOCK_GETTIME, NULL) : NULL;
        if (symbol)
            clocks.vdso_gettime =
                (int (*)(int, struct timespec *))(module->bias + symbol->st_value);
    }
    return clocks.kind == wanted;
}

static bool agree(double rate, double other) {
    return rate > other * 0.99 && rate < other * 1.01;
}

static void measure_rate(void) {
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
    measure_rate();
    tables->clock = clocks.kind;
    tables->cycles_per_ns = cycles_per_ns;
    tables->ticks_per_ns = clock_is_counter(clocks.kind) && cycles_per_ns > 0 ? cycles_per_ns : 1;
    tables->probe_ticks = probe_ticks;
    clocks.ticks_per_ms = (uint64_t)(tables->ticks_per_ns * 1e6);
}

void calibration_set_probe(uint64_t cost, unsigned calls) {
    probe_ticks = (double)cost / calls;
    clocks.probe_ticks = cost / calls + 1;
}
