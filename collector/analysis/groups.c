#include "collector/analysis/groups.h"

struct groups groups_of(const uint32_t *group_of, size_t item_count, size_t group_count) {
    uint32_t *starts = mem_zeroed(group_count + 1, sizeof *starts);
    for (size_t i = 0; i < item_count; i++)
        if (group_of[i] != NONE)
            starts[group_of[i]]++;
    for (size_t group = 0; group < group_count; group++)
        starts[group + 1] += starts[group];
    struct row *rows = mem_zeroed(starts[group_count], sizeof *rows);
    for (uint32_t i = (uint32_t)item_count; i--;)
        if (group_of[i] != NONE)
            rows[--starts[group_of[i]]].id = i;
    return (struct groups){rows, starts};
}

void groups_free(struct groups *groups) {
    mem_free(groups->rows);
    mem_free(groups->starts);
}
