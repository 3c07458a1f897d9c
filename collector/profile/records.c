/* One description of each record serves both writing and reading, so the two cannot disagree. */
#include "collector/profile/records.h"

#include "collector/profile/figures.h"

static void process_codec(struct codec *codec, struct process *process) {
    text(codec, &process->program);
    text(codec, &process->host);
    SMALL(process->pid, UINT32_MAX);
    SMALL(process->parent_pid, UINT32_MAX);
    BIASED(process->rank, 1U, 1U + INT32_MAX);
    SMALL(process->ending, ENDING_DETACHED);
    SMALL(process->default_source, true);
    large(codec, (uint64_t *)&process->started_unix_ns);
    real(codec, &process->wall_ns);
    real(codec, &process->ticks_per_ns);
    large(codec, &process->table_bytes);
    if (!codec->out)
        process->exit_status = -1;
}

static void outcome_codec(struct codec *codec, struct process *process) {
    SMALL(process->is_first, true);
    BIASED(process->exit_status, 1U, 1U + UINT8_MAX);
    SMALL(process->signal, INT8_MAX);
    large(codec, &process->folded);
    SMALL(process->lost_detail, true);
    large(codec, &process->lost_calls);
}

static void reset_codec(struct codec *codec, struct process *process) {
    SMALL(process->resets, UINT32_MAX);
    real(codec, &process->unrecorded_ns);
}

static void usage_codec(struct codec *codec, struct process *process) {
    SMALL(process->is_overview, true);
    real(codec, &process->cpu_ns);
    real(codec, &process->preempted_ns);
    real(codec, &process->upkeep_ns);
    real(codec, &process->sample_ns);
    SMALL(process->samples_kernel, true);
}

static void module_codec(struct codec *codec, struct module *module) {
    text(codec, &module->path);
    text(codec, &module->build_id);
}

static void site_codec(struct codec *codec, struct site *site) {
    index_or_none(codec, &site->module, codec->profile->modules.count);
    large(codec, &site->offset);
    SMALL(site->inlined, true);
    if (!codec->out)
        site->function = site->file = "";
}

/* Each key is stored as the number of keys skipped before it. */
static void buckets_codec(struct codec *codec, struct durations *durations) {
    size_t count = number(codec, durations->buckets.count, BUCKET_KEYS);
    if (!codec->out && count && !codec->damaged) {
        durations->buckets.items = mem_zeroed(count, sizeof(struct bucket));
        durations->buckets.count = durations->buckets.capacity = count;
    }
    uint32_t lowest = 0;
    ARRAY_EACH (bucket, durations->buckets) {
        BIASED(bucket->key, -lowest, BUCKET_KEYS);
        large(codec, &bucket->count);
        lowest = bucket->key + 1;
    }
    require(codec, lowest <= BUCKET_KEYS);
}

static void durations_codec(struct codec *codec, struct durations *durations) {
    large(codec, &durations->timed);
    large(codec, &durations->count);
    if (!durations->count)
        return;
    real(codec, &durations->sum_ns);
    real(codec, &durations->squared_deviations);
    real(codec, &durations->min_ns);
    real(codec, &durations->max_ns);
    buckets_codec(codec, durations);
}

static void function_codec(struct codec *codec, struct function *function) {
    text(codec, &function->symbol);
    index_or_none(codec, &function->module, codec->profile->modules.count);
    large(codec, &function->offset);
    SMALL(function->kind, KIND_COUNT - 1);
    text(codec, &function->phase);
    large(codec, &function->calls);
    real(codec, &function->total_ns);
    real(codec, &function->self_ns);
    real(codec, &function->upkeep_ns);
    SMALL(function->estimated, true);
    if (function->estimated)
        real(codec, &function->total_variance);
    SMALL(function->has_cpu_time, true);
    if (function->has_cpu_time)
        real(codec, &function->cpu_ns);
    if (function->kind == KIND_PHASE) {
        large(codec, &function->memory.rss_kb);
        large(codec, &function->memory.pss_kb);
        large(codec, &function->memory.peak_rss_kb);
        large(codec, &function->memory.peak_growth_kb);
    }
    durations_codec(codec, &function->durations);
}

