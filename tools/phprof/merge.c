#include "collector/analysis/coarsening.h"
#include "collector/runs/run_folder.h"
#include "lib/base/strings.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/input.h"
#include "tools/phprof/common/output.h"

#include <sys/param.h>
#include <unistd.h>

static const char help[] =
    "Usage: phprof merge [PATH...] -o FILE\n"
    "\n"
    "Combines profiles, runs and earlier merges, one at a time. Every view of the\n"
    "result shows what it would show of the inputs. An earlier profile is replaced\n"
    "only if the result includes it.\n"
    "\n"
    "  -o, --output FILE    where to write the profile; - is standard output\n"
    "      --all-processes  also the shells and make around a program with hooks\n"
    "\n"
    "Examples:\n"
    "  phprof merge phprof.out -o job.phprof        the newest run, as one file\n"
    "  phprof merge rack*.phprof -o job.phprof      a large job, as a tree of merges\n";

/* A profile in a run's folder becomes a part of the run. */
static void refuse_output_in_input(const struct input *input) {
    const char *output = input->output;
    if (!ends_with(output, PROFILE_ENDING) && !ends_with(output, TABLES_ENDING))
        return;
    struct path folder = path_printf("%.*s.", (int)(path_name(output) - output), output);
    for (size_t i = 0; i < MAX(input->path_count, 1); i++) {
        char *run = input_newest_run(input->paths[i]);
        if (file_identity(run) == file_identity(folder.text))
            fail("cannot write into %s: that run would then hold its processes twice", run);
        mem_free(run);
    }
}

static int run_merge(int argc, char **argv) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"all-processes", no_argument, NULL, OPTION_ALL_PROCESSES},
        {0},
    };
    /* A function must keep its identity, or the result would not merge with further profiles. */
    struct input input = {.keep_phases = true,
                          .keep_stripped = true,
                          .keep_pieces = true,
                          .intervals = INTERVALS_IF_ANY};
    input_next_option(&input, argc, argv, options); /* it has none of its own */
    input_operands(&input, argc, argv);
    if (!input.output)
        fail("merge needs -o FILE; see `phprof merge --help`");
    if (names_stdout(input.output) && isatty(STDOUT_FILENO))
        fail("a profile is binary, and is not written to a terminal");

    struct profile profile = {0};
    input_load(&input, &profile);
    refuse_output_in_input(&input);
    intervals_join(&profile.intervals, &profile.grid);
    write_profile(input.output, &profile);
    profile_free(&profile);
    return 0;
}

const struct command merge_command = {"merge", "combine many profiles into one file", help,
                                      run_merge};
