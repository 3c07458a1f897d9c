/* Callgrind's format, for KCachegrind and callgrind_annotate: each function's self time, and the
 * count and inclusive time of its calls to each other function. */
#include "collector/analysis/call_pairs.h"
#include "collector/analysis/groups.h"
#include "collector/analysis/wrappers.h"
#include "lib/base/hash.h"
#include "lib/text/escape.h"
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"
#include "tools/phprof/export/line_map.h"

struct cost {
    double ns;
    struct self_parts parts;
};

struct writer {
    struct export *export;
    struct label *labels;
    struct call_pairs pairs;
    struct cost *selves; /* for each function */
    bool *functions_named, *objects_named, *files_named;
    struct line_map lines;
    struct map files; /* by hash: the first function in each, plus 1 */
};

/* The profile's calls know who made each recursive call, which the tree does not. But they have
 * neither paths, for --function, nor the callers that only samples show. */
static void count_calls(struct writer *writer) {
    const struct export *export = writer->export;
    const struct profile *profile = export->profile;
    if (!export->focused && !profile->has_samples) {
        ARRAY_EACH (pair, writer->pairs.list)
            pair->calls = 0;
        ARRAY_EACH (call, profile->calls)
            if (!profile->functions.items[call->callee].counted_calls)
                call_pair(&writer->pairs, call->caller, call->callee)->calls += call->calls;
    }
    uint64_t *pathless = export_pathless_calls(export);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (pathless[i])
            call_pair(&writer->pairs, NONE, i)->calls += pathless[i];
    mem_free(pathless);
}

/* Appends a value for each event, and ends the line. */
static void add_cost(struct export *export, const char *prefix, struct cost cost) {
    export_add_number(export, prefix,
                      whole_ns(export->measure.is_running ? cost.parts.cpu_ns : cost.ns));
    if (export->measure.is_running) {
        export_add_number(export, " ", whole_ns(cost.ns));
        export_add_number(export, " ", whole_ns(cost.parts.blocked_ns));
        export_add_number(export, " ", whole_ns(cost.parts.preempted_ns));
    }
    buffer_add(&export->text, "\n", 1);
    output_drain(&export->output, &export->text);
}