static inline void node_codec(struct codec *codec, struct node *node) {
    index_or_none(codec, &node->parent, (size_t)(node - codec->profile->nodes.items));
    index_into(codec, &node->function, codec->profile->functions.count);
    large(codec, &node->calls);
    real(codec, &node->self_ns);
}

/* Most nodes never waited, and take one byte. */
static inline void node_parts_codec(struct codec *codec, struct node *node) {
    struct self_parts *parts = &node->parts;
    bool only_ran = parts->cpu_ns == node->self_ns && !parts->blocked_ns && !parts->preempted_ns;
    if (!number(codec, only_ran, true)) {
        real(codec, &parts->cpu_ns);
        real(codec, &parts->blocked_ns);
        real(codec, &parts->preempted_ns);
    } else if (!codec->out) {
        parts->cpu_ns = node->self_ns;
    }
}

static void call_codec(struct codec *codec, struct call *call) {
    index_or_none(codec, &call->caller, codec->profile->functions.count);
    index_into(codec, &call->callee, codec->profile->functions.count);
    index_or_none(codec, &call->site, codec->profile->sites.count);
    large(codec, &call->calls);
    real(codec, &call->total_ns);
}

static void value_codec(struct codec *codec, struct value *value) {
    struct function *row = &value->figures;
    index_into(codec, &value->function, codec->profile->functions.count);
    require(codec, !codec->damaged &&
                       codec->profile->functions.items[value->function].kind != KIND_SAMPLED);
    text(codec, &value->key);
    text(codec, &value->text);
    large(codec, &row->calls);
    large(codec, &row->checked_calls);
    large(codec, &row->errors);
    real(codec, &row->total_ns);
    real(codec, &row->parts.cpu_ns);
    real(codec, &row->parts.blocked_ns);
    real(codec, &row->parts.preempted_ns);
    durations_codec(codec, &row->durations);
    LIST(value->callers, NONE, call_codec);
}

/* Before format 3, a subtotal ended with its self time. */
static void add_missing_parts(struct codec *codec, struct thread *thread) {
    struct buffer old = thread->subtotals;
    thread->subtotals = (struct buffer){0};
    for (size_t at = 0, fields = 1; at < old.size && !codec->damaged; fields++) {
        uint64_t field = 0;
        require(codec, varint_read(old.bytes, old.size, &at, &field));
        varint_add(&thread->subtotals, field);
        if (fields % 4 == 0)
            buffer_add(&thread->subtotals, "\0\0\0", 3);
    }
    buffer_free(&old);
}

static void bytes_codec(struct codec *codec, struct buffer *field) {
    size_t size = number(codec, field->size, codec->size);
    if (codec->out)
        return buffer_add(codec->out, field->bytes, size);
    require(codec, size <= codec->size - codec->cursor);
    if (codec->damaged)
        return;
    buffer_add(field, codec->bytes + codec->cursor, size);
    codec->cursor += size;
}

static void subtotals_codec(struct codec *codec, struct thread *thread) {
    bytes_codec(codec, &thread->subtotals);
    if (codec->out || codec->damaged)
        return;
    if (codec->version < 3)
        add_missing_parts(codec, thread);
    size_t cursor = 0;
    for (struct subtotal subtotal; thread_next_subtotal(thread, &cursor, &subtotal);)
        require(codec, subtotal.function < codec->profile->functions.count);
    require(codec, cursor == thread->subtotals.size);
}

static void thread_codec(struct codec *codec, struct thread *thread) {
    index_into(codec, &thread->process, codec->profile->processes.count);
    SMALL(thread->tid, UINT32_MAX);
    text(codec, &thread->name);
    large(codec, &thread->threads);
    subtotals_codec(codec, thread);
}

static void team_work_codec(struct codec *codec, struct team_work *work) {
    index_into(codec, &work->function, codec->profile->functions.count);
    real(codec, &work->ns);
}

static void team_codec(struct codec *codec, struct thread *thread) {
    SMALL(thread->team_number, INT32_MAX);
    LIST(thread->team_work, NONE, team_work_codec);
}

