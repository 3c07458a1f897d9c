#include "collector/profile/figures.h"
#include "collector/profile/phase_usage.h"
#include "collector/profile/twins.h"
#include "collector/profile/values.h"

#include <string.h>
#include <sys/param.h>

struct merge {
    struct profile *into;
    const struct profile *from;
    const struct merge_options *options;
    /* Where each record of `from` went. A function that is left out goes to NONE. */
    uint32_t *modules, *sites, *functions, *nodes;
    uint32_t first_thread;
    /* Where functions map one to one, a record that refers to a new one is new itself. That spares
     * most searches when a large profile is read. */
    bool is_one_to_one;
    uint32_t old_functions, old_nodes;
};

static bool is_new(const struct merge *merge, uint32_t index, uint32_t old_count) {
    return merge->is_one_to_one && index != NONE && index >= old_count;
}

static void merge_clock(struct profile *into, const struct profile *from) {
    double ours = into->probe_ns > 0 ? (double)into->processes.count : 0;
    double theirs = from->probe_ns > 0 ? (double)from->processes.count : 0;
    if (theirs > 0)
        into->probe_ns += (from->probe_ns - into->probe_ns) * (theirs / (ours + theirs));
    into->clock = MAX(into->clock, from->clock);
}

static void merge_grid(struct grid *into, struct grid from) {
    if (from.step_ns && (!into->step_ns || from.start_unix_ns < into->start_unix_ns))
        into->start_unix_ns = from.start_unix_ns;
    into->step_ns = MAX(into->step_ns, from.step_ns);
}

static void merge_places(struct merge *merge) {
    const struct profile *from = merge->from;
    for (size_t i = 0; i < from->modules.count; i++) {
        const struct module *module = &from->modules.items[i];
        merge->modules[i] = profile_module(merge->into, module->path, module->build_id);
    }
    for (size_t i = 0; i < from->sites.count; i++) {
        const struct site *site = &from->sites.items[i];
        merge->sites[i] = profile_site(merge->into, renumbered(merge->modules, site->module),
                                       site->offset, site->inlined);
    }
}

void memory_use_merge(struct memory_use *into, const struct memory_use *from) {
    into->rss_kb = MAX(into->rss_kb, from->rss_kb);
    into->pss_kb = MAX(into->pss_kb, from->pss_kb);
    into->peak_rss_kb = MAX(into->peak_rss_kb, from->peak_rss_kb);
    into->peak_growth_kb = MAX(into->peak_growth_kb, from->peak_growth_kb);
}

static uint32_t merge_function(struct merge *merge, const struct function *function) {
    const bool *wanted = merge->options->only_functions;
    if (!function_is_in_phase(function, merge->options->only_phase) ||
        (wanted && !wanted[function - merge->from->functions.items]))
        return NONE;
    struct function key = *function;
    key.module = renumbered(merge->modules, function->module);
    if (!merge->options->keep_phases)
        key.phase = "";
    uint32_t index = profile_function(merge->into, &key);
    struct function *into = &merge->into->functions.items[index];
    into->kind = MIN(into->kind, function->kind); /* any one, whatever the order of merging */
    into->code_offset = MAX(into->code_offset, function->code_offset);
    function_add_figures(into, function);
    if (function->outlined)
        into->outlined = profile_string(merge->into, function->outlined);
    twins_set(merge->into, index, function->twins);
    return index;
}

/* The children of a node that is left out move up to its parent. */
static uint32_t merge_node(struct merge *merge, const struct node *node) {
    uint32_t parent = renumbered(merge->nodes, node->parent);
    uint32_t function = merge->functions[node->function];
    if (function == NONE)
        return parent;
    uint32_t index = (uint32_t)merge->into->nodes.count;
    if (is_new(merge, function, merge->old_functions) || is_new(merge, parent, merge->old_nodes))
        ARRAY_PUSH(merge->into->nodes, (struct node){.parent = parent, .function = function});
    else
        index = profile_node(merge->into, parent, function);
    merge->into->nodes.items[index].calls += node->calls;
    merge->into->nodes.items[index].self_ns += node->self_ns;
    parts_add(&merge->into->nodes.items[index].parts, node->parts);
    return index;
}

