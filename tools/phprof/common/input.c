#include "tools/phprof/common/input.h"

#include "collector/analysis/combine.h"
#include "collector/analysis/stretch.h"
#include "collector/profile/interval_rows.h"
#include "collector/profile/twins.h"
#include "collector/runs/load.h"
#include "collector/settings/patterns.h"
#include "collector/settings/settings.h"
#include "lib/base/strings.h"
#include "lib/text/demangle.h"
#include "lib/text/source_names.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/debug_info.h"
#include "tools/phprof/common/live_process.h"
#include "tools/phprof/common/namesakes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static uint32_t option_pid(const char *value) {
    size_t pid = option_number("--pid", value);
    if (!pid || pid > INT_MAX)
        fail("--pid: '%s' is not a process id", value);
    return (uint32_t)pid;
}

static uint64_t option_time(const char *option, const char *value) {
    uint64_t ns;
    struct buffer error = {0};
    if (!time_parse(value, &ns, &error))
        fail("%s: %s", option, buffer_text(&error));
    return ns;
}

static void take_stretch(struct input *input, int option) {
    struct stretch *stretch = &input->stretch;
    stretch->to_ns = stretch->to_ns ? stretch->to_ns : UINT64_MAX;
    if (option == OPTION_FROM)
        stretch->from_ns = option_time("--from", optarg);
    else
        stretch->to_ns = option_time("--to", optarg);
    if (stretch->to_ns <= stretch->from_ns)
        fail("--to must be later than %s", stretch->from_ns ? "--from" : "the run's start");
}

int input_next_option(struct input *input, int argc, char **argv, const struct option *options) {
    for (;;) {
        int option = next_option(argc, argv, options, false);
        if (option == 'f')
            input->function = optarg;
        else if (option == 'o')
            input->output = optarg;
        else if (option == OPTION_PHASE)
            input->phase = optarg;
        else if (option == OPTION_ALL_PROCESSES)
            input->all_processes = true;
        else if (option == OPTION_PID)
            input->choice.pid = option_pid(optarg);
        else if (option == OPTION_THREAD)
            input->choice.thread = optarg;
        else if (option == OPTION_ONLY)
            input->only = true;
        else if (option == OPTION_FROM || option == OPTION_TO)
            take_stretch(input, option);
        else
            return option;
    }
}

static bool is_process_id(const char *operand) {
    return *operand && !operand[strspn(operand, "0123456789")] && !file_identity(operand) &&
           strtoul(operand, NULL, 10) <= INT_MAX;
}

/* The folder of the process's run, or its own tables if the run has no folder. */
static char *path_of_process(struct input *input, const char *pid) {
    struct live_process process;
    live_process_find(pid, !input->only, &process);
    if (input->only && input->choice.pid)
        fail("--only takes one process, and no --pid");
    if (input->only)
        input->choice.pid = process.file.header.pid;
    char *path = mem_string(process.folder.size ? process.folder.bytes : process.tables.bytes);
    live_process_free(&process);
    return path;
}

void input_operands(struct input *input, int argc, char **argv) {
    for (int i = optind; i < argc; i++)
        if (is_process_id(argv[i]))
            argv[i] = path_of_process(input, argv[i]);
    input->paths = argv + optind;
    input->path_count = (size_t)(argc - optind);
}

struct paths input_runs(const char *path) {
    struct paths runs = {0};
    struct buffer error = {0};
    if (!load_list_runs(path, &runs, &error))
        fail("%s", buffer_text(&error));
    return runs;
}

char *input_newest_run(const char *path) {
    struct paths runs = input_runs(path);
    char *newest = mem_string(runs.list.items[runs.list.count - 1]);
    paths_free(&runs);
    return newest;
}

static bool needs_intervals(const struct input *input) {
    return input->intervals == INTERVALS_NEEDED || input->stretch.to_ns;
}

struct load_options input_load_options(const struct input *input) {
    if (needs_intervals(input) && input->choice.thread)
        fail("--thread: intervals are kept for whole processes; use --pid");
    if (input->only && !input->choice.pid)
        fail("--only needs the id of a running process; for a recorded one, use --pid");
    return (struct load_options){
        .merge = {.keep_phases = input->keep_phases, .only_phase = input->phase},
        .all_processes = input->all_processes || input->choice.pid,
        .choice = input->choice,
        .wants_intervals = needs_intervals(input) || (input->intervals && !input->choice.thread),
        .keep_pieces = input->keep_pieces,
    };
}

static void note_calls_without_interval(struct profile *profile) {
    uint64_t all = 0, in_intervals = 0;
    ARRAY_EACH (function, profile->functions)
        all += function->calls;
    ARRAY_EACH (interval, profile->intervals.list)
        in_intervals += interval_calls(interval);
    profile_note(profile, "some of the processes have no intervals, and are left out",
                 in_intervals < all);
}

