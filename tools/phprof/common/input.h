/* The profiles that a command reads, and the options that choose them. */
#pragma once

#include "collector/analysis/selection.h"
#include "collector/runs/load.h"
#include "lib/base/files.h"

#include <getopt.h>

struct input {
    char *const *paths; /* ended by NULL; none means the newest run in the output folder */
    size_t path_count;
    const char *phase;
    const char *function; /* patterns */
    const char *output;   /* where the result goes; NULL without -o */
    bool all_processes;
    struct choice choice;
    bool only;              /* a process among the operands stands for itself, not for its run */
    struct stretch stretch; /* zero without --from and --to */
    /* These are set by the command, not by an option. */
    bool keep_phases, keep_stripped, keep_pieces;
    bool may_be_empty; /* --phase and --function need not match */
    enum { INTERVALS_UNUSED, INTERVALS_IF_ANY, INTERVALS_NEEDED } intervals;
};

/* A command's own long-only options start at OPTION_OWN. */
enum {
    OPTION_PHASE = 256,
    OPTION_ALL_PROCESSES,
    OPTION_PID,
    OPTION_THREAD,
    OPTION_ONLY,
    OPTION_FROM,
    OPTION_TO,
    OPTION_OWN
};

/* clang-format off */
#define PROCESS_OPTIONS                                                                            \
    {"pid", required_argument, NULL, OPTION_PID},                                                  \
    {"thread", required_argument, NULL, OPTION_THREAD},                                            \
    {"only", no_argument, NULL, OPTION_ONLY},                                                      \
    {"all-processes", no_argument, NULL, OPTION_ALL_PROCESSES}
#define INPUT_OPTIONS                                                                              \
    {"output", required_argument, NULL, 'o'},                                                      \
    {"function", required_argument, NULL, 'f'},                                                    \
    {"phase", required_argument, NULL, OPTION_PHASE},                                              \
    PROCESS_OPTIONS
#define STRETCH_OPTIONS                                                                            \
    {"from", required_argument, NULL, OPTION_FROM},                                                \
    {"to", required_argument, NULL, OPTION_TO}
/* clang-format on */

#define PROCESS_HELP                                                                               \
    "      --pid N             only this process\n"                                                \
    "      --thread NAME|TID   only this thread, or those with this name or glob\n"                \
    "      --only              a PID stands for that process, not for its whole run\n"             \
    "      --all-processes     also the shells and make around the program\n"
#define INPUT_HELP                                                                                 \
    "  -f, --function PATTERN  only these: globs, NAME or NAME@MODULE, with commas\n"              \
    "      --phase NAME        only what was recorded in this phase\n" PROCESS_HELP
#define STRETCH_HELP                                                                               \
    "      --from TIME         only from so long after the run's start: 200ms, 1.5s, 3m\n"         \
    "      --to TIME           only up to then; both go to the ends of their intervals\n"

/* As next_option, but it takes the options above itself and returns only the command's own. */
int input_next_option(struct input *input, int argc, char **argv, const struct option *options);
/* Takes the operands that are left after the options. A number that names no file is a running
 * process, and stands for its run, or with --only for itself. */
void input_operands(struct input *input, int argc, char **argv);

/* load_list_runs, or fails. */
struct paths input_runs(const char *path);
char *input_newest_run(const char *path); /* the caller frees it */

struct load_options input_load_options(const struct input *input);
/* Loads and merges into an empty profile, or fails. Names stripped functions from debug files. With
 * `keep_phases` the profile stays raw, and needs profile_combine before it is shown. */
void input_load(const struct input *input, struct profile *profile);

/* For each function, whether --function chose it: all, without that option. Fails if it matches
 * nothing. The caller frees the result. */
bool *input_chosen(const struct input *input, struct profile *profile);
/* The same, where matching nothing is no error. */
bool *input_matching(const struct input *input, struct profile *profile);

/* The value of --sort, or fails. A key of CSV or JSON will do too. */
enum figure option_sort(const char *name);
