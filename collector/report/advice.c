#include "collector/report/advice.h"

#include "collector/analysis/own_cost.h"
#include "collector/settings/settings.h"
#include "lib/text/escape.h"
#include "lib/text/style.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define LARGE_SHARE 0.1
#define LARGE_SHARE_OF_OVERVIEW 0.33 /* counting every call is meant to cost something */
#define LARGE_SHARE_WITH_SAMPLES 0.5 /* and shares then leave it out */
#define LARGE_PROBES_NS 1e6
#define LARGE_UPKEEP_NS 20e6
#define HOT_SPOT_SHARE 0.05
enum { MOST_EXCLUDED = 8, LONGEST_ARGUMENTS = 400 };

/* The cost of timed calls, by what can be done about it. */
struct causes {
    double marks_ns, named_ns, others_ns;
};

/* What the suggested command changes. */
struct remedy {
    bool samples;
    struct buffer excluded;
};

static bool is_overview(const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (process->is_overview)
            return true;
    return false;
}

static bool has_stacks(const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (function->slowest.count && function->slowest.items->stack.count)
            return true;
    return false;
}

/* The program's time and phprof's. An old profile, or a sandbox's, has only wall time. */
static double all_running_ns(const struct profile *profile) {
    double cpu_ns = profile_cpu_ns(profile);
    return (isnan(cpu_ns) ? profile_timed_ns(profile) : cpu_ns) + profile->probe_cpu_ns;
}

static struct patterns chosen_patterns(const struct profile *profile) {
    struct patterns chosen = {0};
    struct buffer error = {0};
    ARRAY_EACH (use, profile->patterns)
        if (strcmp(use->setting, "PHPROF_EXCLUDE") != 0)
            patterns_add_one(&chosen, use->pattern, strlen(use->pattern), &error);
    buffer_free(&error);
    return chosen;
}

static struct causes causes_of(const struct profile *profile) {
    struct causes causes = {0};
    struct patterns chosen = chosen_patterns(profile);
    ARRAY_EACH (function, profile->functions) {
        const char *module = profile_module_name(profile, function->module);
        double ns = timing_cost_ns(profile, function);
        if (kind_is_mark(function->kind))
            causes.marks_ns += ns;
        else if (patterns_spell_out(&chosen, function->symbol, module, true, NULL) ||
                 patterns_match_address(&chosen, function->offset, module))
            causes.named_ns += ns;
        else
            causes.others_ns += ns;
    }
    patterns_free(&chosen);
    return causes;
}

/* Wildcards stand in for what patterns would read as syntax. */
static void add_pattern(struct buffer *list, const char *name) {
    buffer_add_text(list, list->size ? "," : "");
    size_t start = list->size;
    buffer_add_text(list, name);
    for (char *at = list->bytes + start; (at = strpbrk(at, ",@[]\\ "));)
        *at = '?';
}

/* Lists the marks that cost much to time, though the program spends next to nothing in them. */
static void list_empty_marks(struct buffer *list, const struct profile *profile, double cost_ns) {
    double program_ns = MAX(all_running_ns(profile) - cost_ns, 0);
    size_t listed = 0;
    ARRAY_EACH (function, profile->functions) {
        double probes_ns = timing_cost_ns(profile, function);
        if (kind_is_mark(function->kind) && *function->symbol && probes_ns > cost_ns / 20 &&
            function->total_ns - probes_ns <= HOT_SPOT_SHARE * program_ns &&
            listed++ < MOST_EXCLUDED)
            add_pattern(list, function->symbol);
    }
}

static void list_patterns(struct buffer *list, const struct profile *profile, const char *setting) {
    ARRAY_EACH (use, profile->patterns)
        if (!strcmp(use->setting, setting))
            buffer_printf(list, "%s%s", list->size ? "," : "", use->pattern);
}

static void add_flag(struct buffer *command, const char *flag, struct buffer *list) {
    if (list->size) {
        buffer_printf(command, " %s ", flag);
        escape_shell(command, list->bytes);
    }
    buffer_free(list);
}

/* Returns false where the arguments are not known, or too long to show. */
static bool add_program(struct buffer *command, const struct profile *profile) {
    size_t start = command->size;
    for (char *const *word = profile->command_line; word && *word; word++) {
        buffer_add_text(command, " ");
        escape_shell(command, *word);
    }
    if (profile->command_line && command->size - start <= LONGEST_ARGUMENTS)
        return true;
    buffer_truncate(command, start);
    buffer_add_text(command, " ");
    escape_shell(command, profile_first_process(profile)->program);
    return false;
}