static void path_codec(struct codec *codec, struct sampled_path *path) {
    index_into(codec, &path->node, codec->profile->nodes.count);
    real(codec, &path->ns);
}

static void step_codec(struct codec *codec, struct counter_step *step) {
    large(codec, (uint64_t *)&step->unix_ns);
    large(codec, (uint64_t *)&step->amount);
}

static void counter_codec(struct codec *codec, struct counter *counter) {
    text(codec, &counter->name);
    text(codec, &counter->phase);
    large(codec, (uint64_t *)&counter->sum);
    LIST(counter->steps, NONE, step_codec);
}

static void stack_site_codec(struct codec *codec, uint32_t *site) {
    index_into(codec, site, codec->profile->sites.count);
}

static void slow_call_codec(struct codec *codec, struct slow_call *call) {
    real(codec, &call->duration_ns);
    real(codec, &call->start_ns);
    index_or_none(codec, &call->thread, codec->profile->threads.count);
    SMALL(call->tid, UINT32_MAX);
    index_or_none(codec, &call->node, codec->profile->nodes.count);
    index_or_none(codec, &call->site, codec->profile->sites.count);
    LIST(call->stack, NONE, stack_site_codec);
}

static void callee_codec(struct codec *codec, struct callee *callee) {
    index_into(codec, &callee->function, codec->profile->functions.count);
    large(codec, &callee->calls);
    real(codec, &callee->total_ns);
    real(codec, &callee->self_ns);
}

/* Most calls neither waited nor have callees, and take one byte. */
static void slow_inside_codec(struct codec *codec, struct slow_call *call) {
    enum { HAS_WAITS = 1, HAS_INSIDE = 2, HAS_FIGURES = 4, HAS_VALUE = 8 };
    bool any = call->blocked_ns || call->preempted_ns || call->missing_ns || call->inside.count;
    uint64_t flags = number(codec,
                            call->has_waits * HAS_WAITS | call->has_inside * HAS_INSIDE |
                                any * HAS_FIGURES | (call->value ? HAS_VALUE : 0),
                            2 * HAS_VALUE - 1);
    call->has_waits = flags & HAS_WAITS;
    call->has_inside = flags & HAS_INSIDE;
    if (call->thread == NONE)
        large(codec, (uint64_t *)&call->origin_unix_ns);
    if (codec->out ? call->value != NULL : flags & HAS_VALUE)
        text(codec, &call->value);
    if (!(flags & HAS_FIGURES))
        return;
    real(codec, &call->blocked_ns);
    real(codec, &call->preempted_ns);
    real(codec, &call->missing_ns);
    LIST(call->inside, CALLEES_KEPT, callee_codec);
}

static void slowest_inside_codec(struct codec *codec, struct function *function) {
    SMALL(function->slowest_kept, MOST_SLOWEST);
    ARRAY_EACH (call, function->slowest)
        slow_inside_codec(codec, call);
}

static void open_call_codec(struct codec *codec, struct open_call *call) {
    index_into(codec, &call->function, codec->profile->functions.count);
    SMALL(call->tid, UINT32_MAX);
    SMALL(call->depth, UINT32_MAX);
    SMALL(call->is_suspended, true);
    real(codec, &call->start_ns);
    real(codec, &call->duration_ns);
}

static void event_codec(struct codec *codec, struct event *event) {
    index_into(codec, &event->thread, codec->profile->threads.count);
    SMALL(event->tid, UINT32_MAX);
    index_into(codec, &event->function, codec->profile->functions.count);
    real(codec, &event->start_ns);
    real(codec, &event->duration_ns);
}

static void note_codec(struct codec *codec, struct note *note) {
    text(codec, &note->text);
    large(codec, &note->count);
}

static void pattern_codec(struct codec *codec, struct pattern_use *use) {
    text(codec, &use->setting);
    text(codec, &use->pattern);
    SMALL(use->matched, true);
}

static void optional_text(struct codec *codec, const char **field) {
    const char *value = *field ? *field : "";
    text(codec, &value);
    *field = *value ? value : NULL;
}

static void clock_codec(struct codec *codec) {
    SMALL(codec->profile->clock, CLOCK_COUNT - 1);
    real(codec, &codec->profile->probe_ns);
}

