/* Takes from one run what a comparison needs. */
#include "collector/analysis/call_tree.h"
#include "collector/analysis/measure.h"
#include "collector/analysis/values.h"
#include "tools/phprof/diff/evidence.h"
#include "tools/phprof/diff/statistics.h"

#include <math.h>
#include <string.h>

/* How the threads waited in a function and its callees. */
struct waiting {
    struct self_parts parts;
    double threads;
};

/* One run, and what its functions' observations need of all of it. */
struct observer {
    const struct profile *run;
    uint32_t number;
    double cpu_ns, preempted_ns, threads;
};

static struct waiting *find_waiting(const struct profile *run) {
    struct waiting *all = mem_zeroed(run->functions.count, sizeof *all);
    struct self_parts *below = mem_zeroed(run->nodes.count, sizeof *below);
    bool *is_first = profile_first_nodes(run);
    for (size_t i = run->nodes.count; i--;) {
        const struct node *node = &run->nodes.items[i];
        parts_add(&below[i], node->parts);
        if (node->parent != NONE)
            parts_add(&below[node->parent], below[i]);
        if (is_first[i])
            parts_add(&all[node->function].parts, below[i]);
    }
    struct subtotal subtotal;
    ARRAY_EACH (thread, run->threads)
        for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);)
            all[subtotal.function].threads += thread->threads;
    mem_free(is_first);
    mem_free(below);
    return all;
}

/* Whether threads worked that made no timed call. Nobody knows how long those were preempted. */
static bool has_unwatched_threads(const struct observer *observer) {
    double watched = 0, busy_ns = observer->cpu_ns + observer->preempted_ns;
    struct subtotal subtotal;
    ARRAY_EACH (thread, observer->run->threads) {
        uint64_t calls = 0;
        for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);) {
            calls += subtotal.calls;
            busy_ns += subtotal.parts.blocked_ns;
        }
        watched += calls ? thread->threads : 0;
    }
    return (observer->run->has_samples && watched < observer->threads) ||
           busy_ns > (watched + 0.2) * profile_wall_ns(observer->run);
}

static bool is_measured(const struct function *function) {
    return function_is_timed(function) && !function->estimated;
}

/* Views leave out what the sampler saw phprof take. That would only add its noise to a comparison.
 */
static double running_ns_of(const struct function *function) {
    double ns = function_figure(function, FIGURE_CPU);
    return !isnan(ns) && is_measured(function) ? function->measured_cpu_ns ?: ns : ns;
}

/* Calls have no typical one if they differ much, are long enough to be preempted, or are so short
 * that the clock's steps show. */
static double typical_ns_of(const struct function *function) {
    enum { MANY_CALLS = 10, SHORTEST_NS = 500 };
    double median_ns = function_figure(function, FIGURE_P50);
    double part = median_ns * function->calls / running_ns_of(function);
    return function->calls >= MANY_CALLS && median_ns >= SHORTEST_NS && part > 0.75 && part < 1.05
               ? median_ns
               : NAN;
}

static struct observation observe(const struct observer *observer, const struct function *function,
                                  struct waiting waiting) {
    struct observation seen = {.run = observer->number,
                               .calls = function_figure(function, FIGURE_CALLS),
                               .parts = {NAN, NAN, function_figure(function, FIGURE_TOTAL)},
                               .delays[PART_WALL] = observer->preempted_ns,
                               .typical_ns = typical_ns_of(function),
                               .probe_ns = observer->run->probe_ns};
    EACH_FIGURE (figure)
        if (figures[figure].in_diff)
            seen.compared[figures[figure].in_diff - 1] =
                figure == FIGURE_CPU_PERCENT
                    ? function_own_figure(function, FIGURE_SELF_CPU) / observer->cpu_ns
                    : function_own_figure(function, figure);
    if (!kind_is_in_tree(function->kind))
        return seen;
    seen.parts[PART_RUNNING] = running_ns_of(function);
    if (function_is_timed(function) && !isnan(function_figure(function, FIGURE_BLOCKED)))
        seen.parts[PART_BLOCKED] = waiting.parts.blocked_ns;
    /* A thread that is preempted holds up all that wait for it. */
    if (observer->threads > 1)
        seen.delays[PART_BLOCKED] =
            fmax(waiting.threads, 1) * fmax(observer->preempted_ns - waiting.parts.preempted_ns, 0);
    seen.delays[PART_WALL] = waiting.parts.preempted_ns + seen.delays[PART_BLOCKED];
    return seen;
}

/* All functions as one call. */
static struct observation observe_whole(const struct observer *observer, bool is_whole_run) {
    double ns = profile_timed_ns(observer->run);
    struct function all = {.calls = 1,
                           .total_ns = ns,
                           .self_ns = ns,
                           .has_cpu_time = true,
                           .durations = {.count = 1, .sum_ns = ns, .min_ns = ns, .max_ns = ns}};
    ARRAY_EACH (function, observer->run->functions)
        parts_add(&all.parts, function->parts);
    ARRAY_EACH (process, observer->run->processes)
        all.measured_cpu_ns += is_whole_run ? fmax(process->cpu_ns - process->upkeep_ns, 0) : 0;
    all.cpu_ns = is_whole_run ? observer->cpu_ns : all.parts.cpu_ns;
    /* Idle threads can add up to far more than the run lasts, and would drown any change. */
    struct self_parts parts = {0, fmin(all.parts.blocked_ns, profile_wall_ns(observer->run)),
                               observer->threads > 1 ? 0 : all.parts.preempted_ns};
    return observe(observer, &all, (struct waiting){parts, observer->threads});
}

