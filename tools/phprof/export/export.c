#include "tools/phprof/export/export.h"

#include "collector/analysis/outside.h"
#include "collector/report/remarks.h"
#include "lib/text/style.h"
#include "tools/phprof/common/input.h"
#include "tools/phprof/common/namesakes.h"
#include "tools/phprof/common/output.h"
#include "tools/phprof/export/stacks.h"

#include <sys/param.h>
#include <unistd.h>

static const char help[] =
    "Usage: phprof export --format FORMAT [OPTION...] [PID|PATH...]\n"
    "\n"
    "Writes the newest run, or the runs, files and running processes named, for another tool.\n"
    "\n"
    "      --format FORMAT     see below\n"
    "      --weight TIME       of folded stacks: cpu (the default where it is known),\n"
    "                          wall, blocked or preempted\n"
    "      --unabridged        join nothing to keep folded or openmetrics under 20 MB\n"
    "  -o, --output FILE       write there, not to standard output\n" INPUT_HELP STRETCH_HELP "\n"
    "Formats:\n"
    "  pprof        go tool pprof, Pyroscope, speedscope\n"
    "  callgrind    KCachegrind, callgrind_annotate\n"
    "  folded       flamegraph.pl, speedscope\n"
    "  trace        Perfetto, speedscope; needs `run --timeline N`\n"
    "  openmetrics  Prometheus\n"
    "\n"
    "Examples:\n"
    "  phprof export --format pprof -o app.pb.gz && go tool pprof -top app.pb.gz\n"
    "  phprof export --format folded | flamegraph.pl --countname ns > app.svg\n"
    "  phprof export --format openmetrics -o app.prom \"$(pidof -s app)\"\n";

enum content { CONTENT_TREE, CONTENT_TIMELINE, CONTENT_FUNCTIONS };

static const struct export_format {
    const char *name;
    void (*write)(struct export *export);
    enum content content;
    bool binary;
} formats[] = {
    {"pprof", export_pprof, CONTENT_TREE, true},
    {"callgrind", export_callgrind, CONTENT_TREE, false},
    {"folded", export_folded, CONTENT_TREE, false},
    {"trace", export_trace, CONTENT_TIMELINE, false},
    {"openmetrics", export_openmetrics, CONTENT_FUNCTIONS, false},
};

void export_add_number(struct export *export, const char *prefix, uint64_t number) {
    buffer_add_text(&export->text, prefix);
    buffer_add_text(&export->text, show_decimal((double)number, 0).text);
}

uint64_t *export_pathless_calls(const struct export *export) {
    const struct profile *profile = export->profile;
    uint64_t *calls = mem_zeroed(profile->functions.count, sizeof *calls);
    for (size_t i = 0; i < profile->functions.count; i++)
        if (profile->functions.items[i].counted_calls && export->chosen[i])
            calls[i] = profile->functions.items[i].calls;
    ARRAY_EACH (node, profile->nodes)
        calls[node->function] -= MIN(calls[node->function], node->calls);
    return calls;
}

static const struct export_format *choose_format(const char *name) {
    const char *names[COUNT_OF(formats)];
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    return &formats[option_choice("--format", name, names, COUNT_OF(names))];
}

static void gather_caveats(struct export *export, enum content content) {
    struct remarks remarks = remarks_of(export->profile);
    ARRAY_EACH (remark, remarks.list)
        if (remark->topic <= TOPIC_NOTE)
            ARRAY_PUSH(export->caveats,
                       profile_string(export->profile, buffer_text(&remark->text)));
    remarks_free(&remarks);
    if (export->profile->has_samples)
        ARRAY_PUSH(export->caveats, content == CONTENT_TIMELINE
                                        ? "Only the calls that were timed are shown."
                                        : "Running times are estimated from samples.");
    else if (profile_is_estimated(export->profile))
        ARRAY_PUSH(export->caveats,
                   content == CONTENT_TIMELINE
                       ? "Functions marked sampled show only the calls that were timed, "
                         "and their totals are estimated."
                       : "Times marked [estimated] come from a sample of the calls.");
}

