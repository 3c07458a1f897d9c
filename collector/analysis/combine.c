#include "collector/analysis/combine.h"

#include "collector/analysis/combine_steps.h"
#include "collector/analysis/values.h"
#include "collector/profile/phase_usage.h"

void renumber_slow_call_nodes(struct profile *profile, const uint32_t *new_nodes) {
    ARRAY_EACH (function, profile->functions)
        ARRAY_EACH (call, function->slowest)
            call->node = renumbered(new_nodes, call->node);
}

static void renumber_nodes(struct profile *profile, const uint32_t *functions) {
    __auto_type old = TAKE_RECORDS(profile, nodes);
    uint32_t *places = mem_zeroed(old.count, sizeof *places), *place = places;
    ARRAY_EACH (node, old) {
        node->parent = renumbered(places, node->parent);
        node->function = functions[node->function];
        *place++ = node->function == NONE ? node->parent : (uint32_t)profile->nodes.count;
        if (node->function != NONE)
            ARRAY_PUSH(profile->nodes, *node);
    }
    renumber_slow_call_nodes(profile, places);
    mem_free(places);
    mem_free(old.items);
}

/* Gives each record its function's new number, and drops those whose function has none. */
#define KEEP_RENUMBERED(records, functions)                                                        \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        ARRAY_EACH (record, records)                                                               \
            if ((record->function = (functions)[record->function]) != NONE)                        \
                (records).items[kept++] = *record;                                                 \
        (records).count = kept;                                                                    \
    } while (0)

static void renumber_subtotals(struct thread *thread, const uint32_t *functions) {
    struct thread old = *thread;
    struct subtotal subtotal;
    thread->subtotals = (struct buffer){0};
    for (size_t cursor = 0; thread_next_subtotal(&old, &cursor, &subtotal);)
        if ((subtotal.function = functions[subtotal.function]) != NONE)
            thread_add_subtotal(thread, &subtotal);
    buffer_free(&old.subtotals);
    KEEP_RENUMBERED(thread->team_work, functions);
}

static void renumber_single_calls(struct profile *profile, const uint32_t *functions) {
    ARRAY_EACH (function, profile->functions)
        ARRAY_EACH (call, function->slowest)
            KEEP_RENUMBERED(call->inside, functions);
    ARRAY_EACH (thread, profile->threads)
        KEEP_RENUMBERED(thread->open_calls, functions);
}

static void renumber_calls_and_events(struct profile *profile, const uint32_t *functions) {
    size_t calls = 0;
    ARRAY_EACH (call, profile->calls) {
        call->caller = renumbered(functions, call->caller);
        if ((call->callee = functions[call->callee]) != NONE)
            profile->calls.items[calls++] = *call;
    }
    profile->calls.count = calls;
    KEEP_RENUMBERED(profile->events, functions);
}

static void renumber_values(struct profile *profile, const uint32_t *functions) {
    KEEP_RENUMBERED(profile->values, functions);
    ARRAY_EACH (value, profile->values)
        ARRAY_EACH (calls, value->callers) {
            calls->caller = renumbered(functions, calls->caller);
            calls->callee = value->function;
        }
}

static bool *functions_in_tree(const struct profile *profile) {
    bool *in_tree = mem_zeroed(profile->functions.count, sizeof *in_tree);
    ARRAY_EACH (node, profile->nodes)
        in_tree[node->function] = true;
    return in_tree;
}

