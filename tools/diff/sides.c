#include "tools/diff/sides.h"

#include "tools/command.h"

static void add_run(struct comparison *comparison, enum side side, char *path, struct input input) {
    struct profile run = {0};
    struct buffer error = {0};
    input.paths = &path;
    input.path_count = 1;
    input_load(&input, &run);
    bool *chosen = input.function ? input_chosen(&input, &run) : NULL;
    if (!comparison_add_run(comparison, side, &run, chosen, &error))
        fail("%s: %s", path, buffer_text(&error));
    mem_free(chosen);
    profile_free(&run);
}

void comparison_load(struct comparison *comparison, const char *base, const char *next,
                     const struct input *options) {
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct paths runs = input_runs(side == SIDE_BASE ? base : next);
        ARRAY_EACH (path, runs.list) {
            add_run(comparison, side, *path, *options);
        }
        paths_free(&runs);
    }
    comparison_judge(comparison);
}
