#include "tests/unit/random_profile.h"

#include "collector/profile/twins.h"
#include "lib/base/files.h"

#include <stdlib.h>
#include <string.h>

enum { CALLS = 60, DEPTH = 3 };

void record_duration(struct durations *durations, double ns) {
    struct durations one = {.timed = 1, .count = 1, .sum_ns = ns, .min_ns = ns, .max_ns = ns};
    durations_add_bucket(&one, ns, 1);
    durations_merge(durations, &one);
    durations_free(&one);
}

static uint32_t below(uint32_t limit) {
    return (uint32_t)lrand48() % limit;
}

static uint32_t some_module(struct profile *profile) {
    return below(2) ? profile_module(profile, "/bin/app", "aa11")
                    : profile_module(profile, "/lib/libx.so", "");
}

static uint32_t some_site(struct profile *profile) {
    return profile_site(profile, some_module(profile), below(3), below(2));
}

static uint32_t some_function(struct profile *profile, uint32_t depth, const char *phase) {
    static const char *const symbols[] = {"", "f", "_Z1gv"};
    return profile_function(profile, &(struct function){.symbol = symbols[below(COUNT_OF(symbols))],
                                                        .module = some_module(profile),
                                                        .offset = depth,
                                                        .phase = phase});
}

/* It only ran, or it also waited, or a rest is unknown. */
static struct self_parts some_parts(double ns) {
    if (below(2))
        return (struct self_parts){.cpu_ns = ns};
    uint32_t third = 1 + (uint32_t)ns / 3;
    return (struct self_parts){below(third), below(third), below(third)};
}

static void add_call(struct profile *profile, struct thread *thread) {
    const char *phase = below(2) ? "load" : "run";
    uint32_t node = NONE, caller = NONE, index = NONE;
    for (uint32_t depth = 0, deepest = below(DEPTH); depth <= deepest; depth++) {
        caller = index;
        index = some_function(profile, depth, phase);
        node = profile_node(profile, node, index);
    }
    double ns = 1 + below(1U << below(30));
    struct slow_call slow = {ns,   below(1U << 30),    0,           thread->tid,
                             node, some_site(profile), .stack = {0}};
    slow.has_waits = below(2);
    slow.has_inside = below(2);
    slow.blocked_ns = below(2) * below(1000);
    slow.preempted_ns = below(2) * below(1000);
    slow.missing_ns = below(2) * below(1000);
    if (caller != NONE)
        ARRAY_PUSH(slow.inside, (struct callee){caller, below(9), below(999), below(99)});
    if (!below(8))
        ARRAY_PUSH(thread->open_calls,
                   (struct open_call){index, thread->tid, below(3), below(2), below(999), ns});
    ARRAY_PUSH(slow.stack, some_site(profile));
    uint32_t call = profile_call(profile, caller, index, slow.site);
    struct function *function = &profile->functions.items[index];
    struct self_parts parts = some_parts(ns);
    function->calls++;
    function->counted_calls += below(8) == 0;
    function->code_offset = function->offset % 3;
    function->has_cpu_time = true;
    function->cpu_ns += parts.cpu_ns;
    parts_add(&function->parts, parts);
    parts_add(&profile->nodes.items[node].parts, parts);
    function->total_ns += ns;
    function->self_ns += ns;
    record_duration(&function->durations, ns);
    profile->nodes.items[node].calls++;
    profile->nodes.items[node].self_ns += ns;
    profile->calls.items[call].calls++;
    profile->calls.items[call].total_ns += ns;
    profile->calls.items[call].nested_ns += below(100);
    function->untimed_calls += below(2);
    twins_set(profile, index, function->offset % 3 ? NULL : "twin\n");
    thread_add_subtotal(thread, &(struct subtotal){index, 1, ns, ns, parts});
    ARRAY_PUSH(profile->events, (struct event){0, thread->tid, index, slow.start_ns, ns, NULL});
    function_add_slow_call(function, &slow);
}

static void add_sample(struct profile *profile, struct thread *thread) {
    uint32_t index = profile_function(profile, &(struct function){.symbol = "f",
                                                                  .module = some_module(profile),
                                                                  .kind = KIND_SAMPLED,
                                                                  .phase = "run"});
    uint32_t node = profile_node(profile, NONE, index);
    double ns = 1 + below(1000);
    struct function *function = &profile->functions.items[index];
    function->total_ns = function->self_ns = function->parts.cpu_ns = ns;
    profile->nodes.items[node].self_ns = profile->nodes.items[node].parts.cpu_ns = ns;
    thread_add_subtotal(thread, &(struct subtotal){index, 0, ns, ns, {.cpu_ns = ns}});
}

