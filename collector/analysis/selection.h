/* Which rows a view shows, and in what order. */
#pragma once

#include "collector/analysis/measure.h"
#include "collector/analysis/portion.h"

/* Rows are sorted by a figure, or by this. */
#define BY_NAME FIGURE_COUNT

/* What --sort calls it; NULL for a figure that is no column of its own. */
const char *sort_name(enum figure sort);

struct selection {
    const bool *chosen; /* for each function; NULL for all */
    enum figure sort;
    size_t top; /* 0 for all */
};

struct row {
    uint32_t id; /* the view's own */
    uint32_t function;
    double key;
};

struct rows {
    ARRAY(struct row) list;
};

static inline bool is_chosen(const struct selection *selection, uint32_t function) {
    return !selection->chosen || selection->chosen[function];
}

/* How many of `count` rows --top leaves. */
static inline size_t top_count(const struct selection *selection, size_t count) {
    return selection->top && selection->top < count ? selection->top : count;
}

/* A function's key for sort_rows, and a portion's. */
static inline double function_key(const struct function *function, enum figure sort) {
    return sort == BY_NAME ? 0 : function_figure(function, sort);
}
static inline double portion_key(const struct profile *profile, const struct portion *portion,
                                 enum figure sort) {
    return sort == BY_NAME ? 0 : portion_figure(profile, portion, sort);
}

/* Compares for sorting, with NaN last. */
int larger_first(double one, double other);
/* Largest key first, or by name. */
void sort_rows(struct row *rows, size_t count, struct profile *profile, enum figure sort);
/* All chosen functions, sorted, whatever `top` is. The caller frees the list's items. */
struct rows select_functions(struct profile *profile, const struct selection *selection);