/* Returns the index of the function's pool, which it adds to the run; NONE if it needs none. */
static uint32_t add_to_pool(struct profile *run, uint32_t index) {
    struct function member = run->functions.items[index];
    if (member.kind != KIND_SAMPLED || *member.symbol || member.module == NONE)
        return NONE;
    const char *module = profile_module_name(run, member.module), *suffix = strstr(module, ".so");
    struct buffer name = {0};
    if (suffix)
        buffer_printf(&name, "[unnamed code in %.*s]", (int)(suffix - module), module);
    index = profile_function(
        run, &(struct function){.symbol = suffix ? name.bytes : "[unnamed code in the program]",
                                .module = member.module,
                                .kind = KIND_SAMPLED});
    struct function *pool = &run->functions.items[index];
    pool->cpu_from_samples = true;
    pool->cpu_ns = pool->parts.cpu_ns += member.parts.cpu_ns;
    buffer_free(&name);
    return index;
}

static void add_observation(struct series *series, enum side side, struct observation seen,
                            const struct function *function, double sample_ns) {
    size_t count = series->sides[side].count;
    if (!count || series->sides[side].items[count - 1].run != seen.run)
        ARRAY_PUSH(series->sides[side], seen);
    if (series->kind == KIND_SAMPLED)
        series->kind = function->kind;
    if (!is_measured(function))
        series->sample_ns = fmax(series->sample_ns, sample_ns);
    series->estimated |= function->estimated;
}

static struct observation observe_value(const struct observer *observer, const struct value *value,
                                        double threads) {
    struct observation seen =
        observe(observer, &value->figures, (struct waiting){value->figures.parts, threads});
    EACH_COMPARED (figure)
        if (isnan(value_figure(value, figure == FIGURE_CPU_PERCENT ? FIGURE_SELF_CPU : figure)))
            seen.compared[figures[figure].in_diff - 1] = NAN;
    return seen;
}

/* Without preemption, where that is known; 0 for no time. */
static double self_time(const struct function *function) {
    double known = fmax(function_figure(function, FIGURE_SELF_CPU), 0) +
                   fmax(function_figure(function, FIGURE_BLOCKED), 0);
    return known > 0 ? known : fmax(function_figure(function, FIGURE_SELF), 0);
}

void observe_run(struct evidence *evidence, enum side side, uint32_t number, struct profile *run,
                 const bool *chosen) {
    struct observer observer = {run, number, profile_cpu_ns(run),
                                fmax(profile_preempted_ns(run), 0), profile_thread_count(run)};
    if (!chosen && (profile_timed_ns(run) > 0 || evidence->is_whole_run))
        ARRAY_PUSH(evidence->whole.sides[side], observe_whole(&observer, evidence->is_whole_run));
    uint32_t count = (uint32_t)run->functions.count, *pools = mem_zeroed(count, sizeof *pools);
    for (uint32_t i = 0; i < count; i++)
        pools[i] = chosen ? NONE : add_to_pool(run, i);
    struct series **matches = match_functions(evidence, run);
    struct waiting *waiting = find_waiting(run);
    double self_ns = 0, longest_ns = 0;
    for (uint32_t i = 0; i < run->functions.count; i++) {
        const struct function *function = &run->functions.items[i];
        if ((chosen && !chosen[i]) ||
            !(function->calls || function->total_ns > 0 || function->cpu_ns > 0))
            continue;
        add_observation(matches[i], side, observe(&observer, function, waiting[i]), function,
                        run->sample_ns);
        evidence->whole.estimated |= function->estimated && !run->has_samples;
        if (i < count && pools[i] != NONE)
            matches[i]->pool = matches[pools[i]];
        self_ns += i < count ? self_time(function) : 0;
        longest_ns = fmax(
            longest_ns, fmax(function->total_ns - waiting[i].parts.preempted_ns, function->cpu_ns));
    }
    ARRAY_EACH (value, run->values)
        if ((!chosen || chosen[value->function]) && value->figures.calls)
            add_observation(
                match_value(evidence, side, matches[value->function], value->key, value->text),
                side, observe_value(&observer, value, waiting[value->function].threads),
                &value->figures, 0);
    /* The limit keeps idle threads from making every other function look negligible. */
    if (longest_ns > 0)
        evidence->run_ns =
            fmin(evidence->run_ns, fmin(fmax(self_ns, longest_ns), profile_wall_ns(run)));
    evidence->has_unwatched_threads |= has_unwatched_threads(&observer);
    evidence->lacks_samples |= !run->has_samples;
    mem_free(waiting);
    mem_free(matches);
    mem_free(pools);
}

double series_median(const struct series *series, enum side side, size_t offset) {
    double *values = mem_zeroed(series->sides[side].count, sizeof *values);
    size_t count = 0;
    ARRAY_EACH (seen, series->sides[side]) {
        memcpy(&values[count], (const char *)seen + offset, sizeof *values);
        count += !isnan(values[count]);
    }
    double median = median_of(values, count);
    mem_free(values);
    return median;
}
