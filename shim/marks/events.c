/* A thread's regions in order, for the program itself to read. Unlike the timeline, the list has no
 * calls in it, keeps its first regions and not its last, and is in no profile. */
#include "collector/tables/clock.h"
#include "shim/marks/marks.h"
#include "shim/runtime/guard.h"

#include <sys/param.h>

#define NO_EVENT SIZE_MAX

/* Times are on the clock that stands still in pauses. */
struct split {
    const char *name;
    struct split *outer;
    size_t level, start_event, end_event;
    unsigned depth;
    struct moment start, end;
    uint64_t inner_ticks; /* worked out when the list is read */
};

struct event_list {
    uint64_t started;
    size_t events, count, capacity;
    struct split *innermost; /* of those that are open */
    struct split splits[];
};

__thread bool events_are_kept;

static struct event_list *list_of(const struct lane *lane) {
    return events_are_kept ? marks_of(lane)->events : NULL;
}

struct renewal {
    struct lane *lane;
    size_t capacity;
};

static void renew_list(void *argument) {
    const struct renewal *renewal = argument;
    struct lane *lane = renewal->lane;
    mem_free(marks_of(lane)->events);
    marks_of(lane)->events = NULL;
    struct event_list *list;
    if (renewal->capacity > (SIZE_MAX - sizeof *list) / sizeof *list->splits)
        guard_out_of_memory();
    if (!renewal->capacity)
        return;
    list = mem_resize(NULL, sizeof *list + renewal->capacity * sizeof *list->splits);
    *list = (struct event_list){.started = lane_now(lane) - lane_skipped_ticks(lane),
                                .capacity = renewal->capacity};
    marks_of(lane)->events = list;
}

void events_keep(size_t regions) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    if (!guarded(renew_list, &(struct renewal){turn->lane, regions}))
        mark_misuse(turn->lane, "phprof_keep_events found no memory for so many regions", NULL);
    events_are_kept = marks_of(turn->lane)->events;
    regions_reconsider();
    turn_release(turn);
}

void events_add_start(struct lane *lane, size_t level, const struct frame *frame, uint64_t cpu_ns) {
    struct event_list *list = list_of(lane);
    if (!list)
        return;
    if (list->count == list->capacity)
        return mark_misuse(lane, "the list of phprof_keep_events was full, and lacks a region",
                           NULL);
    const struct function_entry *function =
        table_at(lane->tables, call_of(lane, edge_at(lane, frame->edge))->function);
    list->splits[list->count] = (struct split){
        .name = table_at(lane->tables, function->symbol),
        .outer = list->innermost,
        .level = level,
        .start_event = list->events++,
        .end_event = NO_EVENT,
        .depth = list->innermost ? list->innermost->depth + 1 : 0,
        .start = {frame->start - lane_skipped_ticks(lane), cpu_ns, 0},
    };
    list->innermost = &list->splits[list->count++];
}

void events_add_end(struct lane *lane, size_t level, struct moment now) {
    struct event_list *list = list_of(lane);
    struct split *split = list ? list->innermost : NULL;
    if (!split || split->level != level)
        return;
    split->end =
        (struct moment){.ticks = now.ticks - lane_skipped_ticks(lane), .cpu_ns = now.cpu_ns};
    split->end_event = list->events++;
    list->innermost = split->outer;
}

struct copy {
    const struct lane *lane;
    char *events;
    size_t count, event_size;
};

static void copy_event(const struct copy *copy, const struct split *split, bool is_end) {
    size_t index = is_end ? split->end_event : split->start_event;
    if (index >= copy->count)
        return;
    double ticks_per_ns = copy->lane->tables->ticks_per_ns;
    uint64_t ticks = ticks_between(split->start.ticks, split->end.ticks);
    uint64_t at = is_end ? split->end.ticks : split->start.ticks;
    phprof_event event = {
        .name = split->name,
        .is_end = is_end,
        .depth = split->depth,
        .time_ns = (double)ticks_between(list_of(copy->lane)->started, at) / ticks_per_ns,
        .total_ns = (double)ticks / ticks_per_ns,
        .self_ns = (double)ticks_between(split->inner_ticks, ticks) / ticks_per_ns,
        .cpu_ns =
            (double)mark_cpu_between(copy->lane, split->start.cpu_ns, split->end.cpu_ns, ticks),
    };
    query_hand_over(copy->events + index * copy->event_size, copy->event_size, &event,
                    sizeof event);
}

static void copy_events(void *argument) {
    const struct copy *copy = argument;
    struct event_list *list = list_of(copy->lane);
    struct moment now = {.ticks = lane_now(copy->lane) - lane_skipped_ticks(copy->lane),
                         .cpu_ns = mark_cpu_ns()};
    for (struct split *open = list->innermost; open; open = open->outer)
        open->end = now;
    /* Backwards, so that a region comes after all that is inside it. */
    for (struct split *split = list->splits + list->count; split-- > list->splits;) {
        copy_event(copy, split, false);
        copy_event(copy, split, true);
        split->inner_ticks = 0;
        if (split->outer)
            split->outer->inner_ticks += ticks_between(split->start.ticks, split->end.ticks);
    }
}

size_t events_copy(phprof_event *events, size_t capacity, size_t event_size) {
    struct turn *turn = events ? mark_take_turn(MARK_STACK_POINTER()) : NULL;
    if (!turn)
        return 0;
    const struct event_list *list = list_of(turn->lane);
    size_t count = list ? MIN(list->events, capacity) : 0;
    if (count)
        guarded(copy_events, &(struct copy){turn->lane, (char *)events, count, event_size});
    turn_release(turn);
    return count;
}
