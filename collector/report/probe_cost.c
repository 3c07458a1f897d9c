#include "collector/report/probe_cost.h"

#include "collector/analysis/call_tree.h"
#include "collector/analysis/selection.h"
#include "lib/text/demangle.h"
#include "lib/text/escape.h"
#include "lib/text/shorten.h"
#include "lib/text/style.h"

#include <string.h>
#include <sys/param.h>

#define LARGE_SHARE 0.1
#define LARGE_NS 1e6
enum { SHORT_CALL_PROBES = 10, MOST_EXCLUDED = 8 };

static double cost_per_call(const struct profile *profile, uint32_t index) {
    const struct function *function = &profile->functions.items[index];
    if (!function->calls)
        return 0;
    return profile->probe_ns * (double)function->durations.timed / (double)function->calls;
}

static void add_cost_of_subtrees(const struct profile *profile, struct probe_cost *costs) {
    double *below = mem_zeroed(profile->nodes.count, sizeof *below);
    bool *first = profile_first_nodes(profile);
    for (size_t i = profile->nodes.count; i--;) {
        const struct node *node = &profile->nodes.items[i];
        const struct function *function = &profile->functions.items[node->function];
        if (function->self_ns > 0)
            below[i] += function->upkeep_ns * node->self_ns / function->self_ns;
        if (first[i])
            costs[node->function].total_ns +=
                below[i] + (double)node->calls * profile->probe_ns / 2;
        if (node->parent != NONE)
            below[node->parent] +=
                below[i] + (double)node->calls * cost_per_call(profile, node->function);
    }
    mem_free(below);
    mem_free(first);
}

/* About one of a call's two clock reads falls inside its duration, and the other in its caller. */
struct probe_cost *probe_costs(const struct profile *profile) {
    struct probe_cost *costs = mem_zeroed(profile->functions.count, sizeof *costs);
    ARRAY_EACH (call, profile->calls)
        if (call->caller != NONE)
            costs[call->caller].self_ns +=
                (double)call->calls * cost_per_call(profile, call->callee) / 2;
    add_cost_of_subtrees(profile, costs);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        /* Half a probe is inside each sampled duration, so an estimate has it for every call. */
        double own_ns = profile->probe_ns * (double)function->durations.count / 2;
        double self_ns = costs[i].self_ns + own_ns + function->upkeep_ns,
               total_ns = costs[i].total_ns;
        total_ns = MAX(total_ns, self_ns);
        costs[i].self_ns = MIN(self_ns, function->self_ns);
        costs[i].total_ns = MIN(total_ns, function->total_ns);
    }
    return costs;
}

/* A pattern for the function, with wildcards for template arguments and for pattern syntax. */
static void add_pattern(struct buffer *list, const struct function *function) {
    struct buffer plain = {0};
    if (list->size)
        buffer_add_text(list, ",");
    size_t start = list->size;
    if (!kind_is_mark(function->kind) && *function->symbol == '_' &&
        demangle(&plain, function->symbol, NAME_PLAIN))
        collapse_brackets(list, buffer_text(&plain), "<>", 0, "*");
    else
        buffer_add_text(list, function->symbol);
    for (char *at = list->bytes + start; (at = strpbrk(at, ",@[]\\ "));)
        *at = '?';
    buffer_free(&plain);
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

/* Adds the short functions that are timed most often, and returns their timed calls. */
static double list_costly(struct buffer *list, struct profile *profile, double all_timed) {
    struct rows rows = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        double timed = (double)function->durations.timed;
        if (*function->symbol && timed > all_timed / 100 &&
            function->self_ns < SHORT_CALL_PROBES * profile->probe_ns * (double)function->calls)
            ARRAY_PUSH(rows.list, (struct row){i, i, timed});
    }
    sort_rows(rows.list.items, rows.list.count, profile, FIGURE_CALLS);
    double listed = 0;
    for (size_t i = 0; i < rows.list.count && i < MOST_EXCLUDED; i++) {
        add_pattern(list, &profile->functions.items[rows.list.items[i].function]);
        listed += rows.list.items[i].key;
    }
    mem_free(rows.list.items);
    return listed;
}

/* Takes over `excluded`. */
static void spell_command(struct buffer *command, const struct profile *profile, bool sample,
                          struct buffer *excluded) {
    struct buffer list = {0};
    buffer_add_text(command, sample ? "phprof run --sample" : "phprof run");
    if (profile->clock != CLOCK_TSC)
        buffer_printf(command, " --clock %s", clock_names[profile->clock]);
    list_patterns(&list, profile, "PHPROF_SYMBOLS");
    add_flag(command, "-s", &list);
    list_patterns(&list, profile, "PHPROF_PATCH");
    add_flag(command, "-p", &list);
    list_patterns(excluded, profile, "PHPROF_EXCLUDE");
    add_flag(command, "-x", excluded);
    buffer_add_text(command, " -- ");
    escape_shell(command, profile_first_process(profile)->program);
}

bool probe_advice(struct profile *profile, struct buffer *sentence, struct buffer *command) {
    double timed = 0, in_regions = 0, measured_ns = profile_timed_ns(profile);
    ARRAY_EACH (function, profile->functions) {
        if (kind_is_in_tree(function->kind))
            timed += (double)function->durations.timed;
        if (function->kind == KIND_REGION)
            in_regions += (double)function->durations.timed;
    }
    double cost_ns = timed * profile->probe_ns;
    if (cost_ns < LARGE_NS || cost_ns < LARGE_SHARE * measured_ns || !profile->processes.count)
        return false;

    struct buffer excluded = {0};
    bool sampled = profile_is_estimated(profile);
    double removed = list_costly(&excluded, profile, timed) / timed;
    bool sampling_helps = !sampled && in_regions < timed / 2; /* regions are never sampled */
    /* Leaving out every function would leave nothing to look at. */
    bool sample_instead = sampling_helps && (removed < 0.5 || removed >= 1);
    buffer_printf(sentence, "Probe cost can be %s of the time shown.",
                  show_share(cost_ns < measured_ns ? cost_ns / measured_ns : 1).text);
    if (sample_instead) {
        buffer_clear(&excluded);
        buffer_add_text(sentence, " To remove most of it, time only a sample of the short calls:");
    } else if (excluded.size) {
        buffer_printf(sentence, " To remove %s of it, %sleave out the hottest short functions:",
                      show_share(removed).text, sampling_helps ? "use --sample, or " : "");
    }
    if (sample_instead || excluded.size)
        spell_command(command, profile, sampled || sample_instead, &excluded);
    return true;
}
