/* Marks for phprof: regions, timers, spans, phases and counters, in the same reports as functions.
 *
 * For C99 and C++11, with gcc or clang. No link flag is needed: the marks record when libphprof.so
 * is preloaded or linked, and otherwise cost one predictable branch. -DPHPROF_DISABLE removes that
 * too. A name is any string, and is copied when first seen. */
#ifndef PHPROF_H
#define PHPROF_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PHPROF_INLINE_ static inline __attribute__((always_inline, no_instrument_function))

#ifdef __cplusplus
extern "C" {
#endif

/* Regions nest, with each other and with timed functions. Each thread has its own. */
PHPROF_INLINE_ void phprof_begin(const char *name);
PHPROF_INLINE_ void phprof_end(void);
/* Ends the innermost region, if there is one, and begins another at the same instant. */
PHPROF_INLINE_ void phprof_next(const char *name);
/* Gives the innermost open region a value, for `phprof report --view values`. The last one counts.
 */
PHPROF_INLINE_ void phprof_label(const char *text);
/* A region to the end of the block. It also ends the regions that were left open inside it. */
#define PHPROF_SCOPE(name)                                                                         \
    size_t PHPROF_JOIN_(phprof_scope_, __COUNTER__)                                                \
        __attribute__((cleanup(phprof_end_scope_), unused)) = phprof_begin_scope_(name)

/* Timers may overlap. Each thread starts and stops its own, and reports add them up by name. */
PHPROF_INLINE_ void phprof_start(const char *name);
PHPROF_INLINE_ void phprof_stop(const char *name);

/* A span is work that may end on another thread. Any number can be open under one name.
 * Copy a phprof_span freely, and end it once. One that is all zeros records nothing. */
typedef struct phprof_span {
    uint64_t opaque_[4];
} phprof_span;
PHPROF_INLINE_ phprof_span phprof_span_begin(const char *name);
PHPROF_INLINE_ void phprof_span_end(phprof_span span);

/* Adds to a counter. Reports give its sum over all threads, and its rate. */
PHPROF_INLINE_ void phprof_count(const char *name, int64_t amount);

/* Ends the process's phase, and begins another unless `name` is NULL. */
PHPROF_INLINE_ void phprof_phase(const char *name);

/* For all threads. In a pause nothing is counted, and the clock stands still. */
PHPROF_INLINE_ void phprof_pause(void);
PHPROF_INLINE_ void phprof_resume(void);
PHPROF_INLINE_ void phprof_reset(void);
/* Forgets only the calling thread's figures. */
PHPROF_INLINE_ void phprof_reset_thread(void);
/* Whether the marks that begin from now on also read CPU time, as with PHPROF_CPU_TIME. */
PHPROF_INLINE_ void phprof_cpu_time(int on);

/* The fields of `phprof report --format json`. A figure that is null there is 0. */
typedef struct phprof_stats {
    uint64_t calls, timed_calls;
    double total_ns, self_ns, mean_ns, stddev_ns, geomean_ns;
    double min_ns, p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
    double cpu_ns;
    uint64_t rss_kb, pss_kb, peak_rss_kb, peak_growth_kb;
    double cycles_per_ns; /* turns any of the times into cycles */
    double self_cpu_ns, blocked_ns, preempted_ns;
    uint64_t errors;
} phprof_stats;

/* The figures so far, over all threads, of a region, timer, span, phase or timed function.
 * Returns 1, or else 0 with `stats` zeroed if there are none. */
PHPROF_INLINE_ int phprof_get(const char *name, phprof_stats *stats);

/* A format is one of the first three, with `|` and at most one unit, and any of the last two. */
#define PHPROF_TEXT 0x00
#define PHPROF_CSV 0x01
#define PHPROF_JSON 0x02 /* always in nanoseconds */
#define PHPROF_NANOSECONDS 0x10
#define PHPROF_MICROSECONDS 0x20
#define PHPROF_MILLISECONDS 0x30
#define PHPROF_SECONDS 0x40
#define PHPROF_CYCLES 0x50
#define PHPROF_PHASES 0x100    /* only phases, in their order and with their memory */
#define PHPROF_NO_HEADER 0x200 /* CSV without its line of column names */

/* Writes the figures so far, over all threads. Returns 1 if it did, or else 0. */
PHPROF_INLINE_ int phprof_print(FILE *file, int format);
/* The same for what phprof_get would find. As text it is one line. */
PHPROF_INLINE_ int phprof_print_one(FILE *file, const char *name, int format);

/* The start or end of a region. Both carry the region's times: so far, if it is still open. */
typedef struct phprof_event {
    const char *name; /* valid for the life of this process */
    int is_end;
    unsigned depth; /* how many listed regions enclose it */
    double time_ns; /* since phprof_keep_events */
    double total_ns;
    double self_ns; /* without the listed regions inside it */
    double cpu_ns;  /* see phprof_cpu_time */
} phprof_event;

/* Starts a new list of the calling thread's next `regions` regions. 0 drops the list. */
PHPROF_INLINE_ void phprof_keep_events(size_t regions);
/* Copies that list's first events, in order, and returns how many it copied. */
PHPROF_INLINE_ size_t phprof_events(phprof_event *events, size_t capacity);
/* The index of the first start of that name, or `count` if there is none. */
PHPROF_INLINE_ size_t phprof_find_event(const phprof_event *events, size_t count, const char *name);

/* The rest is not for programs to use. */

/* All that the library exports for marks, as phprof_library_1. Entries are only ever appended, and
 * one that the first version lacked may be called only if `size` covers it. The structures above
 * grow in the same way, so their sizes are passed. */
struct phprof_library {
    size_t size;
    void (*begin)(const char *name);
    void (*end)(void);
    void (*next)(const char *name);
    size_t (*begin_scope)(const char *name);
    void (*end_scope)(size_t depth);
    void (*start)(const char *name);
    void (*stop)(const char *name);
    void (*phase)(const char *name);
    void (*pause)(void);
    void (*resume)(void);
    void (*reset)(void);
    void (*reset_thread)(void);
    void (*cpu_time)(int on);
    int (*get)(const char *name, phprof_stats *stats, size_t stats_size);
    int (*print)(FILE *file, int format);
    int (*print_one)(FILE *file, const char *name, int format);
    void (*keep_events)(size_t regions);
    size_t (*events)(phprof_event *events, size_t capacity, size_t event_size);
    void (*span_begin)(const char *name, phprof_span *span);
    void (*span_end)(const phprof_span *span);
    void (*count)(const char *name, int64_t amount);
    void (*label)(const char *text);
};

/* In code that is not position-independent, the compiler takes a weak symbol's address directly,
 * and the linker settles it as 0. Only a load from the GOT is left for the loader to fill. */
#if defined __x86_64__ && defined __LP64__
#define PHPROF_LOAD_(pointer)                                                                      \
    __asm__(".weak phprof_library_1\n\t"                                                           \
            "{movq phprof_library_1@GOTPCREL(%%rip), %0"                                           \
            "|mov %0, QWORD PTR [rip + phprof_library_1@GOTPCREL]}"                                \
            : "=r"(pointer))
#elif defined __aarch64__ && defined __LP64__
#define PHPROF_LOAD_(pointer)                                                                      \
    __asm__(".weak phprof_library_1\n\t"                                                           \
            "adrp %0, :got:phprof_library_1\n\t"                                                   \
            "ldr %0, [%0, :got_lo12:phprof_library_1]"                                             \
            : "=r"(pointer))
#endif

#if defined PHPROF_LOAD_ && !defined PHPROF_DISABLE
/* The empty statement forbids a tail call, which would hide where the mark is. */
#define PHPROF_WITH_LIBRARY_(call)                                                                 \
    do {                                                                                           \
        const struct phprof_library *phprof_;                                                      \
        PHPROF_LOAD_(phprof_);                                                                     \
        if (phprof_) {                                                                             \
            call;                                                                                  \
            __asm__ __volatile__("");                                                              \
        }                                                                                          \
    } while (0)
#else
#define PHPROF_WITH_LIBRARY_(call)                                                                 \
    do {                                                                                           \
        const struct phprof_library *phprof_;                                                      \
        if (0)                                                                                     \
            call;                                                                                  \
    } while (0)
#endif

/* For an entry that the first version lacked. */
#define PHPROF_IF_OFFERED_(entry, arguments)                                                       \
    PHPROF_WITH_LIBRARY_(phprof_->size > offsetof(struct phprof_library, entry)                    \
                             ? phprof_->entry arguments                                            \
                             : (void)0)

#define PHPROF_JOIN_(left, right) PHPROF_PASTE_(left, right)
#define PHPROF_PASTE_(left, right) left##right

PHPROF_INLINE_ void phprof_begin(const char *name) {
    PHPROF_WITH_LIBRARY_(phprof_->begin(name));
}

PHPROF_INLINE_ void phprof_end(void) {
    PHPROF_WITH_LIBRARY_(phprof_->end());
}

PHPROF_INLINE_ void phprof_next(const char *name) {
    PHPROF_WITH_LIBRARY_(phprof_->next(name));
}

PHPROF_INLINE_ void phprof_label(const char *text) {
    PHPROF_IF_OFFERED_(label, (text));
}

PHPROF_INLINE_ size_t phprof_begin_scope_(const char *name) {
    size_t depth = 0;
    PHPROF_WITH_LIBRARY_(depth = phprof_->begin_scope(name));
    return depth;
}

PHPROF_INLINE_ void phprof_end_scope_(const size_t *depth) {
    PHPROF_WITH_LIBRARY_(phprof_->end_scope(*depth));
}

PHPROF_INLINE_ void phprof_start(const char *name) {
    PHPROF_WITH_LIBRARY_(phprof_->start(name));
}

PHPROF_INLINE_ void phprof_stop(const char *name) {
    PHPROF_WITH_LIBRARY_(phprof_->stop(name));
}

PHPROF_INLINE_ phprof_span phprof_span_begin(const char *name) {
    phprof_span span = {{0, 0, 0, 0}};
    PHPROF_IF_OFFERED_(span_begin, (name, &span));
    return span;
}

PHPROF_INLINE_ void phprof_span_end(phprof_span span) {
    PHPROF_IF_OFFERED_(span_end, (&span));
}

PHPROF_INLINE_ void phprof_count(const char *name, int64_t amount) {
    PHPROF_IF_OFFERED_(count, (name, amount));
}

PHPROF_INLINE_ void phprof_phase(const char *name) {
    PHPROF_WITH_LIBRARY_(phprof_->phase(name));
}

PHPROF_INLINE_ void phprof_pause(void) {
    PHPROF_WITH_LIBRARY_(phprof_->pause());
}

PHPROF_INLINE_ void phprof_resume(void) {
    PHPROF_WITH_LIBRARY_(phprof_->resume());
}

PHPROF_INLINE_ void phprof_reset(void) {
    PHPROF_WITH_LIBRARY_(phprof_->reset());
}

PHPROF_INLINE_ void phprof_reset_thread(void) {
    PHPROF_WITH_LIBRARY_(phprof_->reset_thread());
}

PHPROF_INLINE_ void phprof_cpu_time(int on) {
    PHPROF_WITH_LIBRARY_(phprof_->cpu_time(on));
}

PHPROF_INLINE_ int phprof_get(const char *name, phprof_stats *stats) {
    int found = 0;
    if (stats)
        __builtin_memset(stats, 0, sizeof *stats);
    PHPROF_WITH_LIBRARY_(found = phprof_->get(name, stats, sizeof *stats));
    return found;
}

PHPROF_INLINE_ int phprof_print(FILE *file, int format) {
    int printed = 0;
    PHPROF_WITH_LIBRARY_(printed = phprof_->print(file, format));
    return printed;
}

PHPROF_INLINE_ int phprof_print_one(FILE *file, const char *name, int format) {
    int printed = 0;
    PHPROF_WITH_LIBRARY_(printed = phprof_->print_one(file, name, format));
    return printed;
}

PHPROF_INLINE_ void phprof_keep_events(size_t regions) {
    PHPROF_WITH_LIBRARY_(phprof_->keep_events(regions));
}

PHPROF_INLINE_ size_t phprof_events(phprof_event *events, size_t capacity) {
    size_t copied = 0;
    PHPROF_WITH_LIBRARY_(copied = phprof_->events(events, capacity, sizeof *events));
    return copied;
}

PHPROF_INLINE_ size_t phprof_find_event(const phprof_event *events, size_t count,
                                        const char *name) {
    for (size_t at = 0; name && at < count; at++)
        if (!events[at].is_end && !__builtin_strcmp(events[at].name, name))
            return at;
    return count;
}

#ifdef __cplusplus
}
#endif

#endif
