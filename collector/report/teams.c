#include "collector/report/teams.h"

#include "collector/profile/openmp.h"

#include <sys/param.h>

struct share {
    uint32_t process, function, number, tid;
    double ns;
};

struct shares {
    ARRAY(struct share) list;
    bool *has_tasks; /* for each process */
};

static int compare_teams(const struct share *one, const struct share *other) {
    return COMPARE(one->process, other->process) ?: COMPARE(one->function, other->function);
}

static int compare_members(const void *one, const void *other, void *unused) {
    (void)unused;
    return compare_teams(one, other)
               ?: COMPARE(((const struct share *)one)->number,
                          ((const struct share *)other)->number);
}

static struct shares shares_of(const struct profile *profile) {
    struct shares shares = {.has_tasks = mem_zeroed(profile->processes.count, sizeof(bool))};
    ARRAY_EACH (thread, profile->threads) {
        struct share all = {thread->process, NONE, thread->team_number, thread->tid, 0};
        ARRAY_EACH (work, thread->team_work) {
            ARRAY_PUSH(shares.list,
                       (struct share){all.process, work->function, all.number, all.tid, work->ns});
            all.ns += work->ns;
            shares.has_tasks[all.process] |=
                function_is_outlined_as(&profile->functions.items[work->function], OUTLINED_TASK);
        }
        if (thread->team_work.count)
            ARRAY_PUSH(shares.list, all);
    }
    mem_sort(shares.list.items, shares.list.count, sizeof(struct share), compare_members, NULL);
    return shares;
}

/* Reads the team that begins at `*share`, and moves that past it. */
static struct team next_team(const struct share **share, const struct share *end) {
    const struct share *first = *share;
    struct team team = {.process = first->process, .function = first->function};
    while (*share < end && !compare_teams(*share, first)) {
        const struct share *member = *share, *busiest = member;
        double ns = 0;
        for (; *share < end && !compare_members(*share, member, NULL); ++*share) {
            ns += (*share)->ns;
            busiest = (*share)->ns > busiest->ns ? *share : busiest;
        }
        spread_add(&team.spread, (int32_t)member->number, ns);
        if (team.spread.slowest == (int32_t)member->number)
            team.slowest_tid = busiest->tid;
    }
    return team;
}

/* How much sooner the work would end if it were even. */
static double lead_ns(const struct spread *spread) {
    return spread->members ? spread->max_ns - spread->mean_ns : -1;
}

/* A thread with little to do in a region may be running its tasks, so those are judged together. */
struct teams teams_of(const struct profile *profile) {
    struct teams teams = {0};
    if (profile->stretch.to_ns)
        return teams;
    struct shares shares = shares_of(profile);
    const struct share *share = shares.list.items, *end = share ? share + shares.list.count : NULL;
    teams.spreads = share ? mem_zeroed(profile->functions.count, sizeof *teams.spreads) : NULL;
    while (share < end) {
        struct team team = next_team(&share, end);
        bool is_all = team.function == NONE;
        if (team.spread.members < 2)
            continue;
        if (!is_all && lead_ns(&team.spread) > lead_ns(&teams.spreads[team.function]))
            teams.spreads[team.function] = team.spread;
        if (is_all == shares.has_tasks[team.process] &&
            lead_ns(&team.spread) > lead_ns(&teams.least_even.spread))
            teams.least_even = team;
    }
    if (!teams.least_even.spread.members) {
        mem_free(teams.spreads);
        teams.spreads = NULL;
    }
    mem_free(shares.list.items);
    mem_free(shares.has_tasks);
    return teams;
}

void teams_verdict(struct buffer *out, const struct teams *teams, struct profile *profile,
                   const struct style *style) {
    const struct team *team = &teams->least_even;
    const struct process *process = &profile->processes.items[team->process];
    buffer_printf(out, "The slowest of %s OpenMP threads is thread %d, tid %u",
                  show_count((double)team->spread.members).text, team->spread.slowest,
                  team->slowest_tid);
    if (process->rank >= 0)
        buffer_printf(out, " of rank %d", process->rank);
    buffer_printf(out, ": %s in %s, against a mean of %s.",
                  show_time(style, team->spread.max_ns).text,
                  team->function == NONE ? "regions and tasks"
                                         : profile_function_name(profile, team->function),
                  show_time(style, team->spread.mean_ns).text);
}

void teams_remark(struct buffer *out, const struct teams *teams, struct profile *profile,
                  const struct style *style) {
    if (teams->spreads && style->format == FORMAT_JSON)
        buffer_printf(out, ",\n\"slowest_thread\": %d, \"slowest_tid\": %u",
                      teams->least_even.spread.slowest, teams->least_even.slowest_tid);
    if (!teams->spreads || style->format != FORMAT_TEXT)
        return;
    struct buffer verdict = {0};
    teams_verdict(&verdict, teams, profile, style);
    spread_add_verdict(out, style, &verdict);
}

void teams_text(struct buffer *out, const struct teams *teams, struct profile *profile,
                const struct style *style, const struct rows *rows, size_t top) {
    static const char *const titles[] = {"Thread min", "Thread mean", "Thread max"};
    ARRAY(struct row) shown = {0};
    ARRAY_EACH (row, rows->list)
        if (teams->spreads[row->function].members)
            ARRAY_PUSH(shown, (struct row){row->id, row->function,
                                           lead_ns(&teams->spreads[row->function])});
    sort_rows(shown.items, shown.count, profile, FIGURE_TOTAL);
    if (shown.count)
        spread_table(out, teams->spreads, titles, profile, style, shown.items,
                     top ? MIN(top, shown.count) : shown.count);
    mem_free(shown.items);
}
