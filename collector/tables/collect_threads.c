/* From lanes to threads: all of them in one profile, and each alone in a piece of it. */
#include "collector/profile/profile_file.h"
#include "collector/tables/cpu_usage.h"
#include "collector/tables/tables_view.h"
#include "collector/tables/title.h"

#include <sys/param.h>

/* Past so many functions and paths in all threads, pieces would hold up the program's end. */
enum { MOST_ROWS_IN_PIECES = 300000, CLOCK_SLACK_NS = 3000000 };

/* A lane that a signal handler used is part of its owner's thread. */
struct owned_lane {
    const struct lane *owner, *lane;
};

struct lanes {
    ARRAY(struct owned_lane) list; /* by owner, oldest first */
};

static int compare_lanes(const void *first, const void *second, void *unused) {
    (void)unused;
    const struct owned_lane *one = first, *other = second;
    return COMPARE(one->owner, other->owner) ?: COMPARE(one->lane, other->lane);
}

static struct lanes lanes_with_figures(struct tables_view *view) {
    struct lanes lanes = {0};
    EACH_LISTED (view, struct lane, lane, view->header->lanes) {
        const struct lane *owner = lane->owner ? VIEW_AT(view, struct lane, lane->owner) : lane;
        if (owner && lane->resets == view->control.resets)
            ARRAY_PUSH(lanes.list, (struct owned_lane){owner, lane});
    }
    mem_sort(lanes.list.items, lanes.list.count, sizeof *lanes.list.items, compare_lanes, NULL);
    return lanes;
}

static const char *thread_name(struct tables_view *view, const struct lane *lane) {
    struct buffer name = {0}, command_line = {0};
    buffer_add(&name, lane->name, strnlen(lane->name, sizeof lane->name));
    if (lane->tid == view->header->pid && view->is_in_kernel)
        usage_command_line(view->header, &command_line);
    title_add_role(&name, buffer_text(&command_line));
    const char *copy = profile_string(view->profile, buffer_text(&name));
    buffer_free(&name);
    buffer_free(&command_line);
    return copy;
}

/* Adds the thread whose lanes begin at `at`, if it has figures. Returns where the next begin. */
static size_t add_thread(struct tables_view *view, const struct lanes *lanes, size_t at) {
    struct profile *profile = view->profile;
    const struct lane *owner = lanes->list.items[at].owner;
    uint32_t thread = (uint32_t)profile->threads.count;
    ARRAY_PUSH(profile->threads, (struct thread){.tid = owner->tid,
                                                 .name = thread_name(view, owner),
                                                 .threads = MAX(owner->threads, 1)});
    size_t others = view->counters_read + profile->events.count;
    for (; at < lanes->list.count && lanes->list.items[at].owner == owner; at++) {
        const struct lane *lane = lanes->list.items[at].lane;
        profile->processes.items->upkeep_ns += (double)lane->upkeep_cpu_ticks * view->ns_per_tick;
        collect_lane(view, lane, thread);
    }
    if (!profile->threads.items[thread].subtotals.size &&
        view->counters_read + profile->events.count == others)
        thread_free(&profile->threads.items[--profile->threads.count]);
    return at;
}

/* A running thread makes more calls between the reading of its edges and of its tallies. */
static void limit_timed_calls(struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (function->durations.timed > function->calls && function->calls)
            function->durations.timed = function->calls;
}

/* These can be very many, and whole numbers take less room in the file. */
static void round_details(struct profile *profile) {
    ARRAY_EACH (call, profile->calls) {
        call->total_ns = (double)whole_ns(call->total_ns);
        call->nested_ns = (double)whole_ns(call->nested_ns);
    }
    ARRAY_EACH (function, profile->functions)
        ARRAY_EACH (call, function->slowest)
            call->start_ns = (double)whole_ns(call->start_ns);
}

void collect_threads(struct tables_view *view) {
    struct lanes lanes = lanes_with_figures(view);
    for (size_t at = 0; at < lanes.list.count;)
        at = add_thread(view, &lanes, at);
    limit_timed_calls(view->profile);
    round_details(view->profile);
    mem_free(lanes.list.items);
}

/* Since the thread began; 0 where threads are pooled. The caller's own lane is up to date. */
static double thread_clock_ns(const struct tables_view *view, const struct lane *lane) {
    struct thread_usage usage = {0};
    if (view->is_in_kernel && (view->alive || lane->tid != view->header->pid))
        usage_of_thread(view->header, lane->tid, &usage);
    return lane->threads > 1 ? 0 : (double)MAX(usage.cpu_ns, lane->schedule.cpu_ns);
}

/* The threads' clocks are of no use if they also hold time that was not recorded: in a pause, or
 * before a reset or an attach. They then add up to more than the process's. */
static double *threads_cpu_ns(const struct tables_view *view, const struct lanes *lanes) {
    const struct process *process = view->profile->processes.items;
    double *times = mem_zeroed(lanes->list.count, sizeof *times), sum = 0;
    for (size_t i = 0; i < lanes->list.count; i++)
        if (!lanes->list.items[i].lane->owner)
            sum += times[i] = thread_clock_ns(view, lanes->list.items[i].lane);
    if (sum > 1.01 * (process->cpu_ns + process->spin_ns) + CLOCK_SLACK_NS)
        memset(times, 0, lanes->list.count * sizeof *times);
    return times;
}

/* As add_thread, but into a piece. Adds its functions and paths to `rows`. */
static size_t add_piece(struct tables_view *whole, const struct lanes *lanes, size_t at,
                        double cpu_ns, size_t *rows) {
    struct profile piece = {.clock = whole->profile->clock, .probe_ns = whole->profile->probe_ns};
    struct process process = *whole->profile->processes.items;
    bool is_main = lanes->list.items[at].owner->tid == process.pid;
    process.upkeep_ns = is_main ? (double)whole->header->start_up_ns : 0;
    process.preempted_ns = process.spin_ns = 0;
    process.cpu_ns = cpu_ns;
    ARRAY_PUSH(piece.processes, process);
    struct tables_view view = *whole;
    view.profile = &piece;
    view.modules = (struct map){0};
    size_t next = add_thread(&view, lanes, at);
    limit_timed_calls(&piece);
    round_details(&piece);
    struct buffer bytes = {0};
    if (piece.threads.count) {
        profile_encode(&piece, &bytes);
        ARRAY_PUSH(whole->profile->pieces, bytes);
    }
    *rows += piece.functions.count + piece.nodes.count;
    whole->bytes_left = view.bytes_left;
    map_free(&view.modules);
    profile_free(&piece);
    return next;
}

/* A process's only thread needs no piece, unless threads without calls took CPU time beside it. */
void collect_thread_pieces(struct tables_view *view) {
    struct profile *profile = view->profile;
    struct lanes lanes = lanes_with_figures(view);
    double *cpu_ns = threads_cpu_ns(view, &lanes);
    bool is_alone = lanes.list.count == 1 &&
                    (*cpu_ns == 0 || *cpu_ns >= 0.95 * profile->processes.items->cpu_ns);
    size_t rows = 0;
    for (size_t at = 0; !is_alone && at < lanes.list.count && rows <= MOST_ROWS_IN_PIECES;)
        at = add_piece(view, &lanes, at, cpu_ns[at], &rows);
    while (rows > MOST_ROWS_IN_PIECES && profile->pieces.count)
        buffer_free(&profile->pieces.items[--profile->pieces.count]);
    mem_free(cpu_ns);
    mem_free(lanes.list.items);
}