static void take_intervals(const struct input *input, struct profile *profile) {
    if (!profile->intervals.list.count)
        fail("the profile has no intervals; `phprof run` and `phprof attach` keep them, "
             "unless --interval is 0");
    note_calls_without_interval(profile);
    if (input->stretch.to_ns && !profile_cut(profile, input->stretch, input->keep_phases))
        fail("--from, --to: nothing was recorded then; the run lasted %s",
             show_offset(profile_wall_ns(profile)).text);
}

void input_load(const struct input *input, struct profile *profile) {
    struct load_options options = input_load_options(input);
    struct buffer error = {0};
    if (!load_profile((const char *const *)input->paths, input->path_count, &options, profile,
                      &error))
        fail("%s", buffer_text(&error));
    buffer_free(&error);
    if (input->phase && !profile->functions.count && !input->may_be_empty)
        fail(
            "--phase: there is no phase '%s' with figures; `phprof report --view phases` lists them",
            input->phase);
    if (!input->keep_pieces)
        profile_settle_intervals(profile);
    if (needs_intervals(input))
        take_intervals(input, profile);
    if (!input->keep_phases)
        profile_combine(profile);
    if (!input->keep_stripped)
        debug_info_name_functions(profile);
}

static bool has_twin_named(const char *twins, const char *name) {
    struct buffer symbol = {0}, shown = {0};
    bool found = false;
    for (; !found && twins_next(&twins, &symbol); buffer_clear(&shown))
        found = demangle(&shown, buffer_text(&symbol), NAME_FULL) && !strcmp(shown.bytes, name);
    buffer_free(&symbol);
    buffer_free(&shown);
    return found;
}

/* A name that is pasted from a report must match, even if it is not a valid pattern. */
static bool choose_by_whole_name(const char *name, struct profile *profile, bool *chosen) {
    bool any = false;
    const char **namesakes = ends_with(name, "]") ? namesakes_names(profile, NULL) : NULL;
    for (uint32_t i = 0; i < profile->functions.count; i++)
        any |= chosen[i] = !strcmp(profile_function_name(profile, i), name) ||
                           (namesakes && namesakes[i] && !strcmp(namesakes[i], name)) ||
                           has_twin_named(profile->functions.items[i].twins, name);
    mem_free(namesakes);
    return any;
}

static bool matches_twin(struct patterns *patterns, const char *twins, const char *module) {
    struct buffer symbol = {0};
    bool found = false;
    while (!found && twins_next(&twins, &symbol))
        found = patterns_match(patterns, buffer_text(&symbol), module, false);
    buffer_free(&symbol);
    return found;
}

static void choose_by_patterns(const char *text, struct profile *profile, bool *chosen) {
    struct patterns patterns = {0};
    struct buffer error = {0};
    if (!patterns_add(&patterns, text, &error))
        fail("--function: %s", buffer_text(&error));
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        const char *module = profile_module_name(profile, function->module);
        chosen[i] |= patterns_match_address(&patterns, function->offset, module);
        if (*function->symbol)
            chosen[i] |= patterns_match(&patterns, function->symbol, module, false) ||
                         matches_twin(&patterns, function->twins, module);
        if (!*function->symbol || function->outlined || source_name_is_possible(function->symbol))
            chosen[i] |=
                patterns_match(&patterns, profile_function_name(profile, i), module, false);
    }
    patterns_free(&patterns);
}

bool *input_matching(const struct input *input, struct profile *profile) {
    bool *chosen = mem_zeroed(profile->functions.count, sizeof *chosen);
    if (!input->function)
        return memset(chosen, true, profile->functions.count * sizeof *chosen);
    char *name = mem_string(input->function);
    name_string_types(name);
    bool named = choose_by_whole_name(name, profile, chosen);
    mem_free(name);
    if (!named || !strpbrk(input->function, ",@[(\\"))
        choose_by_patterns(input->function, profile, chosen);
    return chosen;
}

bool *input_chosen(const struct input *input, struct profile *profile) {
    bool *chosen = input_matching(input, profile);
    if (input->function && !input->may_be_empty && !memchr(chosen, true, profile->functions.count))
        fail("--function: '%s' matches no function in the profile%s", input->function,
             strchr(input->function, '*') ? "" : "; put * around a part of a name");
    return chosen;
}

enum figure option_sort(const char *name) {
    const char *names[BY_NAME + 1];
    enum figure sorts[BY_NAME + 1];
    size_t count = 0;
    for (enum figure sort = 0; sort <= BY_NAME; sort++) {
        if (!(names[count] = sort_name(sort)))
            continue;
        if (starts_with(name, names[count]) && !strcmp(name + strlen(names[count]), "_ns"))
            return sort;
        sorts[count++] = sort;
    }
    return sorts[option_choice("--sort", name, names, count)];
}