static void add_phase(struct profile *profile, const char *name) {
    uint32_t index = profile_function(
        profile, &(struct function){.symbol = name, .module = NONE, .kind = KIND_PHASE});
    struct function *phase = &profile->functions.items[index];
    phase->calls = 1;
    phase->estimated = phase->has_cpu_time = true;
    phase->total_variance = below(1000);
    phase->upkeep_ns = below(1000);
    phase->cpu_ns = below(1000);
    phase->memory = (struct memory_use){below(1000), below(1000), below(1000), below(1000)};
}

void random_profile(struct profile *profile, unsigned seed) {
    srand48(seed);
    profile->probe_ns = 40;
    ARRAY_PUSH(profile->processes, (struct process){.program = "/bin/app",
                                                    .host = "host",
                                                    .pid = seed,
                                                    .parent_pid = 1,
                                                    .rank = (int32_t)seed - 1,
                                                    .ending = ENDING_EXITED,
                                                    .is_overview = below(2),
                                                    .started_unix_ns = INT64_C(1) << 60,
                                                    .wall_ns = below(1000),
                                                    .ticks_per_ns = 2.5,
                                                    .table_bytes = below(1000),
                                                    .is_first = below(2),
                                                    .exit_status = (int32_t)below(257) - 1,
                                                    .signal = (int32_t)below(32),
                                                    .folded = below(9),
                                                    .lost_detail = below(2),
                                                    .lost_calls = below(9),
                                                    .resets = below(3),
                                                    .unrecorded_ns = below(100),
                                                    .cpu_ns = below(1000),
                                                    .preempted_ns = below(1000),
                                                    .upkeep_ns = below(1000),
                                                    .sample_ns = below(1000),
                                                    .samples_kernel = below(2)});
    ARRAY_PUSH(profile->absorbed, (uint64_t)lrand48() << 30);
    struct thread thread = {.tid = seed, .name = "worker", .threads = 1 + below(3)};
    for (int i = 0; i < CALLS; i++)
        add_call(profile, &thread);
    add_sample(profile, &thread);
    ARRAY_PUSH(profile->threads, thread);
    add_phase(profile, "load");
    add_phase(profile, "run");
    profile_note(profile, below(2) ? "one note" : "another", 1 + below(5));
    profile_pattern(profile, "PHPROF_SYMBOLS", "f*", below(4) == 0);
}

struct description {
    const struct profile *profile;
    struct buffer line;
    struct paths lines;
};

#define SAY(...) buffer_printf(&description->line, __VA_ARGS__)

static void end_line(struct description *description) {
    paths_add(&description->lines, buffer_text(&description->line));
    buffer_clear(&description->line);
}

static void say_parts(struct description *description, struct self_parts parts) {
    SAY(" %f %f %f", parts.cpu_ns, parts.blocked_ns, parts.preempted_ns);
}

static void say_module(struct description *description, uint32_t index) {
    if (index != NONE)
        SAY(" %s %s", description->profile->modules.items[index].path,
            description->profile->modules.items[index].build_id);
}

static void say_function(struct description *description, uint32_t index) {
    if (index == NONE)
        return;
    const struct function *function = &description->profile->functions.items[index];
    SAY(" (%s %d %lu %s", function->symbol, function->kind, function->offset, function->phase);
    say_module(description, function->module);
}

static void say_site(struct description *description, uint32_t index) {
    const struct site *site = &description->profile->sites.items[index];
    SAY(" at %lu %d", site->offset, site->inlined);
    say_module(description, site->module);
}

static void say_path(struct description *description, uint32_t node) {
    for (; node != NONE; node = description->profile->nodes.items[node].parent)
        say_function(description, description->profile->nodes.items[node].function);
}

static void say_thread(struct description *description, uint32_t index) {
    const struct thread *thread = &description->profile->threads.items[index];
    const struct process *process = &description->profile->processes.items[thread->process];
    SAY(" %s %u %lu of %s %s %u %u %d %d %d %ld %g %g %lu", thread->name, thread->tid,
        thread->threads, process->program, process->host, process->pid, process->parent_pid,
        process->rank, process->ending, process->default_source, process->started_unix_ns,
        process->wall_ns, process->ticks_per_ns, process->table_bytes);
    SAY(" %d %d %d %lu %d %lu", process->is_first, process->exit_status, process->signal,
        process->folded, process->lost_detail, process->lost_calls);
    SAY(" %u %g", process->resets, process->unrecorded_ns);
    SAY(" %d %g %g %g %g %d", process->is_overview, process->cpu_ns, process->preempted_ns,
        process->upkeep_ns, process->sample_ns, process->samples_kernel);
}

