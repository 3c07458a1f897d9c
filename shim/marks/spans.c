/* A span carries its own start, so any thread can end it, and count it in a tally of its own.
 * Meanwhile it has an entry in the lane that began it. That shows readers what is open, and makes
 * a second end do nothing. Spans are on the wall clock, since threads share no other. */
#include "collector/tables/control.h"
#include "collector/tables/mark_tables.h"
#include "shim/marks/tallies.h"

enum { ENTRIES_AT_ONCE = 32, MOST_ENTRIES = 1 << 16 }; /* for each lane */

/* What a phprof_span holds. All zeros is a span that records nothing. */
struct span {
    uint64_t started; /* see control_clock */
    table_ref function, phase;
    table_ref entry; /* or 0 */
    uint32_t serial, resets;
    uint32_t seal; /* tells it from any other bytes, and from a span of other tables */
};

union handle {
    phprof_span theirs;
    struct span ours;
};
_Static_assert(sizeof(struct span) == sizeof(phprof_span), "a program has room for just a span");

static uint32_t seal_of(const struct tables_header *tables, const struct span *span) {
    uint64_t mark = map_mix((uint64_t)span->function << 32 | span->phase, tables->started_at);
    uint64_t place = map_mix((uint64_t)span->entry << 32 | span->serial, span->started);
    return (uint32_t)map_mix(mark ^ place, tables->pid);
}

static struct span_entry *entry_at(const struct lane *lane, table_ref ref) {
    return table_at(lane->tables, ref);
}

/* Spans are timed without entries too, so these get no room that figures might need. */
static void add_entries(void *argument) {
    struct lane *lane = argument;
    struct lane_marks *marks = marks_of(lane);
    struct span_entry *entries = lane_take(lane, ENTRIES_AT_ONCE * sizeof *entries, FOR_SPEED);
    marks->span_entries = entries ? marks->span_entries + ENTRIES_AT_ONCE : MOST_ENTRIES;
    for (size_t i = 0; entries && i < ENTRIES_AT_ONCE; i++) {
        entries[i] = (struct span_entry){.lane = ref_of(lane->tables, lane),
                                         .next = lane->spans,
                                         .next_free = marks->free_spans};
        marks->free_spans = ref_of(lane->tables, &entries[i]);
        __atomic_store_n(&lane->spans, marks->free_spans, __ATOMIC_RELEASE);
    }
}

static table_ref take_entry(struct lane *lane) {
    struct lane_marks *marks = marks_of(lane);
    if (!marks->free_spans)
        marks->free_spans = __atomic_exchange_n(&marks->returned_spans, 0, __ATOMIC_ACQUIRE);
    if (!marks->free_spans && marks->span_entries < MOST_ENTRIES)
        lane_upkeep(lane, add_entries, lane);
    table_ref ref = marks->free_spans;
    if (ref)
        marks->free_spans = entry_at(lane, ref)->next_free;
    else
        mark_misuse(lane, "too many spans are open at once: some count only if they end", NULL);
    return ref;
}

static void fill_entry(const struct lane *lane, struct span *span) {
    struct span_entry *entry = entry_at(lane, span->entry);
    entry->started = span->started;
    entry->tid = lane->tid;
    entry->function = span->function;
    entry->phase = span->phase;
    span->serial = entry->serial + 1;
    __atomic_store_n(&entry->serial, span->serial, __ATOMIC_RELEASE);
}

/* False if the span has ended before. */
static bool give_entry_back(struct lane *lane, const struct span *span) {
    struct span_entry *entry = entry_at(lane, span->entry);
    uint32_t open = span->serial;
    if (!__atomic_compare_exchange_n(&entry->serial, &open, open + 1, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_RELAXED))
        return false;
    struct lane *owner = table_at(lane->tables, entry->lane);
    if (owner == lane) {
        entry->next_free = marks_of(lane)->free_spans;
        marks_of(lane)->free_spans = span->entry;
    } else {
        list_prepend(&marks_of(owner)->returned_spans, span->entry, &entry->next_free);
    }
    return true;
}

static struct span begin(struct lane *lane, const struct tally *tally) {
    struct span span = {.function = tally->function,
                        .phase = tally->phase,
                        .entry = take_entry(lane),
                        .resets = lane->resets};
    span.started = control_clock(&lane->tables->control, mark_read_wall_clock(lane));
    if (span.entry)
        fill_entry(lane, &span);
    span.seal = seal_of(lane->tables, &span);
    return span;
}

void span_begin(const char *name, phprof_span *theirs) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    struct tally *tally = lane_is_paused(lane) ? NULL : tally_of_name(lane, name, KIND_SPAN);
    if (tally)
        *theirs = (union handle){.ours = begin(lane, tally)}.theirs;
    turn_release(turn);
}

/* After a reset it keeps its time since then, as an open call does. */
static void end(struct lane *lane, const struct span *span, uint64_t now) {
    uint64_t ticks = control_ticks_since(&lane->tables->control, span->started, now);
    uint64_t drawn_until = timeline_wall_moment(lane, now);
    lane->last_event = lane_now(lane);
    struct tally *tally = tally_of_mark(lane, span->function, span->phase);
    if (!tally)
        return;
    tally->starts += span->resets == lane->resets;
    if (!clock_is_readable())
        return;
    tally->ran += ticks;
    timeline_add_mark(lane, tally, drawn_until - ticks, ticks);
    if (span->resets == lane->resets)
        tally_add(lane, 0, tally, ticks, now - ticks);
}

static const char *name_of(const struct lane *lane, const struct span *span) {
    const struct function_entry *function = table_at(lane->tables, span->function);
    return table_at(lane->tables, function->symbol);
}

void span_end(const phprof_span *theirs) {
    struct span span = (union handle){.theirs = *theirs}.ours;
    if (!span.function)
        return;
    /* Before the turn, which may have to make this thread's lane, or ask the kernel about a wait.
     */
    uint64_t now = recorder_is_ready ? wall_clock_read() : 0;
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    if (span.seal != seal_of(lane->tables, &span))
        mark_misuse(lane, "phprof_span_end was ignored, since that process had not begun the span",
                    NULL);
    else if (span.entry && !give_entry_back(lane, &span))
        mark_misuse(lane, "phprof_span_end was ignored, since the span had ended",
                    name_of(lane, &span));
    else
        end(lane, &span, now);
    turn_release(turn);
}
