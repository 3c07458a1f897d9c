#include "tools/phprof/common/command.h"
#include "tools/phprof/common/output.h"
#include "tools/phprof/diff/presentation.h"
#include "tools/phprof/diff/sides.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: phprof diff [OPTION...] BASE NEW\n"
    "       phprof diff [OPTION...] [FOLDER]\n"
    "\n"
    "Shows what changed beyond noise, in running and blocked time; preemption does not count.\n"
    "BASE and NEW are each a profile, a run, or an output folder, which stands for all its runs\n"
    "as repeats. Judging noise takes three runs a side.\n"
    "Without BASE and NEW, compares the last two runs in FOLDER (default phprof.out).\n"
    "\n"
    "Options:\n"
    "      --fail-over PERCENT exit with 1 on a slowdown past this, such as 5%\n"
    "      --format FORMAT     text (default), csv, json or markdown\n"
    "  -n, --top N             rows of each verdict; 0 for all (default 10 in text and markdown)\n"
    "      --unit UNIT         auto (default), ns, us, ms or s\n"
    "  -o, --output FILE       write there instead of to standard output\n" INPUT_HELP "\n"
    "Examples:\n"
    "  phprof diff                                   the last two runs\n"
    "  phprof run --repeat 3 -o before -- ./old\n"
    "  phprof run --repeat 3 -o after -- ./new\n"
    "  phprof diff before after --fail-over 5%       a gate for CI\n"
    "  phprof diff before after --format markdown    a table for a pull request\n";

enum { OPTION_FAIL_OVER = OPTION_OWN, OPTION_FORMAT, OPTION_UNIT };
enum { DEFAULT_TOP = 10 };

struct request {
    struct input input;
    const char *top;
    enum format format;
    enum unit unit;
    double limit;
};

static double parse_limit(const char *value) {
    char *end;
    double percent = strtod(value, &end);
    bool is_number = (isdigit((unsigned char)*value) || *value == '.') && isfinite(percent);
    if (!is_number || end == value || (*end && strcmp(end, "%") != 0))
        fail("--fail-over: '%s' is not a percentage such as 5%%", value);
    if (!*end && percent > 0 && percent < 1)
        fail("--fail-over: write '%s' as %s%% or as %g%%", value, value, 100 * percent);
    return percent / 100;
}

static struct request parse_request(int argc, char **argv) {
    static const struct option options[] = {
        {"fail-over", required_argument, NULL, OPTION_FAIL_OVER},
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"top", required_argument, NULL, 'n'},
        {"unit", required_argument, NULL, OPTION_UNIT},
        INPUT_OPTIONS,
        {0}};
    struct request request = {.limit = NAN};
    for (int option; (option = input_next_option(&request.input, argc, argv, options)) != -1;) {
        if (option == OPTION_FAIL_OVER)
            request.limit = parse_limit(optarg);
        else if (option == OPTION_FORMAT)
            request.format = option_choice("--format", optarg, format_names, FORMAT_COUNT);
        else if (option == 'n')
            request.top = optarg;
        else if (option == OPTION_UNIT) /* the sides' cycles need not be equally long */
            request.unit = option_choice("--unit", optarg, unit_names, UNIT_CYCLES);
    }
    input_operands(&request.input, argc, argv);
    return request;
}

/* Without two paths, the sides are the last two runs, whose paths `runs` then holds. */
static void find_sides(const struct input *input, struct paths *runs,
                       const char *paths[SIDE_COUNT]) {
    if (input->path_count > SIDE_COUNT)
        fail("diff takes two paths, not %zu; an output folder stands for all its runs",
             input->path_count);
    char *const *pair = input->paths;
    if (input->path_count < SIDE_COUNT) {
        *runs = input_runs(input->paths[0]);
        if (runs->list.count < SIDE_COUNT)
            fail("nothing to compare %s with: give BASE and NEW, or record another run",
                 runs->list.items[0]);
        pair = runs->list.items + runs->list.count - SIDE_COUNT;
    }
    paths[SIDE_BASE] = pair[SIDE_BASE];
    paths[SIDE_NEW] = pair[SIDE_NEW];
}

/* A gate that compared nothing must not pass. */
static void require_common_function(const struct presentation *presentation) {
    ARRAY_EACH (change, presentation->comparison->changes)
        if (!isnan(change->slowdown))
            return;
    fail("cannot gate: %s and %s have no timed function in common", presentation->paths[SIDE_BASE],
         presentation->paths[SIDE_NEW]);
}

static struct presentation presentation_for(const struct request *request) {
    struct presentation presentation = {
        .style = style_for(names_stdout(request->input.output) ? STDOUT_FILENO : -1),
        .top = format_is_for_people(request->format) ? DEFAULT_TOP : 0,
        .limit = request->limit};
    presentation.style.format = request->format;
    presentation.style.unit = request->unit;
    if (request->top)
        presentation.top = option_number("--top", request->top);
    return presentation;
}

static int run(int argc, char **argv) {
    struct request request = parse_request(argc, argv);
    struct presentation presentation = presentation_for(&request);
    struct paths runs = {0};
    find_sides(&request.input, &runs, presentation.paths);
    struct comparison comparison = {
        .threshold = isnan(request.limit) ? 0 : fmax(request.limit, LEAST_CHANGE)};
    comparison_load(&comparison, presentation.paths[SIDE_BASE], presentation.paths[SIDE_NEW],
                    &request.input);
    presentation.comparison = &comparison;
    bool failed = comparison_fails_gate(&comparison, request.limit);
    if (!isnan(request.limit) && !failed)
        require_common_function(&presentation);
    struct buffer out = {0};
    present_comparison(&out, &presentation);
    write_output(request.input.output, &out);
    comparison_free(&comparison);
    paths_free(&runs);
    return failed ? EXIT_GATE_FAILED : 0;
}

const struct command diff_command = {"diff", "show what changed between runs, and gate on it", help,
                                     run};
