#include "collector/report/counters.h"
#include "collector/report/envelope.h"
#include "collector/report/flat.h"
#include "collector/report/remarks.h"
#include "collector/report/values_table.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/debug_info.h"
#include "tools/phprof/common/input.h"
#include "tools/phprof/common/namesakes.h"
#include "tools/phprof/common/output.h"
#include "tools/phprof/views/view.h"

#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: phprof report [OPTION...] [PID|PATH...]\n"
    "\n"
    "Shows the newest run in phprof.out, or merges the runs and files that are named.\n"
    "\n"
    "  -v, --view VIEW         see below\n"
    "  -s, --sort KEY          cpu_percent, self_cpu, cpu, blocked, preempted, self,\n"
    "                          total, calls, mean, stddev, geomean, min, p50, p90,\n"
    "                          p99, p999, max, errors or name\n"
    "  -n, --top N             only the first N; 0 is all, the default off a terminal\n"
    "  -w, --wide              every column and whole names, in text\n"
    "      --unit UNIT         auto, ns, us, ms, s or cycles\n"
    "      --format FORMAT     text, csv or json\n"
    "  -o, --output FILE       write there, not to standard output\n" INPUT_HELP STRETCH_HELP "\n"
    "Views:\n"
    "  flat       each function's figures (the default)\n"
    "  modules    the shares of the program and of each library\n"
    "  tree       the call tree\n"
    "  callers    who calls each function, by file and line\n"
    "  slowest    the slowest calls: when, from where, and what took their time\n"
    "  open       the calls that have not returned, now or at a kill\n"
    "  values     the figures for each argument, result or label: see `run --by`\n"
    "  histogram  where the calls are, and the time\n"
    "  intervals  each function's figures over time: when it was slow\n"
    "  threads, processes, phases, counters\n"
    "\n"
    "Examples:\n"
    "  phprof report --sort p99 --top 10            the worst tails\n"
    "  phprof report --view slowest -f malloc       what led to the slowest malloc\n"
    "  phprof report --from 90s --to 95s            what went on during a spike\n"
    "  phprof report --view tree --phase execute    the tree, without the warm-up\n"
    "  phprof report --format csv --unit us > profile.csv\n";

static void view_flat(struct view *view) {
    flat_functions(&view->out, view->profile, &view->style, &view->selection);
}

static void view_counters(struct view *view) {
    counters_table(&view->out, view->profile, &view->style, view->selection.top);
    if (!view->profile->counters.count && view_is_text(view))
        style_paragraph(&view->out, &view->style, TONE_PLAIN,
                        "There are no counters. A program adds to them with phprof_count().");
}

static void view_values(struct view *view) {
    values_table(&view->out, view->profile, &view->style, &view->selection,
                 debug_info_locate_sites);
}

static const struct view_kind {
    const char *name;
    void (*show)(struct view *view);
    enum figure sort;
    unsigned top_on_terminal;
    bool takes_stretch;
} view_kinds[] = {
    {"flat", view_flat, BY_SHARE, 30, true},
    {"modules", view_modules, BY_SHARE, 30, false},
    {"tree", view_tree, FIGURE_CPU, 50, false},
    {"callers", view_callers, BY_SHARE, 10, false},
    {"slowest", view_slowest, FIGURE_MAX, 5, true},
    {"histogram", view_histogram, BY_SHARE, 3, true},
    {"intervals", view_intervals, FIGURE_MAX, 5, true},
    {"threads", view_threads, BY_SHARE, 5, false},
    {"processes", view_processes, BY_SHARE, 50, false},
    {"phases", view_phases, FIGURE_TOTAL, 50, true},
    {"open", view_open, FIGURE_TOTAL, 50, false},
    {"values", view_values, FIGURE_TOTAL, 20, false},
    {"counters", view_counters, FIGURE_TOTAL, 50, false},
};

static const struct view_kind *choose_view(const char *name) {
    const char *names[COUNT_OF(view_kinds)];
    for (size_t i = 0; i < COUNT_OF(view_kinds); i++)
        names[i] = view_kinds[i].name;
    return &view_kinds[option_choice("--view", name, names, COUNT_OF(names))];
}

static void refuse_view_as_path(char *const *operands) {
    for (; *operands; operands++)
        for (size_t i = 0; i < COUNT_OF(view_kinds); i++)
            if (!strcmp(*operands, view_kinds[i].name) && access(*operands, F_OK))
                fail("%s is no file or folder; for the view, write --view %s", *operands,
                     *operands);
}