static void intervals_codec(struct codec *codec) {
    struct profile *profile = codec->profile;
    large(codec, &profile->grid.start_unix_ns);
    large(codec, &profile->grid.step_ns);
    require(codec, grid_is_sound(profile->grid));
    if (codec->out)
        intervals_encode(&profile->intervals, codec->out);
    else if (profile->grid.step_ns)
        codec->cursor += intervals_decode(codec->bytes + codec->cursor, codec->size - codec->cursor,
                                          &profile->intervals);
}

/* A list section holds records. A column section adds fields to each record of an earlier list. */
#define LIST_SECTION(list, item_codec)                                                             \
    static void list##_codec(struct codec *codec) {                                                \
        LIST(codec->profile->list, NONE, item_codec);                                              \
    }
#define COLUMN_SECTION(name, list, statement)                                                      \
    static void name##_codec(struct codec *codec) {                                                \
        ARRAY_EACH (item, codec->profile->list)                                                    \
            statement;                                                                             \
    }

LIST_SECTION(processes, process_codec)
LIST_SECTION(modules, module_codec)
LIST_SECTION(sites, site_codec)
LIST_SECTION(functions, function_codec)
LIST_SECTION(nodes, node_codec)
LIST_SECTION(calls, call_codec)
LIST_SECTION(threads, thread_codec)
COLUMN_SECTION(slowest, functions, LIST(item->slowest, MOST_SLOWEST, slow_call_codec))
LIST_SECTION(events, event_codec)
LIST_SECTION(notes, note_codec)
LIST_SECTION(patterns, pattern_codec)
COLUMN_SECTION(outcomes, processes, outcome_codec(codec, item))
LIST_SECTION(absorbed, large)
COLUMN_SECTION(nested, calls, real(codec, &item->nested_ns))
COLUMN_SECTION(resets, processes, reset_codec(codec, item))
COLUMN_SECTION(twins, functions, optional_text(codec, &item->twins))
COLUMN_SECTION(code_offset, functions, large(codec, &item->code_offset))
COLUMN_SECTION(running, processes, usage_codec(codec, item))
COLUMN_SECTION(parts, nodes, node_parts_codec(codec, item))
COLUMN_SECTION(inside, functions, slowest_inside_codec(codec, item))
COLUMN_SECTION(open, threads, LIST(item->open_calls, NONE, open_call_codec))
COLUMN_SECTION(paths, threads, LIST(item->paths, NONE, path_codec))
COLUMN_SECTION(outlined, functions, optional_text(codec, &item->outlined))
COLUMN_SECTION(teams, threads, team_codec(codec, item))
COLUMN_SECTION(spin, processes, real(codec, &item->spin_ns))
COLUMN_SECTION(labels, events, optional_text(codec, &item->label))
LIST_SECTION(counters, counter_codec)
LIST_SECTION(values, value_codec)
LIST_SECTION(pieces, bytes_codec)

/* A section refers only to earlier ones. Once released it never changes: add a new one instead. */
const struct section record_sections[] = {
    {"clock", clock_codec},         {"processes", processes_codec},
    {"modules", modules_codec},     {"sites", sites_codec},
    {"functions", functions_codec}, {"nodes", nodes_codec},
    {"calls", calls_codec},         {"threads", threads_codec},
    {"slowest", slowest_codec},     {"events", events_codec},
    {"notes", notes_codec},         {"patterns", patterns_codec},
    {"outcomes", outcomes_codec},   {"absorbed", absorbed_codec},
    {"nested", nested_codec},       {"resets", resets_codec},
    {"twins", twins_codec},         {"running", running_codec},
    {"parts", parts_codec},         {"code_offset", code_offset_codec},
    {"paths", paths_codec},         {"outlined", outlined_codec},
    {"teams", teams_codec},         {"spin", spin_codec},
    {"counters", counters_codec},   {"pieces", pieces_codec},
    {"inside", inside_codec},       {"open", open_codec},
    {"intervals", intervals_codec}, {"values", values_codec},
    {"labels", labels_codec},
};
_Static_assert(COUNT_OF(record_sections) == RECORD_SECTIONS, "the header has their number");
