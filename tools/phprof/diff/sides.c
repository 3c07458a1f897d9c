#include "tools/phprof/diff/sides.h"

#include "lib/base/map.h"
#include "tools/phprof/common/command.h"

/* The processes of one side's runs so far. */
struct seen {
    struct map paths;  /* by identity */
    struct map states; /* by identity and length */
};

/* A copy of a run must not count as a repeat: it would make noise look smaller than it is. */
static bool is_copy(struct seen *seen, const struct profile *run, const char *path) {
    const char *other = NULL;
    bool adds = false;
    ARRAY_EACH (process, run->processes) {
        uint64_t identity = process_identity(process);
        uint64_t state = map_mix(identity, whole_ns(process->wall_ns));
        const char *known = map_get_pointer(&seen->paths, identity);
        other = known && known != path ? known : other;
        adds |= !map_get(&seen->states, state);
        map_put(&seen->paths, identity, (uintptr_t)path);
        map_put(&seen->states, state, true);
    }
    if (other && adds)
        fail("%s and %s hold some of the same processes, which would count twice; leave one of "
             "them out",
             other, path);
    return other;
}

static void add_run(struct comparison *comparison, enum side side, char *path, struct input input,
                    struct seen *seen) {
    struct profile run = {0};
    struct buffer error = {0};
    input.paths = (char *[]){path, NULL};
    input.path_count = 1;
    input_load(&input, &run);
    bool *chosen = input.function ? input_chosen(&input, &run) : NULL;
    if (!is_copy(seen, &run, path) && !comparison_add_run(comparison, side, &run, chosen, &error))
        fail("%s: %s", path, buffer_text(&error));
    mem_free(chosen);
    profile_free(&run);
}

void comparison_load(struct comparison *comparison, const char *base, const char *next,
                     const struct input *options) {
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct paths runs = input_runs(side == SIDE_BASE ? base : next);
        struct seen seen = {0};
        ARRAY_EACH (path, runs.list)
            add_run(comparison, side, *path, *options, &seen);
        map_free(&seen.paths);
        map_free(&seen.states);
        paths_free(&runs);
    }
    comparison_judge(comparison);
}