static void describe_function(struct description *description, uint32_t index) {
    const struct function *function = &description->profile->functions.items[index];
    const struct durations *durations = &function->durations;
    const struct memory_use *memory = &function->memory;
    say_function(description, index);
    SAY(" %lu %f %f %d %f %d %f", function->calls, function->total_ns, function->self_ns,
        function->estimated, function->total_variance, function->has_cpu_time, function->cpu_ns);
    say_parts(description, function->parts);
    SAY(" %lu", function->code_offset);
    SAY(" %f %lu %lu %s", function->upkeep_ns, function->untimed_calls, function->counted_calls,
        function->twins ? function->twins : "");
    SAY(" %lu %lu %lu %lu", memory->rss_kb, memory->pss_kb, memory->peak_rss_kb,
        memory->peak_growth_kb);
    SAY(" %lu %lu %f %.6g %f %f", durations->timed, durations->count, durations->sum_ns,
        durations->squared_deviations, durations->min_ns, durations->max_ns);
    ARRAY_EACH (bucket, durations->buckets)
        SAY(" %u:%lu", bucket->key, bucket->count);
    ARRAY_EACH (call, function->slowest) {
        SAY(" slow %f %f %u", call->duration_ns, call->start_ns, call->tid);
        say_thread(description, call->thread);
        say_path(description, call->node);
        say_site(description, call->site);
        ARRAY_EACH (site, call->stack)
            say_site(description, *site);
        SAY(" %d %d %f %f %f", call->has_waits, call->has_inside, call->blocked_ns,
            call->preempted_ns, call->missing_ns);
        ARRAY_EACH (callee, call->inside) {
            say_function(description, callee->function);
            SAY(" %lu %f %f", callee->calls, callee->total_ns, callee->self_ns);
        }
    }
    end_line(description);
}

static void describe_tree(struct description *description) {
    const struct profile *profile = description->profile;
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        SAY("node %lu %f", profile->nodes.items[i].calls, profile->nodes.items[i].self_ns);
        say_parts(description, profile->nodes.items[i].parts);
        say_path(description, i);
        end_line(description);
    }
    ARRAY_EACH (call, profile->calls) {
        SAY("call %lu %f %f", call->calls, call->total_ns, call->nested_ns);
        say_function(description, call->caller);
        say_function(description, call->callee);
        say_site(description, call->site);
        end_line(description);
    }
}

static void describe_threads(struct description *description) {
    const struct profile *profile = description->profile;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct subtotal subtotal;
        say_thread(description, i);
        for (size_t cursor = 0;
             thread_next_subtotal(&profile->threads.items[i], &cursor, &subtotal);) {
            SAY(" subtotal %lu %f %f", subtotal.calls, subtotal.total_ns, subtotal.self_ns);
            say_parts(description, subtotal.parts);
            say_function(description, subtotal.function);
        }
        ARRAY_EACH (call, profile->threads.items[i].open_calls) {
            SAY(" open %u %u %d %f %f", call->tid, call->depth, call->is_suspended, call->start_ns,
                call->duration_ns);
            say_function(description, call->function);
        }
        end_line(description);
    }
    ARRAY_EACH (event, profile->events) {
        SAY("event %u %f %f", event->tid, event->start_ns, event->duration_ns);
        say_thread(description, event->thread);
        say_function(description, event->function);
        end_line(description);
    }
}

static void describe_profile(struct buffer *out, const struct profile *profile) {
    struct description *description = &(struct description){.profile = profile};
    for (uint32_t i = 0; i < profile->functions.count; i++)
        describe_function(description, i);
    describe_tree(description);
    describe_threads(description);
    ARRAY_EACH (note, profile->notes) {
        SAY("note %s %lu", note->text, note->count);
        end_line(description);
    }
    ARRAY_EACH (identity, profile->absorbed) {
        SAY("absorbed %lu", *identity);
        end_line(description);
    }
    ARRAY_EACH (use, profile->patterns) {
        SAY("pattern %s %s %d", use->setting, use->pattern, use->matched);
        end_line(description);
    }
    paths_sort(&description->lines);
    buffer_printf(out, "%d %f\n", profile->clock, profile->probe_ns);
    ARRAY_EACH (line, description->lines.list)
        buffer_printf(out, "%s\n", *line);
    paths_free(&description->lines);
    buffer_free(&description->line);
}

bool same_profile(const struct profile *one, const struct profile *other) {
    struct buffer first = {0}, second = {0};
    describe_profile(&first, one);
    describe_profile(&second, other);
    bool same = !strcmp(first.bytes, second.bytes);
    buffer_free(&first);
    buffer_free(&second);
    return same;
}
