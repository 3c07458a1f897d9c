/* The one table of a function's figures. Merging, the profile file, sorting, every view and
 * phprof_get read it, so a new figure is a row of figures.def. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/text/table.h"

enum figure {
#define FIGURE(name, ...) FIGURE_##name,
#include "collector/profile/figures.def"
#undef FIGURE
    FIGURE_COUNT
};

enum merging { MERGE_DERIVED, MERGE_SUM, MERGE_MAX };
enum page_place { PAGE_DETAILS_ONLY, PAGE_IF_WIDE, PAGE_UNLESS_NARROW, PAGE_ALWAYS };
enum { ALWAYS = -1, FIGURES_IN_DIFF = 10 };

struct figure_row {
    const char *key;     /* in CSV, JSON and --sort; or NULL */
    const char *heading; /* in text and on the page; or NULL */
    const char *meaning;
    enum column_type unit;
    unsigned kinds; /* that have it, a bit for each */

    /* Its value comes from `get` if there is one, else from its field, else it is a percentile. */
    double (*get)(const struct function *);
    size_t field;        /* in struct function: a double for a time, else a uint64_t */
    const char *section; /* of the profile file; NULL if the list of functions holds it */
    double percentile;
    enum merging merging; /* a figure that is not derived has a field */
    bool exact;           /* even where times are estimated */

    /* Where it is shown. */
    bool optional;  /* as in struct column */
    unsigned spare; /* the same */
    int in_top;     /* its `spare` there, or ALWAYS; 0 leaves it out */
    int in_diff;    /* its place there, from 1 to FIGURES_IN_DIFF; 0 leaves it out */
    enum page_place in_page;
    const char *metric; /* its gauge in OpenMetrics, or NULL */
    size_t stat_end;    /* where its member of phprof_stats ends, or 0 */
};

extern const struct figure_row figures[FIGURE_COUNT];

#define EACH_FIGURE(figure) for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)

/* In nanoseconds, calls or KiB. NaN where it is not known, as with no timed call. */
double function_figure(const struct function *function, enum figure figure);
/* The same, but also NaN where the function's kind has no such figure. */
double function_own_figure(const struct function *function, enum figure figure);

static inline bool function_has_wall_time(const struct function *function) {
    return function_is_timed(function) || function->wall_from_samples;
}

/* A sum that starts as NaN stays so until it gets a known figure. */
static inline void add_if_known(double *sum, double figure) {
    if (!__builtin_isnan(figure))
        *sum = __builtin_isnan(*sum) ? figure : *sum + figure;
}

/* In text, a column of zeros would only take room. */
static inline double errors_shown(double errors, const struct style *style) {
    return errors > 0 || style->format != FORMAT_TEXT ? errors : __builtin_nan("");
}

bool kind_has_figure(enum kind kind, enum figure figure);
bool figure_is_estimated(const struct function *function, enum figure figure);
struct column figure_column(enum figure figure);
struct cell figure_cell(const struct function *function, enum figure figure);

/* The field of a figure that is not derived. */
static inline void *figure_field(const struct function *function, enum figure figure) {
    return (char *)function + figures[figure].field;
}

void function_clear_figures(struct function *function);
void function_add_figures(struct function *into, const struct function *from);
/* What was added between two snapshots. A figure that merges by its maximum keeps the later one. */
void function_subtract_figures(struct function *change, const struct function *now,
                               const struct function *then);
