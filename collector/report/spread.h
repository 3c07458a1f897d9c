/* How evenly one function's time is spread over the ranks of a job, or the threads of a team. */
#pragma once

#include "collector/analysis/selection.h"
#include "lib/text/table.h"

/* Empty when zeroed. */
struct spread {
    double min_ns, mean_ns, max_ns;
    int32_t fastest, slowest; /* the numbers of the members with the least and the most */
    size_t members;
};

void spread_add(struct spread *spread, int32_t member, double ns);

/* Fills the cells of its minimum, mean, maximum and slowest member, with NaN if it is empty. */
enum { SPREAD_CELLS = 4 };
void spread_cells(const struct spread *spread, struct cell *cells);

/* Appends the sentence on the slowest member as a paragraph, and frees it. */
void spread_add_verdict(struct buffer *out, const struct style *style, struct buffer *verdict);

/* Appends a table of those of the first `count` of `rows` that have members. `spreads` has one for
 * each function, and `titles` are of the first three columns. */
void spread_table(struct buffer *out, const struct spread *spreads, const char *const *titles,
                  struct profile *profile, const struct style *style, const struct row *rows,
                  size_t count);
