#include "collector/profile/profile_file.h"
#include "tools/command.h"
#include "tools/input.h"
#include "tools/output.h"

#include <unistd.h>

static const char help[] =
    "Usage: phprof merge [PATH...] -o FILE\n"
    "\n"
    "Combines profiles, runs and earlier merges, one at a time. Every view of the\n"
    "result shows what it would show of the inputs.\n"
    "\n"
    "  -o, --output FILE    where to write the profile; - is standard output\n"
    "      --all-processes  also the shells and make around a program with hooks\n"
    "\n"
    "Examples:\n"
    "  phprof merge phprof.out -o job.phprof        the newest run, as one file\n"
    "  phprof merge rack*.phprof -o job.phprof      a large job, as a tree of merges\n";

static int run_merge(int argc, char **argv) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"all-processes", no_argument, NULL, OPTION_ALL_PROCESSES},
        {0},
    };
    /* A function must keep its identity, or the result would not merge with further profiles. */
    struct input input = {.keep_phases = true, .keep_stripped = true};
    const char *output = NULL;
    for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
        if (option == 'o')
            output = optarg;
        input_option(&input, option);
    }
    input_operands(&input, argc, argv);
    if (!output)
        fail("merge needs -o FILE; see `phprof merge --help`");
    if (names_stdout(output) && isatty(STDOUT_FILENO))
        fail("a profile is binary, and is not written to a terminal");

    struct profile profile = {0};
    struct buffer bytes = {0};
    input_load(&input, &profile);
    profile_encode(&profile, &bytes);
    write_output(output, &bytes);
    buffer_free(&bytes);
    profile_free(&profile);
    return 0;
}

const struct command merge_command = {"merge", "combine many profiles into one file", help,
                                      run_merge};
