/* What the tracer's files share. */
#pragma once

#include "collector/tables/clock.h"
#include "tools/phprof/sampler/maps.h"
#include "tools/phprof/tracer/cpu.h"
#include "tools/phprof/tracer/modules.h"
#include "tools/phprof/tracer/tracer.h"

struct tracer {
    pid_t pid;
    pid_t living; /* a thread through which /proc shows the process: the first may have ended */
    int memory;   /* /proc's file, which stays with one image of one process */
    enum trouble trouble;
    struct buffer cause;
    uint64_t deadline; /* of the present call */
    struct maps maps;
    struct modules modules;
    uint64_t stub;               /* the address of the stub's code, or 0 */
    ARRAY(struct tracee) seized; /* within tracer_while_stopped */
    int64_t minded_word, minded_flag;
    struct map rehearsed; /* the threads whose stacks have been read before */
};

static inline uint64_t now_ns(void) {
    return system_ns(CLOCK_MONOTONIC);
}

static inline uint64_t stub_address(const struct tracer *tracer, const char *label) {
    return tracer->stub + (uint64_t)(label - stub_start);
}

static inline bool stub_holds(const struct tracer *tracer, uint64_t address) {
    return tracer->stub && address - tracer->stub < (uint64_t)(stub_end - stub_start);
}

/* These fail without saying why. */
bool memory_read(const struct tracer *tracer, uint64_t address, void *bytes, size_t size);
bool memory_write(const struct tracer *tracer, uint64_t address, const void *bytes, size_t size);
/* Replaces `bytes` with as much as can be read. */
void memory_read_some(const struct tracer *tracer, uint64_t address, size_t size,
                      struct buffer *bytes);

bool tracer_look(struct tracer *tracer); /* reads the mappings and modules anew */

/* Runs a job on a thread whose end detaches from all that it has seized. */
bool tracer_run(struct tracer *tracer, bool (*job)(struct tracer *, void *), void *context);

/* Sleeps until a thread stops, or else a little, and more the longer the wait has lasted. False
 * once `deadline` has passed. */
bool keep_waiting(uint64_t since, uint64_t deadline);
