/* Items sorted into numbered groups, in time that grows only with their number. */
#pragma once

#include "collector/analysis/selection.h"

struct groups {
    struct row *rows;
    uint32_t *starts; /* group g is rows[starts[g]] up to rows[starts[g + 1]] */
};

/* Item i goes to group_of[i], or nowhere if that is NONE. Each row has its item as `id`. */
struct groups groups_of(const uint32_t *group_of, size_t item_count, size_t group_count);
void groups_free(struct groups *groups);

#define EACH_IN_GROUP(item, groups, group)                                                         \
    for (const struct row *item = (groups).rows + (groups).starts[group];                          \
         item < (groups).rows + (groups).starts[(group) + 1]; item++)
