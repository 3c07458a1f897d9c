/* The perf events that follow some threads and all that they start, and the records that they give,
 * in order of time. Times are on CLOCK_REALTIME, which no time namespace shifts. */
#pragma once

#include "lib/base/map.h"
#include "lib/base/memory.h"
#include "sampled_cpu.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* A new period does not reach inherited events, but enabling and disabling do. So each rate has
 * events of its own. The first is used until events_grow. The last takes no samples, and reports
 * tasks and mappings. */
enum rate { RATE_FIRST, RATE_FAST, RATE_MEDIUM, RATE_SLOW, RATE_NONE };

struct events {
    bool samples_kernel;
    /* Some ring was. A ring tells of a loss only with its next record, which may never come. */
    bool was_full;
    enum rate rate;
    uint32_t stack_bytes;
    int poller; /* is readable once a ring begins to fill */
    size_t cpus;
    ARRAY(struct ring) rings; /* one for each CPU, then any larger one for each */
    ARRAY(struct event_on_thread) all;
    uint32_t followings;
    struct map by_id;  /* places in `all`, plus one */
    struct ring *held; /* the one that has the last record */
    uint64_t *unwrapped;
};

struct sample {
    bool in_kernel, has_registers;
    uint64_t weight_ns;
    uint64_t registers[REGISTER_COUNT]; /* in user space */
    const char *stack;                  /* from the stack pointer up */
    size_t stack_size;
};

struct mapped_code {
    uint64_t start, end, offset, inode;
    const char *path;
};

struct record {
    uint32_t type; /* PERF_RECORD_* */
    pid_t pid, tid;
    uint64_t time;
    uint32_t following; /* that it came from; 0 if that was dropped */
    union {
        struct sample sample;
        struct mapped_code code;
        struct {
            pid_t pid, tid;
        } child;
        struct {
            const char *text;
            bool by_exec;
        } name;
        uint64_t lost;
    };
};

/* The first event takes some 15 ms to open, unless the system has had one in the last second. A
 * seccomp filter may make it fatal. These two fail with errno set. ENOBUFS means that no memory
 * could be locked for the rings. */
bool events_begin(struct events *events);
/* Returns the number of this following, counted from 1. Later threads and children inherit it.
 * Before events_grow, it begins at the thread's next exec. */
uint32_t events_follow(struct events *events, pid_t tid);
/* Large rings take milliseconds to make, for which no program should wait. So they come here. */
void events_grow(struct events *events, enum rate rate);
void events_drop(struct events *events, uint32_t following);
void events_close(struct events *events); /* the records that are there can still be read */

/* With `for_good` the faster events are closed, which makes forks cheaper. */
void events_set_rate(struct events *events, enum rate rate, bool for_good);
/* How full the fullest ring is, from 0 to 1. */
double events_backlog(const struct events *events);
/* The next record up to that time. What it points to lasts until the next call. */
bool events_next(struct events *events, uint64_t until, struct record *record);