static bool has_timeline(const struct profile *profile) {
    size_t count = profile->events.count;
    ARRAY_EACH (counter, profile->counters)
        count += counter->steps.count;
    return count;
}

static void prepare(struct export *export, enum content content) {
    const struct profile *profile = export->profile;
    if (content == CONTENT_TIMELINE && !has_timeline(profile))
        fail("the profile has no timeline; record one with `phprof run --timeline 100000` or "
             "PHPROF_TIMELINE");
    if (content == CONTENT_TREE && !profile->nodes.count && profile->functions.count)
        warn_user("the export is empty: timers, spans and phases are in no call tree; "
                  "openmetrics has them");
    export->measure = measure_of(profile);
    if (export->weight == BY_SHARE)
        export->weight = export->measure.self;
    else if (export->weight != FIGURE_SELF && !export->measure.is_running)
        fail("--weight: the profile does not tell running from waiting");
    gather_caveats(export, content);
}

static enum figure choose_weight(const char *name) {
    static const char *const names[] = {"cpu", "wall", "blocked", "preempted"};
    static const enum figure weights[] = {FIGURE_SELF_CPU, FIGURE_SELF, FIGURE_BLOCKED,
                                          FIGURE_PREEMPTED};
    return weights[option_choice("--weight", name, names, COUNT_OF(names))];
}

static const struct export_format *parse(int argc, char **argv, struct input *input,
                                         struct export *export) {
    enum { OPTION_FORMAT = OPTION_OWN, OPTION_WEIGHT, OPTION_UNABRIDGED };
    static const struct option options[] = {{"format", required_argument, NULL, OPTION_FORMAT},
                                            {"weight", required_argument, NULL, OPTION_WEIGHT},
                                            {"unabridged", no_argument, NULL, OPTION_UNABRIDGED},
                                            INPUT_OPTIONS,
                                            STRETCH_OPTIONS,
                                            {0}};
    const struct export_format *format = NULL;
    for (int option; (option = input_next_option(input, argc, argv, options)) != -1;) {
        if (option == OPTION_FORMAT)
            format = choose_format(optarg);
        else if (option == OPTION_WEIGHT)
            export->weight = choose_weight(optarg);
        else if (option == OPTION_UNABRIDGED)
            export->unabridged = true;
    }
    if (!format)
        fail("--format is missing: pprof, callgrind, folded, trace or openmetrics");
    if (export->weight != BY_SHARE && format->write != export_folded)
        fail("--weight is only for folded stacks, which have room for one time");
    if (input->stretch.to_ns && format->content == CONTENT_TREE)
        fail("--from, --to: call paths are kept only for the whole run; "
             "trace and openmetrics can be cut");
    if (format->binary && names_stdout(input->output) && isatty(STDOUT_FILENO))
        fail("%s is a binary format: name a file with -o", format->name);
    input_operands(input, argc, argv);
    return format;
}

static int run(int argc, char **argv) {
    struct input input = {0};
    struct profile profile = {0};
    struct export export = {.profile = &profile, .weight = BY_SHARE};
    const struct export_format *format = parse(argc, argv, &input, &export);
    input_load(&input, &profile);
    prepare(&export, format->content);
    if (format->content == CONTENT_TREE && !input.function)
        outside_add(&profile, OUTSIDE_IN_GRAPHS);
    bool *chosen = input_chosen(&input, &profile);
    export.chosen = chosen;
    export.focused = input.function;
    if (format->content == CONTENT_TREE && export.focused)
        focus_stacks(&profile, chosen);
    if (format->content != CONTENT_FUNCTIONS)
        namesakes_rename(&profile, NULL);

    export.output = output_open(input.output);
    format->write(&export);
    output_close(&export.output, &export.text);

    mem_free(export.caveats.items);
    mem_free(chosen);
    profile_free(&profile);
    return 0;
}

const struct command export_command = {
    "export", "write a profile for pprof, KCachegrind, flame graphs or Prometheus", help, run};
