/* phprof html: a profile as one self-contained page. */
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/debug_info.h"
#include "tools/phprof/common/input.h"
#include "tools/phprof/common/output.h"
#include "tools/phprof/diff/sides.h"
#include "tools/phprof/html/sections.h"

#include <assert.h>

static const char help[] =
    "Usage: phprof html [OPTION...] [PATH...] -o FILE\n"
    "\n"
    "Writes a profile as one page that needs no network: a flame graph, the functions with\n"
    "their histograms, callers and slowest calls, threads, ranks, phases and the timeline.\n"
    "A PATH is a profile, a run or an output folder; the default is the newest run.\n"
    "\n"
    "  -o, --output FILE       where the page goes; - is standard output\n"
    "      --base PATH         also compare with this, as `phprof diff` does\n" INPUT_HELP "\n"
    "Examples:\n"
    "  phprof html -o profile.html                       the newest run\n"
    "  phprof html --base before after -o change.html    what changed between two folders\n";

struct request {
    struct input input;
    const char *output, *base;
};

static struct request parse_request(int argc, char **argv) {
    enum { OPTION_BASE = OPTION_OWN };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"base", required_argument, NULL, OPTION_BASE},
        INPUT_OPTIONS,
        {0},
    };
    struct request request = {0};
    for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
        if (option == 'o')
            request.output = optarg;
        else if (option == OPTION_BASE)
            request.base = optarg;
        else
            input_option(&request.input, option);
    }
    input_operands(&request.input, argc, argv);
    if (!request.output)
        fail("html needs -o FILE, such as -o profile.html");
    if (request.base && request.input.path_count > 1)
        fail("--base compares with one path, not %zu", request.input.path_count);
    request.input.keep_phases = !request.input.phase;
    return request;
}

/* Without a path, only the newest run is new: the default folder may well hold the base too. */
static void compare_with_base(struct comparison *comparison, const struct request *request) {
    struct input input = request->input;
    struct paths runs = input.path_count ? (struct paths){0} : input_runs(NULL);
    input.keep_phases = false;
    comparison_load(comparison, request->base,
                    input.path_count ? input.paths[0] : runs.list.items[runs.list.count - 1],
                    &input);
    paths_free(&runs);
}

/* --function must match in the whole run, but need not in each phase. */
static void add_scope(struct page *page, struct profile *profile, const struct input *input,
                      const char *phase) {
    bool *listed = page->scope ? input_matching(input, profile) : input_chosen(input, profile);
    page_add_summary(page, profile, phase);
    page_add_functions(page, profile, listed);
    page_add_contexts(page, profile);
    page_add_threads(page, profile);
    page_add_processes(page, profile);
    page_add_timeline(page, profile);
    mem_free(listed);
}

/* One row a function, for one phase or, where that is NULL, for all together. */
static struct profile collapse_phases(const struct profile *phased, const char *phase) {
    struct profile profile = {0};
    struct buffer error = {0};
    if (!profile_merge(&profile, phased, &(struct merge_options){.only_phase = phase}, &error))
        fail("%s", buffer_text(&error));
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

static int run_html(int argc, char **argv) {
    struct request request = parse_request(argc, argv);
    struct profile profile = {0};
    struct comparison comparison = {0};
    input_load(&request.input, &profile);
    if (request.base)
        compare_with_base(&comparison, &request);
    debug_info_locate_sites(&profile, NULL);

    struct page page = {.sites = profile.sites.items};
    page_add_template(&page);
    page_add_figures(&page);
    page_add_sites(&page, &profile);
    if (request.base)
        page_add_comparison(&page, &comparison);
    if (request.input.keep_phases && has_phases(&profile))
        add_phased_scopes(&page, &profile, &request.input);
    else
        add_scope(&page, &profile, &request.input, request.input.phase);
    write_output(request.output, &page.html);
    buffer_free(&page.html);
    comparison_free(&comparison);
    profile_free(&profile);
    return 0;
}

const struct command html_command = {"html", "write a profile as one self-contained page", help,
                                     run_html};
