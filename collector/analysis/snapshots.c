#include "collector/analysis/snapshots.h"

#include "collector/profile/figures.h"
#include "collector/profile/overlap.h"

#include <math.h>
#include <sys/param.h>

static struct function *counterpart(struct profile *profile, const struct profile *source,
                                    const struct function *function) {
    struct function key = *function;
    if (key.module != NONE) {
        const struct module *module = &source->modules.items[key.module];
        key.module = profile_module(profile, module->path, module->build_id);
    }
    uint32_t index = profile_function(profile, &key);
    if (function->name)
        profile->functions.items[index].name = profile_string(profile, function->name);
    return &profile->functions.items[index];
}

static struct value *value_counterpart(struct profile *profile, const struct profile *source,
                                       const struct value *value) {
    const struct function *function =
        counterpart(profile, source, &source->functions.items[value->function]);
    return profile_value(profile, (uint32_t)(function - profile->functions.items), value->key,
                         value->text);
}

static bool was_reset(const struct profile *before, const struct profile *after) {
    struct map earlier = processes_by_identity(before);
    bool reset = false;
    ARRAY_EACH (now, after->processes) {
        const struct process *then = map_get_pointer(&earlier, process_identity(now));
        reset |= then && then->resets != now->resets;
    }
    map_free(&earlier);
    return reset;
}

bool interval_between(struct profile *before, const struct profile *after,
                      struct profile *interval) {
    if (was_reset(before, after))
        return false;
    ARRAY_EACH (now, after->functions) {
        const struct function *then = counterpart(before, after, now);
        function_subtract_figures(counterpart(interval, after, now), now, then);
    }
    ARRAY_EACH (now, after->values) {
        struct value *change = value_counterpart(interval, after, now);
        function_subtract_figures(&change->figures, &now->figures,
                                  &value_counterpart(before, after, now)->figures);
        change->figures.kind = now->figures.kind;
        change->has_callees = now->has_callees;
    }
    /* The record stands for all the processes. It has at least a nanosecond, since 0 is unknown. */
    double cpu_ns = profile_cpu_ns(after) - profile_cpu_ns(before);
    ARRAY_PUSH(interval->processes,
               (struct process){"", "", .cpu_ns = isnan(cpu_ns) ? 0 : MAX(cpu_ns, 1)});
    interval->has_samples = after->has_samples;
    return true;
}

#define SHORTEST_PAUSE_NS 1 /* less is rounding */

/* What a process has lived since the earlier snapshot. */
struct life {
    double start_ns, end_ns, recorded_ns;
};

static int compare_starts(const void *one, const void *other, void *unused) {
    (void)unused;
    return COMPARE(((const struct life *)one)->start_ns, ((const struct life *)other)->start_ns);
}

/* Only the length of a process's pauses is known. So lives that overlap have recorded for as long
 * as the longest of them did, or as long as those without a pause cover. */
static double covered_ns(struct life *lives, size_t count) {
    mem_sort(lives, count, sizeof *lives, compare_starts, NULL);
    double sum_ns = 0;
    for (size_t i = 0; i < count;) {
        double end_ns = lives[i].start_ns, reached_ns = end_ns, longest_ns = 0, unpaused_ns = 0;
        for (; i < count && lives[i].start_ns <= end_ns; i++) {
            const struct life *life = &lives[i];
            end_ns = MAX(end_ns, life->end_ns);
            longest_ns = MAX(longest_ns, life->recorded_ns);
            if (life->end_ns - life->start_ns - life->recorded_ns > SHORTEST_PAUSE_NS)
                continue;
            unpaused_ns += MAX(life->end_ns - MAX(life->start_ns, reached_ns), 0);
            reached_ns = MAX(reached_ns, life->end_ns);
        }
        sum_ns += MAX(longest_ns, unpaused_ns);
    }
    return sum_ns;
}

double recorded_ns_between(const struct profile *before, const struct profile *after) {
    static const struct process unborn;
    const struct process *first = profile_first_process(after);
    struct map earlier = processes_by_identity(before);
    struct life *lives = mem_zeroed(after->processes.count, sizeof *lives), *life = lives;
    ARRAY_EACH (now, after->processes) {
        const struct process *then = map_get_pointer(&earlier, process_identity(now)) ?: &unborn;
        double start_ns = process_start_ns(now, first);
        *life++ = (struct life){start_ns + then->wall_ns, start_ns + now->wall_ns,
                                process_recorded_ns(now) - process_recorded_ns(then)};
    }
    double recorded_ns = covered_ns(lives, after->processes.count);
    mem_free(lives);
    map_free(&earlier);
    return recorded_ns;
}

double profile_recorded_ns(const struct profile *profile) {
    double recorded_ns = recorded_ns_between(&(struct profile){0}, profile);
    return MIN(recorded_ns, profile_wall_ns(profile));
}
