#include "collector/profile/overlap.h"

struct map processes_by_identity(const struct profile *profile) {
    struct map processes = {0};
    ARRAY_EACH (process, profile->processes)
        map_put(&processes, process_identity(process), (uintptr_t)process);
    return processes;
}

/* Two readings of a running process differ: the later one has more, unless a reset came between. */
static bool continues(const struct process *later, const struct process *earlier) {
    return later && later->resets == earlier->resets && later->wall_ns >= earlier->wall_ns &&
           later->folded >= earlier->folded;
}

bool profile_includes(const struct profile *whole, const struct profile *part) {
    struct map processes = processes_by_identity(whole);
    bool includes = true;
    ARRAY_EACH (process, part->processes)
        includes &= continues(map_get_pointer(&processes, process_identity(process)), process);
    map_free(&processes);
    return includes;
}
