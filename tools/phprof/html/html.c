/* phprof html: a profile as one self-contained page. */
#include "collector/analysis/combine.h"
#include "collector/analysis/outside.h"
#include "lib/text/escape.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/debug_info.h"
#include "tools/phprof/common/input.h"
#include "tools/phprof/common/namesakes.h"
#include "tools/phprof/common/output.h"
#include "tools/phprof/diff/sides.h"
#include "tools/phprof/html/sections.h"

#include <assert.h>

static const char help[] =
    "Usage: phprof html [OPTION...] [PATH...] -o FILE\n"
    "\n"
    "Writes a profile as one page that needs no network: a flame graph, the functions with\n"
    "their histograms, callers and slowest calls, latency over time, threads, ranks, phases\n"
    "and the timeline.\n"
    "A PATH is a profile, a run or an output folder; the default is the newest run.\n"
    "\n"
    "  -o, --output FILE       where the page goes; - is standard output\n"
    "      --base PATH         also compare with this, as `phprof diff` does\n" INPUT_HELP
        STRETCH_HELP "\n"
    "Examples:\n"
    "  phprof html -o profile.html                       the newest run\n"
    "  phprof html --base before after -o change.html    what changed between two folders\n";

/* Returns the value of --base, or NULL. */
static const char *parse(int argc, char **argv, struct input *input) {
    enum { OPTION_BASE = OPTION_OWN };
    static const struct option options[] = {
        {"base", required_argument, NULL, OPTION_BASE}, INPUT_OPTIONS, STRETCH_OPTIONS, {0}};
    const char *base = NULL;
    while (input_next_option(input, argc, argv, options) == OPTION_BASE)
        base = optarg;
    input_operands(input, argc, argv);
    if (!input->output)
        fail("html needs -o FILE, such as -o profile.html");
    if (base && input->path_count > 1)
        fail("--base compares with one path, not %zu", input->path_count);
    if (base && input->stretch.to_ns)
        fail("--base compares whole runs, and takes no --from or --to");
    input->keep_phases = !input->phase;
    input->intervals = INTERVALS_IF_ANY;
    return base;
}

/* Without a path, only the newest run is new: the default folder may well hold the base too. */
static void add_comparison(struct page *page, struct input input, const char *phase) {
    struct comparison comparison = {0};
    char *newest = input.path_count ? NULL : input_newest_run(NULL);
    input.keep_phases = false;
    input.intervals = INTERVALS_UNUSED;
    input.phase = phase;
    input.may_be_empty = page->scope > 0;
    comparison_load(&comparison, page->base, newest ? newest : input.paths[0], &input);
    page_add_comparison(page, &comparison);
    comparison_free(&comparison);
    mem_free(newest);
}

/* --function must match in the whole run, but need not in each phase. */
static void add_scope(struct page *page, struct profile *profile, const struct input *input,
                      const char *phase) {
    if (page->base)
        add_comparison(page, *input, phase);
    page_add_summary(page, profile, phase);
    outside_add(profile, OUTSIDE_IN_GRAPHS);
    bool *listed = page->scope ? input_matching(input, profile) : input_chosen(input, profile);
    namesakes_rename(profile, NULL);
    page_add_functions(page, profile, listed);
    page_add_contexts(page, profile);
    page_add_values(page, profile);
    page_add_threads(page, profile);
    page_add_processes(page, profile);
    page_add_intervals(page, profile, listed);
    page_add_timeline(page, profile);
    outside_remove(profile);
    mem_free(listed);
}

/* One row a function, for one phase or, where that is NULL, for all together. */
static struct profile collapse_phases(const struct profile *phased, const char *phase) {
    struct profile profile = {0};
    struct buffer error = {0};
    if (!profile_merge(&profile, phased, &(struct merge_options){.only_phase = phase}, &error))
        fail("%s", buffer_text(&error));
    profile_combine(&profile);
    debug_info_name_functions(&profile);
    assert(profile.sites.count == phased->sites.count); /* all scopes share one sheet of sites */
    return profile;
}

static bool has_phases(const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (*function->phase || function->kind == KIND_PHASE)
            return true;
    return false;
}

static void add_phased_scopes(struct page *page, const struct profile *phased,
                              const struct input *input) {
    struct profile whole = collapse_phases(phased, NULL);
    const char *scopes[MOST_SCOPES] = {0};
    add_scope(page, &whole, input, NULL);
    page_add_phases(page, &whole, scopes);
    for (page->scope = 1; page->scope < MOST_SCOPES && scopes[page->scope]; page->scope++) {
        struct profile phase = collapse_phases(phased, scopes[page->scope]);
        add_scope(page, &phase, input, scopes[page->scope]);
        profile_free(&phase);
    }
    profile_free(&whole);
}

/* A later run must not take the place of the newest, so that is named too. */
static void spell_input(struct buffer *words, const struct input *input) {
    char *newest = input->path_count ? NULL : input_newest_run(NULL);
    if (input->choice.pid)
        buffer_printf(words, " --pid %u", input->choice.pid);
    buffer_add_text(words, input->all_processes ? " --all-processes --" : " --");
    for (char *const *path = newest ? (char *[]){newest, NULL} : input->paths; *path; path++) {
        buffer_add_text(words, " ");
        escape_shell(words, *path);
    }
    mem_free(newest);
}

static int run_html(int argc, char **argv) {
    struct input input = {0};
    const char *base = parse(argc, argv, &input);
    struct profile profile = {0};
    input_load(&input, &profile);
    debug_info_locate_sites(&profile, NULL);

    struct page page = {.sites = profile.sites.items, .base = base};
    spell_input(&page.input, &input);
    buffer_add_text(&page.html, page_template);
    page_add_figures(&page);
    page_add_sites(&page, &profile);
    if (input.keep_phases && has_phases(&profile)) {
        add_phased_scopes(&page, &profile, &input);
    } else {
        if (input.keep_phases)
            profile_combine(&profile);
        add_scope(&page, &profile, &input, input.phase);
    }
    write_output(input.output, &page.html);
    buffer_free(&page.input);
    profile_free(&profile);
    return 0;
}

const struct command html_command = {"html", "write a profile as one self-contained page", help,
                                     run_html};