static void merge_call(struct merge *merge, const struct call *call) {
    uint32_t callee = merge->functions[call->callee];
    if (callee == NONE)
        return;
    uint32_t caller = renumbered(merge->functions, call->caller);
    if (caller != NONE && merge->from->functions.items[call->callee].estimated)
        merge->into->functions.items[caller].self_estimated = true;
    uint32_t index = (uint32_t)merge->into->calls.count,
             site = renumbered(merge->sites, call->site);
    if (is_new(merge, caller, merge->old_functions) || is_new(merge, callee, merge->old_functions))
        ARRAY_PUSH(merge->into->calls,
                   (struct call){.caller = caller, .callee = callee, .site = site});
    else
        index = profile_call(merge->into, caller, callee, site);
    merge->into->calls.items[index].calls += call->calls;
    merge->into->calls.items[index].total_ns += call->total_ns;
    merge->into->calls.items[index].nested_ns += call->nested_ns;
}

static void merge_value(struct merge *merge, const struct value *value) {
    uint32_t function = merge->functions[value->function];
    if (function == NONE)
        return;
    struct value *into = profile_value(merge->into, function, value->key, value->text);
    function_add_figures(&into->figures, &value->figures);
    ARRAY_EACH (calls, value->callers)
        value_add_caller(into, (struct call){renumbered(merge->functions, calls->caller), function,
                                             renumbered(merge->sites, calls->site), calls->calls,
                                             calls->total_ns, 0});
}

static void merge_callee(struct merge *merge, struct callee callee, struct slow_call *into) {
    if ((callee.function = merge->functions[callee.function]) != NONE)
        ARRAY_PUSH(into->inside, callee);
}

/* Only as many are truly the slowest as each side has kept. */
static void merge_slow_calls(struct merge *merge, const struct function *from, uint32_t index) {
    if (index == NONE || !from->slowest.count)
        return;
    struct function *into = &merge->into->functions.items[index];
    into->slowest_kept = MIN(function_slowest_kept(from),
                             into->slowest.count ? function_slowest_kept(into) : MOST_SLOWEST);
    ARRAY_EACH (call, from->slowest) {
        struct slow_call copy = *call;
        copy.thread = call->thread == NONE ? NONE : merge->first_thread + call->thread;
        copy.node = renumbered(merge->nodes, call->node);
        copy.site = renumbered(merge->sites, call->site);
        copy.value = call->value ? profile_string(merge->into, call->value) : NULL;
        memset(&copy.stack, 0, sizeof copy.stack);
        memset(&copy.inside, 0, sizeof copy.inside);
        ARRAY_EACH (site, call->stack)
            ARRAY_PUSH(copy.stack, merge->sites[*site]);
        ARRAY_EACH (callee, call->inside)
            merge_callee(merge, *callee, &copy);
        function_add_slow_call(into, &copy);
    }
}

static void merge_thread(struct merge *merge, const struct thread *thread, uint32_t first_process) {
    struct thread copy = {.process = first_process + thread->process,
                          .tid = thread->tid,
                          .name = profile_string(merge->into, thread->name),
                          .threads = thread->threads,
                          .team_number = thread->team_number};
    struct subtotal subtotal;
    for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);) {
        subtotal.function = merge->functions[subtotal.function];
        if (subtotal.function != NONE)
            thread_add_subtotal(&copy, &subtotal);
    }
    ARRAY_EACH (work, thread->team_work)
        if (merge->functions[work->function] != NONE)
            ARRAY_PUSH(copy.team_work,
                       (struct team_work){merge->functions[work->function], work->ns});
    ARRAY_EACH (call, thread->open_calls) {
        struct open_call open = *call;
        if ((open.function = merge->functions[call->function]) != NONE)
            ARRAY_PUSH(copy.open_calls, open);
    }
    /* Subtotals are what grows with a job's size, so they keep no room to spare. */
    if (copy.subtotals.size) {
        copy.subtotals.capacity = copy.subtotals.size + 1;
        copy.subtotals.bytes = mem_resize(copy.subtotals.bytes, copy.subtotals.capacity);
    }
    ARRAY_PUSH(merge->into->threads, copy);
}

static void merge_processes(struct merge *merge) {
    struct profile *into = merge->into;
    const char *phase = merge->options->only_phase;
    double part =
        phase ? ratio(phase_cpu_ns(merge->from, phase), profile_recorded_usage(merge->from).cpu_ns)
              : 1;
    ARRAY_EACH (thread, merge->from->threads)
        merge_thread(merge, thread, (uint32_t)into->processes.count);
    ARRAY_EACH (process, merge->from->processes) {
        struct process copy = *process;
        copy.cpu_ns *= part;
        copy.preempted_ns *= part;
        copy.program = profile_string(into, process->program);
        copy.host = profile_string(into, process->host);
        ARRAY_PUSH(into->processes, copy);
    }
    ARRAY_EACH (identity, merge->from->absorbed)
        ARRAY_PUSH(into->absorbed, *identity);
    ARRAY_EACH (event, merge->from->events) {
        struct event copy = *event;
        copy.thread += merge->first_thread;
        copy.label = event->label ? profile_string(into, event->label) : NULL;
        copy.function = merge->functions[event->function];
        if (copy.function != NONE)
            ARRAY_PUSH(into->events, copy);
    }
}