enum { OPTION_UNIT = OPTION_OWN, OPTION_FORMAT };

static const struct option options[] = {
    {"view", required_argument, NULL, 'v'},
    {"sort", required_argument, NULL, 's'},
    {"top", required_argument, NULL, 'n'},
    {"wide", no_argument, NULL, 'w'},
    {"unit", required_argument, NULL, OPTION_UNIT},
    {"format", required_argument, NULL, OPTION_FORMAT},
    INPUT_OPTIONS,
    STRETCH_OPTIONS,
    {0},
};

static const struct view_kind *parse(int argc, char **argv, struct input *input,
                                     struct view *view) {
    const struct view_kind *kind = view_kinds;
    const char *top = NULL, *sort = NULL;
    enum format format = FORMAT_TEXT;
    enum unit unit = UNIT_AUTO;
    bool is_wide = false;
    for (int option; (option = input_next_option(input, argc, argv, options)) != -1;) {
        if (option == 'v')
            kind = choose_view(optarg);
        else if (option == 's')
            sort = optarg;
        else if (option == 'n')
            top = optarg;
        else if (option == 'w')
            is_wide = true;
        else if (option == OPTION_UNIT)
            unit = option_choice("--unit", optarg, unit_names, UNIT_COUNT);
        else if (option == OPTION_FORMAT)
            format = option_choice("--format", optarg, format_names, FORMAT_JSON + 1);
    }
    if (input->stretch.to_ns && !kind->takes_stretch)
        fail("--from, --to: the %s view is kept only for the whole run", kind->name);
    if (kind->show == view_intervals)
        input->intervals = INTERVALS_NEEDED;
    refuse_view_as_path(argv + optind);
    input_operands(input, argc, argv);
    int fd = names_stdout(input->output) ? STDOUT_FILENO : -1;
    view->style = style_for(fd);
    view->style.format = format;
    view->style.unit = unit;
    if (is_wide)
        view->style.width = view->style.most_columns = 0;
    view->sort_given = sort;
    view->selection.sort = sort ? option_sort(sort) : kind->sort;
    if (top)
        view->selection.top = option_number("--top", top);
    else if (format == FORMAT_TEXT && isatty(fd))
        view->selection.top = kind->top_on_terminal;
    return kind;
}

/* CSV has no place for remarks, so those about losses go to stderr. */
static void warn_of_losses(struct profile *profile) {
    struct remarks remarks = remarks_of(profile);
    ARRAY_EACH (remark, remarks.list)
        if (remark->topic <= TOPIC_NOTE)
            warn_user("%s", buffer_text(&remark->text));
    remarks_free(&remarks);
}

static int run_report(int argc, char **argv) {
    struct input input = {0};
    struct profile profile = {0};
    struct view view = {.profile = &profile};
    const struct view_kind *kind = parse(argc, argv, &input, &view);
    input_load(&input, &profile);
    view.style.cycles_per_ns = profile_cycles_per_ns(&profile);
    if (view.style.unit == UNIT_CYCLES && view.style.format != FORMAT_JSON &&
        view.style.cycles_per_ns == 0)
        fail("--unit cycles: the profile does not have the cycle counter's rate");
    bool *chosen = input.function ? input_chosen(&input, &profile) : NULL;
    view.selection.chosen = chosen;
    view.shows_wrappers = input.all_processes || input.choice.pid || input.choice.thread || chosen;
    view.measure = measure_of(&profile);
    view.selection.sort = measure_sort(&view.measure, view.selection.sort);
    if (!view.sort_given && view.selection.sort == FIGURE_CPU)
        view.selection.sort = view.measure.total;

    if (view_is_text(&view))
        namesakes_rename(&profile, NULL);
    view.output = output_open(input.output);
    report_begin(&view.out, &profile, &view.style, kind == view_kinds ? "functions" : kind->name);
    kind->show(&view);
    outside_remove(&profile);
    report_end_with(&view.out, &profile, &view.style,
                    (struct contents){.functions = chosen, .is_flat = kind == view_kinds});
    output_close(&view.output, &view.out);
    if (view.style.format == FORMAT_CSV)
        warn_of_losses(&profile);

    mem_free(chosen);
    profile_free(&profile);
    return 0;
}

const struct command report_command = {"report", "show a profile as text, CSV or JSON", help,
                                       run_report};