/* Ends the sentence, and takes over the remedy's list. */
static void suggest(const struct profile *profile, struct remedy *remedy, struct buffer *sentence,
                    struct buffer *command) {
    struct buffer list = {0};
    bool is_attached = profile_count_ending(profile, ENDING_DETACHED);
    if (!is_attached)
        buffer_add_text(command, "phprof run");
    else if (profile->command_line)
        buffer_printf(command, "phprof attach %s", *profile->command_line);
    else
        buffer_printf(command, "phprof attach %u", profile_first_process(profile)->pid);
    buffer_add_text(command, remedy->samples ? " --sample" : "");
    if (profile->clock != CLOCK_TSC)
        buffer_printf(command, " --clock %s", clock_names[profile->clock]);
    list_patterns(&list, profile, "PHPROF_SYMBOLS");
    add_flag(command, "-s", &list);
    list_patterns(&list, profile, "PHPROF_PATCH");
    add_flag(command, "-p", &list);
    list_patterns(&list, profile, BY_AS_WRITTEN);
    add_flag(command, "--by", &list);
    list_patterns(&remedy->excluded, profile, "PHPROF_EXCLUDE");
    add_flag(command, "-x", &remedy->excluded);
    buffer_add_text(command, is_attached ? "" : " --");
    buffer_add_text(sentence,
                    is_attached || add_program(command, profile) ? ":" : " (add any arguments):");
}

/* Appends what helps, and returns whether a command does it. */
static bool advise_on_probes(const struct profile *profile, double cost_ns, struct remedy *remedy,
                             struct buffer *sentence) {
    struct causes causes = causes_of(profile);
    if (causes.marks_ns > causes.named_ns + causes.others_ns) {
        list_empty_marks(&remedy->excluded, profile, cost_ns);
        buffer_add_text(sentence, remedy->excluded.size
                                      ? " To leave out the marks that hold next to nothing"
                                      : " Put the busiest marks around larger pieces of work.");
        return remedy->excluded.size;
    }
    if (causes.named_ns > causes.others_ns)
        buffer_add_text(sentence, " A function that is named is timed on every call.");
    if (remedy->samples) {
        buffer_add_text(sentence,
                        profile->has_samples
                            ? " The shares leave it out."
                            : " Trust the counts of short functions more than their times.");
        return false;
    }
    buffer_add_text(sentence, causes.named_ns > causes.others_ns
                                  ? " For shares that leave this cost out"
                                  : " To count every call, but time only where that is cheap");
    remedy->samples = true;
    return true;
}

bool probe_advice(struct profile *profile, struct buffer *sentence, struct buffer *command) {
    struct own_cost cost = own_cost_of(profile);
    double probes_ns = MAX(cost.timed_ns + cost.counted_ns, profile->probe_cpu_ns - cost.upkeep_ns);
    double cost_ns = probes_ns + cost.upkeep_ns, share = MIN(cost_ns / all_running_ns(profile), 1);
    double large = profile->has_samples   ? LARGE_SHARE_WITH_SAMPLES
                   : is_overview(profile) ? LARGE_SHARE_OF_OVERVIEW
                                          : LARGE_SHARE;
    bool probes_matter = probes_ns >= LARGE_PROBES_NS &&
                         probes_ns >= large * (all_running_ns(profile) - cost.upkeep_ns);
    bool upkeep_matters = cost.upkeep_ns >= LARGE_UPKEEP_NS && share >= large &&
                          (!probes_matter || cost.upkeep_ns > probes_ns);
    if (!profile->processes.count || !(probes_matter || upkeep_matters))
        return false;
    buffer_printf(sentence, "Probe cost can be %s of the running time.", show_share(share).text);
    struct remedy remedy = {.samples = is_overview(profile)};
    bool stacks_matter = upkeep_matters && has_stacks(profile);
    if (upkeep_matters)
        buffer_printf(sentence, " Much of it goes to %s, which is in no call's time.",
                      stacks_matter ? "--stacks" : "preparing functions and call paths");
    bool has_command = probes_matter && advise_on_probes(profile, cost_ns, &remedy, sentence);
    if (!has_command && stacks_matter)
        buffer_add_text(sentence, " To do without");
    if (has_command || stacks_matter)
        suggest(profile, &remedy, sentence, command);
    return true;
}
