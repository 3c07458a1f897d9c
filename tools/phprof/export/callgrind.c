/* Callgrind's format, for KCachegrind and callgrind_annotate: each function's self time, and the
 * count and inclusive time of its calls to each other function. */
#include "collector/analysis/call_tree.h"
#include "collector/analysis/groups.h"
#include "lib/text/escape.h"
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"

struct writer {
    struct export *export;
    struct label *labels;
    struct profile *graph; /* only its calls, one for each caller and callee */
    double *self_ns;       /* for each function */
    bool *functions_named, *objects_named;
};

/* Readers take the sum of the calls to a function for its total, so a recursive one has no time. */
static void add_times(struct writer *writer) {
    const struct profile *profile = writer->export->profile;
    double *totals = profile_node_totals(profile);
    bool *first = profile_first_nodes(profile);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        if (!node->calls && !(totals[i] > 0))
            continue;
        uint32_t caller = node->parent == NONE ? NONE : profile->nodes.items[node->parent].function;
        uint32_t index = profile_call(writer->graph, caller, node->function, NONE);
        struct call *call = &writer->graph->calls.items[index];
        call->total_ns += first[i] ? totals[i] : 0;
        call->calls += writer->export->focused ? node->calls : 0;
        writer->self_ns[node->function] += node->self_ns;
    }
    mem_free(totals);
    mem_free(first);
}

/* The profile's calls know who made each recursive call, which the tree does not. They have no
 * paths, so they cannot be used with --function. */
static void add_counts(struct writer *writer) {
    ARRAY_EACH (call, writer->export->profile->calls) {
        uint32_t index = profile_call(writer->graph, call->caller, call->callee, NONE);
        writer->graph->calls.items[index].calls += call->calls;
    }
}

/* Writes "KEY(NUMBER)", with the name the first time. NONE wraps round to the first number. */
static void add_alias(struct writer *writer, const char *key, uint32_t index, bool *named,
                      const char *name) {
    struct buffer *text = &writer->export->text;
    uint32_t slot = index + 1;
    export_add_number(writer->export, key, slot + 1);
    buffer_add_text(text, named[slot] ? ")" : ") ");
    if (!named[slot])
        escape_terminal(text, *name ? name : "???");
    buffer_add(text, "\n", 1);
    named[slot] = true;
}

static uint32_t module_of(const struct writer *writer, uint32_t function) {
    return function == NONE ? NONE : writer->export->profile->functions.items[function].module;
}

static void add_module(struct writer *writer, const char *object_key, uint32_t module) {
    const struct profile *profile = writer->export->profile;
    add_alias(writer, object_key, module, writer->objects_named,
              module == NONE ? "" : profile->modules.items[module].path);
}

static void add_name(struct writer *writer, const char *key, uint32_t function) {
    add_alias(writer, key, function, writer->functions_named,
              function == NONE ? "(untimed code)" : writer->labels[function].text.bytes);
}

static void add_call(struct writer *writer, uint32_t index) {
    const struct call *call = &writer->graph->calls.items[index];
    if (module_of(writer, call->callee) != module_of(writer, call->caller))
        add_module(writer, "cob=(", module_of(writer, call->callee));
    add_name(writer, "cfn=(", call->callee);
    /* With a count of 0, readers would take the time for the caller's own. */
    export_add_number(writer->export, "calls=", call->calls ? call->calls : 1);
    export_add_number(writer->export, " 0\n0 ", whole_ns(call->total_ns));
    buffer_add(&writer->export->text, "\n", 1);
    output_drain(&writer->export->output, &writer->export->text);
}

/* The first group is untimed code's. A root needs that caller only to carry its count. */
static struct groups group_by_caller(const struct writer *writer) {
    const struct profile *profile = writer->export->profile;
    uint32_t *callers = mem_zeroed(writer->graph->calls.count, sizeof *callers);
    for (size_t i = 0; i < writer->graph->calls.count; i++) {
        const struct call *call = &writer->graph->calls.items[i];
        bool needless = call->caller == NONE && profile->functions.items[call->callee].calls <= 1;
        callers[i] = needless ? NONE : call->caller + 1;
    }
    struct groups groups =
        groups_of(callers, writer->graph->calls.count, profile->functions.count + 1);
    mem_free(callers);
    return groups;
}

static void add_functions(struct writer *writer) {
    struct export *export = writer->export;
    struct groups calls = group_by_caller(writer);
    uint64_t sum_ns = 0;
    for (uint32_t group = 0; group <= export->profile->functions.count; group++) {
        uint32_t function = group - 1;
        uint64_t self_ns = function == NONE ? 0 : whole_ns(writer->self_ns[function]);
        bool calls_nothing = calls.starts[group] == calls.starts[group + 1];
        if (calls_nothing && !self_ns)
            continue;
        add_module(writer, "\nob=(", module_of(writer, function));
        add_name(writer, "fn=(", function);
        export_add_number(export, "0 ", self_ns);
        buffer_add(&export->text, "\n", 1);
        output_drain(&export->output, &export->text);
        for (uint32_t i = calls.starts[group]; i < calls.starts[group + 1]; i++)
            add_call(writer, calls.rows[i].id);
        sum_ns += self_ns;
    }
    export_add_number(export, "\ntotals: ", sum_ns);
    buffer_add(&export->text, "\n", 1);
    groups_free(&calls);
}

static void add_header(struct export *export) {
    struct buffer *text = &export->text;
    const struct process *first = profile_first_process(export->profile);
    buffer_add_text(text, "# callgrind format\nversion: 1\ncreator: phprof " PHPROF_VERSION "\n");
    if (first) {
        buffer_add_text(text, "cmd: ");
        escape_terminal(text, first->program);
        buffer_add_text(text, "\n");
    }
    ARRAY_EACH (caveat, export->caveats) {
        buffer_add_text(text, "desc: Note: ");
        escape_terminal(text, *caveat);
        buffer_add_text(text, "\n");
    }
    buffer_printf(text, "positions: line\nevent: ns : %s time in nanoseconds\nevents: ns\n\n",
                  export->profile->clock == CLOCK_CPU ? "CPU" : "Wall");
    buffer_add_text(text, "fl=(1) ???\n");
}

void export_callgrind(struct export *export) {
    struct profile *profile = export->profile;
    struct writer writer = {
        .export = export,
        .labels = labels_of(profile, (struct label_rules){.mark_estimates = true}),
        .graph = mem_zeroed(1, sizeof(struct profile)),
        .self_ns = mem_zeroed(profile->functions.count, sizeof(double)),
        .functions_named = mem_zeroed(profile->functions.count + 1, sizeof(bool)),
        .objects_named = mem_zeroed(profile->modules.count + 1, sizeof(bool)),
    };
    add_times(&writer);
    if (!export->focused)
        add_counts(&writer);
    add_header(export);
    add_functions(&writer);
    labels_free(writer.labels, profile);
    profile_free(writer.graph);
    mem_free(writer.graph);
    mem_free(writer.self_ns);
    mem_free(writer.functions_named);
    mem_free(writer.objects_named);
}
