#include "collector/report/ranks.h"

#include "collector/analysis/process_order.h"
#include "collector/analysis/subtotal_sums.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

/* The ranks so far that have called a function. */
struct attendance {
    size_t unbroken; /* how many came before the first that did not */
    bool waits;
};

struct survey {
    const struct profile *profile;
    const struct process *earliest;
    struct ranks ranks;
    struct attendance *attendances;
    struct groups threads;
    struct subtotal_sums sums;
    bool waits_are_timed;
};

static bool waits_for_other_ranks(const struct function *function) {
    return !kind_is_mark(function->kind) && (!strncasecmp(function->symbol, "MPI_", 4) ||
                                             !strncasecmp(function->symbol, "PMPI_", 5));
}

static void add_subtotal(struct survey *survey, struct rank *rank,
                         const struct subtotal *subtotal) {
    struct attendance *attendance = &survey->attendances[subtotal->function];
    spread_add(&survey->ranks.spreads[subtotal->function], rank->number, subtotal->total_ns);
    attendance->unbroken += attendance->unbroken == survey->ranks.all.count;
    if (attendance->waits) {
        rank->busy_ns -= MIN(subtotal->self_ns, rank->busy_ns);
        survey->waits_are_timed = true;
    }
}

/* Older profiles do not say how long each process was in a phase, so its timed time stands in. */
static double time_in_phase(const struct survey *survey) {
    double phase_ns = 0, timed_ns = 0;
    ARRAY_EACH (subtotal, survey->sums.subtotals) {
        if (survey->profile->functions.items[subtotal->function].kind == KIND_PHASE)
            phase_ns += subtotal->total_ns;
        timed_ns += subtotal->self_ns;
    }
    return phase_ns > 0 ? phase_ns : timed_ns;
}

/* Adds the rank of the first of `processes`, and returns how many of them it has. */
static size_t add_rank(struct survey *survey, const uint32_t *processes, size_t count) {
    const struct profile *profile = survey->profile;
    const struct process *first = &profile->processes.items[*processes];
    struct rank rank = {.number = first->rank, .host = first->host};
    size_t used = 0;
    for (; used < count; used++) {
        const struct process *process = &profile->processes.items[processes[used]];
        if (process->rank != rank.number)
            break;
        double stop_ns = process_start_ns(process, survey->earliest) + process->wall_ns;
        double start_ns = stop_ns - process_recorded_ns(process);
        if (stop_ns > rank.end_ns) {
            rank.wall_ns += stop_ns - MAX(start_ns, rank.end_ns);
            rank.end_ns = stop_ns;
        }
        EACH_IN_GROUP (thread, survey->threads, processes[used])
            subtotal_sums_add(&survey->sums, &profile->threads.items[thread->id]);
    }
    if (profile->only_phase)
        rank.end_ns = rank.wall_ns = MIN(time_in_phase(survey), rank.wall_ns);
    rank.busy_ns = rank.wall_ns;
    ARRAY_EACH (subtotal, survey->sums.subtotals)
        add_subtotal(survey, &rank, subtotal);
    subtotal_sums_clear(&survey->sums);
    ARRAY_PUSH(survey->ranks.all, rank);
    return used;
}

static void finish_spreads(struct survey *survey) {
    struct ranks *ranks = &survey->ranks;
    for (size_t i = 0; i < survey->profile->functions.count; i++) {
        struct spread *spread = &ranks->spreads[i];
        if (spread->members < ranks->all.count)
            spread_add(spread, ranks->all.items[survey->attendances[i].unbroken].number, 0);
        spread->mean_ns *= (double)spread->members / (double)ranks->all.count;
        if (!function_has_wall_time(&survey->profile->functions.items[i]))
            *spread = (struct spread){NAN, NAN, NAN, .members = 0};
    }
}

/* How much longer than the mean the slowest rank ran. Having started earlier does not count. */
static double lead_in_wall_time(const struct ranks *ranks) {
    double last_ns = 0, mean_end_ns = 0, lead_ns = ranks->slowest->busy_ns - ranks->mean_busy_ns;
    ARRAY_EACH (rank, ranks->all) {
        mean_end_ns += rank->end_ns / (double)ranks->all.count;
        last_ns = MAX(rank->end_ns, last_ns);
    }
    return MIN(last_ns - mean_end_ns, lead_ns);
}

/* Ranks that wait for each other end together. If the waits were not timed, the slowest rank is
 * better told by the function that is furthest above its mean. A function that spans the whole run,
 * as main does, includes the waits and is passed over. */
static void judge_by_functions(struct ranks *ranks, size_t function_count) {
    double lead_ns = lead_in_wall_time(ranks);
    const struct spread *uneven = NULL;
    for (const struct spread *spread = ranks->spreads; spread < ranks->spreads + function_count;
         spread++) {
        if (spread->max_ns - spread->mean_ns > lead_ns &&
            spread->mean_ns < 0.9 * ranks->mean_busy_ns) {
            lead_ns = spread->max_ns - spread->mean_ns;
            uneven = spread;
        }
    }
    if (!uneven)
        return;
    ranks->uneven_function = (uint32_t)(uneven - ranks->spreads);
    ARRAY_EACH (rank, ranks->all)
        if (rank->number == uneven->slowest)
            ranks->slowest = rank;
}

static void judge_by_busy_time(struct ranks *ranks) {
    ARRAY_EACH (rank, ranks->all) {
        ranks->mean_busy_ns += rank->busy_ns / (double)ranks->all.count;
        if (!ranks->slowest || rank->busy_ns > ranks->slowest->busy_ns)
            ranks->slowest = rank;
    }
}

static bool has_several_ranks(const struct profile *profile) {
    int32_t seen = -1;
    ARRAY_EACH (process, profile->processes) {
        if (process->rank >= 0 && seen >= 0 && process->rank != seen)
            return true;
        if (process->rank >= 0)
            seen = process->rank;
    }
    return false;
}

struct ranks ranks_of(const struct profile *profile) {
    struct survey survey = {.profile = profile, .ranks.uneven_function = NONE};
    if (!profile->functions.count || profile->stretch.to_ns || !has_several_ranks(profile))
        return survey.ranks;
    survey.ranks.spreads = mem_zeroed(profile->functions.count, sizeof(struct spread));
    survey.attendances = mem_zeroed(profile->functions.count, sizeof(struct attendance));
    for (size_t i = 0; i < profile->functions.count; i++)
        survey.attendances[i].waits = waits_for_other_ranks(&profile->functions.items[i]);
    survey.earliest = profile_first_process(profile);
    survey.threads = threads_by_process(profile);
    survey.sums = subtotal_sums_for(profile);

    uint32_t *order = processes_in_order(profile);
    for (size_t at = 0, count = profile->processes.count; at < count;)
        at += profile->processes.items[order[at]].rank < 0
                  ? 1
                  : add_rank(&survey, order + at, count - at);
    finish_spreads(&survey);
    judge_by_busy_time(&survey.ranks);
    if (survey.ranks.slowest && !survey.waits_are_timed)
        judge_by_functions(&survey.ranks, profile->functions.count);

    mem_free(order);
    mem_free(survey.attendances);
    groups_free(&survey.threads);
    subtotal_sums_free(&survey.sums);
    return survey.ranks;
}

void ranks_free(struct ranks *ranks) {
    mem_free(ranks->all.items);
    mem_free(ranks->spreads);
}
