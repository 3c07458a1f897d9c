#include "collector/analysis/sampled_part.h"

#include "collector/analysis/process_order.h"

bool sampled_part_is_known(const struct profile *profile, const bool *threads) {
    ARRAY_EACH (process, profile->processes)
        if (!process_is_samplers(process))
            return false;
    for (size_t i = 0; i < profile->threads.count; i++)
        if (threads[i] && !profile->threads.items[i].paths.count)
            return false;
    return profile->processes.count;
}

/* Of some threads of a process, only the samples are known. */
static void add_records(struct profile *part, const struct profile *profile, const bool *processes,
                        const bool *threads) {
    struct groups groups = threads_by_process(profile);
    for (uint32_t p = 0; p < profile->processes.count; p++) {
        struct process process = profile->processes.items[p];
        double sampled_ns = 0;
        bool is_whole = true;
        EACH_IN_GROUP (member, groups, p) {
            struct thread thread = profile->threads.items[member->id];
            thread.process = (uint32_t)part->processes.count;
            is_whole &= threads[member->id];
            if (!threads[member->id])
                continue;
            sampled_ns += thread_cpu_ns(&thread);
            ARRAY_PUSH(part->threads, thread);
        }
        if (!is_whole) {
            process.cpu_ns = sampled_ns;
            process.unrecorded_ns = 0;
        }
        if (processes[p])
            ARRAY_PUSH(part->processes, process);
    }
    groups_free(&groups);
}

static void add_functions(struct profile *part, const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        ARRAY_PUSH(part->functions, (struct function){.symbol = function->symbol,
                                                      .module = function->module,
                                                      .offset = function->offset,
                                                      .code_offset = function->code_offset,
                                                      .kind = function->kind,
                                                      .phase = function->phase,
                                                      .twins = function->twins,
                                                      .has_cpu_time = function->has_cpu_time});
    ARRAY_EACH (thread, part->threads) {
        struct subtotal subtotal;
        for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);) {
            struct function *function = &part->functions.items[subtotal.function];
            function->cpu_ns = function->total_ns += subtotal.total_ns;
            function->parts.cpu_ns = function->self_ns += subtotal.self_ns;
        }
    }
}

/* Keeps the nodes that have samples, and those above them. */
static void add_nodes(struct profile *part, const struct profile *profile) {
    const struct node *nodes = profile->nodes.items;
    struct {
        double ns;
        bool is_kept;
        uint32_t place;
    } *fates = mem_zeroed(profile->nodes.count, sizeof *fates);
    ARRAY_EACH (thread, part->threads)
        ARRAY_EACH (path, thread->paths) {
            fates[path->node].ns += path->ns;
            for (uint32_t at = path->node; at != NONE && !fates[at].is_kept; at = nodes[at].parent)
                fates[at].is_kept = true;
        }
    for (size_t i = 0; i < profile->nodes.count; i++) {
        uint32_t parent = nodes[i].parent == NONE ? NONE : fates[nodes[i].parent].place;
        fates[i].place = (uint32_t)part->nodes.count;
        if (fates[i].is_kept)
            ARRAY_PUSH(
                part->nodes,
                (struct node){parent, nodes[i].function, 0, fates[i].ns, {.cpu_ns = fates[i].ns}});
    }
    mem_free(fates);
}

/* `part` owns its four arrays, but borrows all that they point to. */
bool sampled_part_add(struct profile *into, const struct profile *profile, const bool *processes,
                      const bool *threads, struct buffer *error) {
    struct profile part = {
        .clock = profile->clock, .modules = profile->modules, .notes = profile->notes};
    add_records(&part, profile, processes, threads);
    add_functions(&part, profile);
    add_nodes(&part, profile);
    bool merged = profile_merge(into, &part, &(struct merge_options){.keep_phases = true}, error);
    mem_free(part.processes.items);
    mem_free(part.threads.items);
    mem_free(part.functions.items);
    mem_free(part.nodes.items);
    return merged;
}