static void merge_counter(struct merge *merge, const struct counter *counter) {
    const struct merge_options *options = merge->options;
    if (options->only_phase && strcmp(counter->phase, options->only_phase) != 0)
        return;
    struct counter *into =
        profile_counter(merge->into, counter->name, options->keep_phases ? counter->phase : "");
    counter_add(into, counter->sum);
    ARRAY_EACH (step, counter->steps)
        ARRAY_PUSH(into->steps, *step);
}

/* Whether `count` indexes, each below `limit`, are all different, and none is NONE. */
static bool are_distinct(const uint32_t *indexes, size_t count, size_t limit) {
    bool *seen = mem_zeroed(limit, sizeof *seen);
    size_t i = 0;
    for (; i < count && indexes[i] != NONE && !seen[indexes[i]]; i++)
        seen[indexes[i]] = true;
    mem_free(seen);
    return i == count;
}

static void merge_records(struct merge *merge) {
    const struct profile *from = merge->from;
    merge_places(merge);
    for (size_t i = 0; i < from->functions.count; i++)
        merge->functions[i] = merge_function(merge, &from->functions.items[i]);
    merge->is_one_to_one =
        merge->into->functions.count > merge->old_functions &&
        are_distinct(merge->functions, from->functions.count, merge->into->functions.count) &&
        are_distinct(merge->sites, from->sites.count, merge->into->sites.count);
    for (size_t i = 0; i < from->nodes.count; i++)
        merge->nodes[i] = merge_node(merge, &from->nodes.items[i]);
    for (size_t i = 0; i < from->functions.count; i++)
        merge_slow_calls(merge, &from->functions.items[i], merge->functions[i]);
    ARRAY_EACH (call, from->calls)
        merge_call(merge, call);
    ARRAY_EACH (value, from->values)
        merge_value(merge, value);
    values_limit(merge->into);
    merge_processes(merge);
    ARRAY_EACH (counter, from->counters)
        merge_counter(merge, counter);
    ARRAY_EACH (note, from->notes)
        profile_note(merge->into, note->text, note->count);
    ARRAY_EACH (use, from->patterns)
        profile_pattern(merge->into, use->setting, use->pattern, use->matched);
}

bool profile_is_as_merged(const struct profile *profile, const struct merge_options *options) {
    ARRAY_EACH (function, profile->functions)
        if (function->estimated || (*function->phase && !options->keep_phases))
            return false;
    ARRAY_EACH (counter, profile->counters)
        if (*counter->phase && !options->keep_phases)
            return false;
    return !options->only_phase;
}

bool profile_merge(struct profile *into, const struct profile *from,
                   const struct merge_options *options, struct buffer *error) {
    if (into->processes.count && (into->clock == CLOCK_CPU) != (from->clock == CLOCK_CPU)) {
        buffer_printf(error, "CPU time cannot be merged with wall time (clock %s against %s)",
                      clock_names[from->clock], clock_names[into->clock]);
        return false;
    }
    struct merge merge = {
        .into = into,
        .from = from,
        .options = options,
        .modules = mem_zeroed(from->modules.count, sizeof(uint32_t)),
        .sites = mem_zeroed(from->sites.count, sizeof(uint32_t)),
        .functions = mem_zeroed(from->functions.count, sizeof(uint32_t)),
        .nodes = mem_zeroed(from->nodes.count, sizeof(uint32_t)),
        .old_functions = (uint32_t)into->functions.count,
        .old_nodes = (uint32_t)into->nodes.count,
        .first_thread = (uint32_t)into->threads.count,
    };
    const char *phase = options->only_phase ? options->only_phase : from->only_phase;
    if (phase) {
        into->only_phase = profile_string(into, phase);
        phase_sums_add(&into->all_phases,
                       from->only_phase ? from->all_phases : phase_sums_of(from, NULL));
    }
    if (from->stretch.to_ns)
        into->stretch = from->stretch;
    merge_clock(into, from);
    merge_grid(&into->grid, from->grid);
    intervals_merge(&into->intervals, &from->intervals, options->only_phase);
    merge_records(&merge);
    mem_free(merge.modules);
    mem_free(merge.sites);
    mem_free(merge.functions);
    mem_free(merge.nodes);
    return true;
}