/* The sampler's functions keep a row only if the final tree has them. */
static void drop_spent_functions(struct profile *profile) {
    bool *in_tree = functions_in_tree(profile);
    __auto_type old = TAKE_RECORDS(profile, functions);
    uint32_t *places = mem_zeroed(old.count, sizeof *places);
    struct profile dropped = {0};
    for (size_t i = 0; i < old.count; i++) {
        bool stays = old.items[i].kind != KIND_SAMPLED || (profile->has_samples && in_tree[i]);
        struct profile *home = stays ? profile : &dropped;
        places[i] = stays ? (uint32_t)profile->functions.count : NONE;
        ARRAY_PUSH(home->functions, old.items[i]);
    }
    renumber_nodes(profile, places);
    renumber_calls_and_events(profile, places);
    renumber_single_calls(profile, places);
    renumber_values(profile, places);
    ARRAY_EACH (thread, profile->threads)
        renumber_subtotals(thread, places);
    profile_free(&dropped);
    mem_free(places);
    mem_free(old.items);
    mem_free(in_tree);
}

static uint32_t special_function(struct profile *profile, const char *symbol) {
    return profile_function(
        profile, &(struct function){.symbol = symbol, .module = NONE, .kind = KIND_SAMPLED});
}

static struct combination survey_sampling(struct profile *profile) {
    struct combination combination = {.profile = profile, .samples_kernel = true};
    double samples = 0;
    ARRAY_EACH (process, profile->processes) {
        if (!process_is_samplers(process))
            continue;
        combination.sample_ns = process->sample_ns;
        combination.sampled_cpu_ns += process->cpu_ns;
        combination.missed_ns += process->unrecorded_ns;
        combination.samples_kernel &= process->samples_kernel;
        samples += process->cpu_ns / process->sample_ns;
    }
    if (samples > 0)
        combination.sample_ns = combination.sampled_cpu_ns / samples;
    combination.sampled_cpu_ns -= profile_recorded_usage(profile).spin_ns;
    return combination;
}

/* Why the samples do not describe the same stretch as the library's figures, or NULL. */
static const char *objection_to_samples(const struct combination *combination) {
    enum { SAMPLES_OF_SLACK = 10 };
    const struct profile *profile = combination->profile;
    ARRAY_EACH (process, profile->processes) {
        if (process_is_samplers(process))
            continue;
        if (profile->stretch.to_ns)
            return "samples are left out, since they are kept only for the whole run";
        if (profile->only_phase)
            return "samples are left out, since they cannot be told apart by phase";
        if (process->resets || process->unrecorded_ns > process->wall_ns / 100)
            return "samples are left out, since they go on through a pause or a reset";
    }
    double covered_ns = combination->sampled_cpu_ns + SAMPLES_OF_SLACK * combination->sample_ns;
    return covered_ns < profile_recorded_usage(profile).cpu_ns / 2
               ? "samples are left out, since they cover less than half of the CPU time"
               : NULL;
}

static void use_samples(struct combination *combination) {
    struct profile *profile = combination->profile;
    combination->kernel = special_function(profile, SAMPLED_KERNEL);
    combination->probe = special_function(profile, SAMPLED_PROBE);
    combination->cut = special_function(profile, SAMPLED_CUT);
    combination->outside = (uint32_t)profile->functions.count;
    combine_match(combination);
    combine_spin(combination);
    combine_weigh(combination);
    combine_trees(combination);
    combine_rows(combination);
    combine_threads(combination);
    profile->has_samples = true;
    profile->sample_ns = combination->sample_ns;
    mem_free(combination->rows);
    mem_free(combination->lacks_frame);
    mem_free(combination->sampled);
    mem_free(combination->owners);
    mem_free(combination->details.items);
}

void profile_combine(struct profile *profile) {
    if (profile->only_phase)
        phase_usage_settle(profile);
    profile->probe_cpu_ns = profile_recorded_usage(profile).upkeep_ns;
    ARRAY_EACH (function, profile->functions)
        function->measured_cpu_ns = function->cpu_ns;
    combine_counted(profile);
    values_complete(profile);
    struct combination combination = survey_sampling(profile);
    if (combination.sample_ns <= 0)
        return;
    const char *objection = objection_to_samples(&combination);
    combine_processes(profile, !objection);
    if (objection)
        profile_note(profile, objection, 1);
    else
        use_samples(&combination);
    drop_spent_functions(profile);
}
