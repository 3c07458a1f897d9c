/* Which rows a view shows, and in what order. */
#pragma once

#include "collector/profile/profile.h"

enum sort {
    SORT_SELF,
    SORT_TOTAL,
    SORT_CALLS,
    SORT_MEAN,
    SORT_STDDEV,
    SORT_GEOMEAN,
    SORT_MIN,
    SORT_P50,
    SORT_P90,
    SORT_P99,
    SORT_P999,
    SORT_MAX,
    SORT_NAME,
    SORT_COUNT
};

extern const char *const sort_names[SORT_COUNT];

/* Which rows to show. Zeroed, it is all of them, by self time. */
struct selection {
    const bool *chosen; /* for each function; NULL for all */
    enum sort sort;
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

/* In nanoseconds, or calls. NaN where the function has no such figure. */
double function_figure(const struct function *function, enum sort figure);
/* The share's own figure where it has one, else its function's. */
double share_figure(const struct profile *profile, const struct share *share, enum sort figure);

/* Largest key first, or by name. */
void sort_rows(struct row *rows, size_t count, struct profile *profile, enum sort sort);
/* All chosen functions, sorted, whatever `top` is. The caller frees the list's items. */
struct rows select_functions(struct profile *profile, const struct selection *selection);
