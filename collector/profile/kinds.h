/* The enumerations that settings, tables and profiles share. Their values are stored in files. */
#pragma once

#include <stdbool.h>

enum kind {
    KIND_HOOK,
    KIND_SYMBOL,
    KIND_PATCH,
    KIND_REGION,
    KIND_TIMER,
    KIND_PHASE,
    KIND_SAMPLED, /* only the sampler saw it */
    KIND_SPAN,
    KIND_COUNTER, /* only in tables: a profile has records of its own for counters */
    KIND_COUNT
};
enum clock { CLOCK_TSC, CLOCK_TSC_UNORDERED, CLOCK_WALL, CLOCK_CPU, CLOCK_COUNT };

extern const char *const kind_names[KIND_COUNT];
extern const char *const clock_names[CLOCK_COUNT];

static inline bool clock_is_counter(enum clock clock) {
    return clock == CLOCK_TSC || clock == CLOCK_TSC_UNORDERED;
}

/* The program gave it its name, through phprof.h. The other kinds are code. */
static inline bool kind_is_mark(enum kind kind) {
    return kind == KIND_REGION || kind == KIND_TIMER || kind == KIND_PHASE || kind == KIND_SPAN ||
           kind == KIND_COUNTER;
}

/* Its calls nest, and so it has callers and a self time. */
static inline bool kind_is_in_tree(enum kind kind) {
    return kind != KIND_TIMER && kind != KIND_PHASE && kind != KIND_SPAN && kind != KIND_COUNTER;
}

/* Rows can merge only within a family. The sources of calls are one family, and each other kind
 * is another. */
static inline enum kind kind_family(enum kind kind) {
    return kind_is_mark(kind) || kind == KIND_SAMPLED ? kind : KIND_HOOK;
}