/* In whole nanoseconds, so that the file's totals are the sums of its lines. */
static void cost_add(struct cost *sum, double ns, struct self_parts parts) {
    sum->ns += (double)whole_ns(ns);
    parts_add(&sum->parts, (struct self_parts){(double)whole_ns(parts.cpu_ns),
                                               (double)whole_ns(parts.blocked_ns),
                                               (double)whole_ns(parts.preempted_ns)});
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

static struct definition definition_of(const struct writer *writer, uint32_t function) {
    return function == NONE ? (struct definition){"", 0} : writer->lines.definitions[function];
}

static void add_file(struct writer *writer, const char *key, uint32_t function) {
    const char *file = definition_of(writer, function).file;
    uint64_t hash = hash_text(file, 0);
    if (*file && !map_get(&writer->files, hash))
        map_put(&writer->files, hash, function + 1);
    add_alias(writer, key, (uint32_t)map_get(&writer->files, hash) - 1, writer->files_named, file);
}

/* Readers take the sum of the calls to a function for its total, so a recursive one has no time. */
static void add_call(struct writer *writer, uint32_t index) {
    const struct call_pair *call = &writer->pairs.list.items[index];
    if (module_of(writer, call->callee) != module_of(writer, call->caller))
        add_module(writer, "cob=(", module_of(writer, call->callee));
    struct definition caller = definition_of(writer, call->caller),
                      callee = definition_of(writer, call->callee);
    if (strcmp(caller.file, callee.file) != 0)
        add_file(writer, "cfi=(", call->callee);
    add_name(writer, "cfn=(", call->callee);
    /* With a count of 0, readers would take the time for the caller's own. */
    export_add_number(writer->export, "calls=", call->calls ? call->calls : 1);
    export_add_number(writer->export, " ", callee.line);
    export_add_number(writer->export, "\n",
                      line_of_calls(&writer->lines, call->caller, call->callee) ?: caller.line);
    add_cost(writer->export, " ", (struct cost){call->total_ns, call->parts});
}

/* The first group is untimed code's. A root needs that caller only to carry its count. */
static struct groups group_by_caller(const struct writer *writer) {
    const struct profile *profile = writer->export->profile;
    uint32_t *callers = mem_zeroed(writer->pairs.list.count, sizeof *callers);
    for (size_t i = 0; i < writer->pairs.list.count; i++) {
        const struct call_pair *call = &writer->pairs.list.items[i];
        bool needless = call->caller == NONE && !profile->has_samples &&
                        profile->functions.items[call->callee].calls <= 1;
        callers[i] = needless ? NONE : call->caller + 1;
    }
    struct groups groups =
        groups_of(callers, writer->pairs.list.count, profile->functions.count + 1);
    mem_free(callers);
    return groups;
}

static void add_functions(struct writer *writer) {
    struct export *export = writer->export;
    struct groups calls = group_by_caller(writer);
    struct cost sum = {0};
    for (uint32_t group = 0; group <= export->profile->functions.count; group++) {
        uint32_t function = group - 1;
        struct cost self = function == NONE ? (struct cost){0} : writer->selves[function];
        bool calls_nothing = calls.starts[group] == calls.starts[group + 1];
        if (calls_nothing && !whole_ns(self.ns + self.parts.cpu_ns))
            continue;
        add_module(writer, "\nob=(", module_of(writer, function));
        add_file(writer, "fl=(", function);
        add_name(writer, "fn=(", function);
        export_add_number(export, "", definition_of(writer, function).line);
        add_cost(export, " ", self);
        for (uint32_t i = calls.starts[group]; i < calls.starts[group + 1]; i++)
            add_call(writer, calls.rows[i].id);
        cost_add(&sum, self.ns, self.parts);
    }
    add_cost(export, "\ntotals: ", sum);
    groups_free(&calls);
}

static void add_header(struct export *export) {
    struct buffer *text = &export->text;
    const struct process *named = profile_main_process(export->profile);
    buffer_add_text(text, "# callgrind format\nversion: 1\ncreator: phprof " PHPROF_VERSION "\n");
    if (named) {
        buffer_add_text(text, "cmd: ");
        escape_terminal(text, named->program);
        buffer_add_text(text, "\n");
    }
    ARRAY_EACH (caveat, export->caveats) {
        buffer_add_text(text, "desc: Note: ");
        escape_terminal(text, *caveat);
        buffer_add_text(text, "\n");
    }
    buffer_printf(text, "positions: line\nevent: ns : %s time in nanoseconds\n",
                  export->profile->clock == CLOCK_CPU ? "CPU" : "Wall");
    buffer_add_text(text, export->measure.is_running
                              ? "event: cpu_ns : Running time in nanoseconds\n"
                                "event: blocked_ns : Blocked time in nanoseconds\n"
                                "event: preempted_ns : Preempted time in nanoseconds\n"
                                "events: cpu_ns ns blocked_ns preempted_ns\n\n"
                              : "events: ns\n\n");
}

void export_callgrind(struct export *export) {
    struct profile *profile = export->profile;
    struct writer writer = {
        .export = export,
        .labels = labels_of(profile, (struct label_rules){.mark_estimates = true}),
        .pairs = call_pairs_of(profile, NULL, false),
        .selves = mem_zeroed(profile->functions.count, sizeof(struct cost)),
        .functions_named = mem_zeroed(profile->functions.count + 1, sizeof(bool)),
        .files_named = mem_zeroed(profile->functions.count + 1, sizeof(bool)),
        .lines = line_map_of(profile),
        .objects_named = mem_zeroed(profile->modules.count + 1, sizeof(bool)),
    };
    ARRAY_EACH (node, profile->nodes) {
        writer.selves[node->function].ns += node->self_ns;
        parts_add(&writer.selves[node->function].parts, node->parts);
    }
    count_calls(&writer);
    add_header(export);
    add_functions(&writer);
    labels_free(writer.labels, profile);
    call_pairs_free(&writer.pairs);
    mem_free(writer.selves);
    mem_free(writer.functions_named);
    mem_free(writer.objects_named);
    mem_free(writer.files_named);
    line_map_free(&writer.lines);
    map_free(&writer.files);
}
