/* A tally's list of its slowest calls. */
#include "shim/modules/entries.h"
#include "shim/modules/stacks.h"
#include "shim/record/internal.h"
#include "shim/record/values.h"

#include <sys/param.h>

enum { FEWEST_MORE = 3 };

struct request {
    struct lane *lane;
    table_ref *ref;
    size_t room;
};

static struct more_slowest *more_of(const struct lane *lane, const struct tally *tally) {
    return tally->more_slowest ? table_at(lane->tables, tally->more_slowest) : NULL;
}

/* An empty entry, or else the quickest. */
static struct slow_entry *quickest_of(struct slow_entry *entries, size_t count) {
    struct slow_entry *chosen = entries;
    for (struct slow_entry *entry = entries; entry < entries + count && chosen->tid; entry++)
        if (!entry->tid || entry->ticks < chosen->ticks)
            chosen = entry;
    return chosen;
}

static struct slow_entry *entry_to_replace(const struct lane *lane, struct tally *tally) {
    struct slow_entry *chosen = quickest_of(tally->slowest, SLOWEST_KEPT);
    struct more_slowest *more = more_of(lane, tally);
    struct slow_entry *other = more && chosen->tid ? &more->entries[more->quickest] : chosen;
    return !other->tid || other->ticks < chosen->ticks ? other : chosen;
}

static bool may_grow(const struct lane *lane, const struct tally *tally) {
    const struct more_slowest *more = more_of(lane, tally);
    return SLOWEST_KEPT + (more ? more->room : 0) < lane->tables->slowest_kept &&
           !lane->tables->shortages;
}

uint64_t slowest_threshold(const struct lane *lane, struct tally *tally) {
    return may_grow(lane, tally) ? 0 : entry_to_replace(lane, tally)->ticks;
}

static void grow_list(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    const struct more_slowest *old = table_at(lane->tables, *request->ref);
    uint32_t count = *request->ref ? old->room : 0;
    uint32_t room = MIN(MAX(2 * count + 1, FEWEST_MORE), lane->tables->slowest_kept - SLOWEST_KEPT);
    struct more_slowest *more =
        lane_take(lane, sizeof *more + room * sizeof *more->entries, FOR_PATHS);
    if (!more)
        return;
    *more = (struct more_slowest){.room = room, .quickest = count};
    for (size_t i = 0; i < count; i++)
        more->entries[i] = old->entries[i];
    __atomic_store_n(request->ref, ref_of(lane->tables, more), __ATOMIC_RELEASE);
}

static void grow_details(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    const struct slow_details *old = table_at(lane->tables, *request->ref);
    size_t room = *request->ref ? MAX(request->room, 2 * (size_t)old->callee_room) : request->room;
    size_t size =
        roundup(sizeof *old + MIN(room, CALLEES_KEPT) * sizeof(struct callee_entry), CACHE_LINE);
    struct slow_details *details = lane_take(lane, size, FOR_PATHS);
    if (!details)
        return;
    details->stack = *request->ref ? old->stack : 0;
    details->callee_room = (uint16_t)((size - sizeof *details) / sizeof(struct callee_entry));
    *request->ref = ref_of(lane->tables, details);
}

/* The entry's details, with room for so many callees; or NULL. */
static struct slow_details *details_for(struct lane *lane, struct slow_entry *entry, size_t room) {
    struct slow_details *details = table_at(lane->tables, entry->details);
    if ((!entry->details || details->callee_room < room) && lane_may_take(lane, FOR_PATHS))
        lane_upkeep(lane, grow_details, &(struct request){lane, &entry->details, room});
    details = table_at(lane->tables, entry->details);
    return entry->details && details->callee_room >= room ? details : NULL;
}

static const struct ended_call *ended_call_for(const struct lane *lane, table_ref edge,
                                               uint64_t began) {
    const struct ended_call *found = NULL;
    ARRAY_EACH (call, lane->state->inside.ended)
        found = call->edge == edge && call->began == began ? call : found;
    return found;
}

static void keep_inside(struct lane *lane, struct slow_entry *entry,
                        const struct ended_call *call) {
    const struct slow_details *from = &call->details;
    bool is_telling = from->callee_count || waits_sum(from->waits);
    struct slow_details *details = is_telling ? details_for(lane, entry, from->callee_count) : NULL;
    entry->is_all_its_own = !is_telling && !from->missing;
    entry->never_waited = !waits_sum(from->waits);
    if (!details)
        return;
    details->waits = from->waits;
    details->missing = from->missing;
    details->callee_count = from->callee_count;
    for (size_t i = 0; i < from->callee_count; i++)
        ((struct callee_entry *)(details + 1))[i] = call->callees[i];
    __atomic_thread_fence(__ATOMIC_RELEASE);
    entry->has_inside = true;
}

static void capture_stack(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    if (!*request->ref)
        *request->ref =
            ref_of(lane->tables, lane_take(lane, sizeof(struct stack_entry), FOR_PATHS));
    if (!*request->ref || lane->tables != wiped.tables)
        return;
    struct stack_entry *stack = table_at(lane->tables, *request->ref);
    uintptr_t addresses[STACK_KEPT];
    size_t depth = stacks_capture(addresses, STACK_KEPT);
    for (size_t i = 0; i < depth; i++)
        stack->places[i] = place_of(addresses[i]);
    stack->depth = (uint32_t)depth;
}

/* The outer calls of this recursion are slower and will fill the slowest list, so this stack is not
 * worth unwinding. */
static bool is_deep_in_recursion(const struct lane *lane, table_ref edge) {
    size_t around = 0, kept = MAX(lane->tables->slowest_kept, SLOWEST_KEPT);
    if (!edge || !edge_at(lane, edge)->nested)
        return false;
    for (const struct frame *frame = lane->top; frame > lane->bottom && around < kept; frame--)
        around += !(frame->key & FRAME_UNTIMED) &&
                  edge_at(lane, frame->edge)->tally == edge_at(lane, edge)->tally;
    return around == kept;
}

static void keep_stack(struct lane *lane, struct slow_entry *entry) {
    struct slow_details *details = details_for(lane, entry, 0);
    if (!details)
        return;
    lane_upkeep(lane, capture_stack, &(struct request){lane, &details->stack, 0});
    entry->has_stack = true;
}

void slowest_offer(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks,
                   uint64_t began) {
    if (may_grow(lane, tally) && entry_to_replace(lane, tally)->tid)
        lane_upkeep(lane, grow_list, &(struct request){lane, &tally->more_slowest, 0});
    struct slow_entry *entry = entry_to_replace(lane, tally);
    if (entry->tid && ticks <= entry->ticks)
        return;
    table_ref value = values_keep_ending(lane, entry->tid ? entry->value : 0);
    *entry = (struct slow_entry){.ticks = ticks,
                                 .value = value,
                                 .wall_start =
                                     clocks.kind == CLOCK_CPU ? wall_clock_read() - ticks : began,
                                 .edge = edge,
                                 .details = entry->details,
                                 .tid = lane->tid & LARGEST_TID,
                                 .never_waited = lane->state->inside.waited_until <= began,
                                 .is_all_its_own = edge && !tally->has_callees};
    __atomic_thread_fence(__ATOMIC_RELEASE);
    struct more_slowest *more = more_of(lane, tally);
    if (more)
        more->quickest = (uint32_t)(quickest_of(more->entries, more->room) - more->entries);
    const struct ended_call *call = ended_call_for(lane, edge, began);
    if (call)
        keep_inside(lane, entry, call);
    if (recorder.stacks && !is_deep_in_recursion(lane, edge))
        keep_stack(lane, entry);
}

static void clear_entries(struct slow_entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++)
        entries[i].ticks = entries[i].tid = 0;
}

void slowest_clear(const struct lane *lane, struct tally *tally) {
    struct more_slowest *more = more_of(lane, tally);
    clear_entries(tally->slowest, SLOWEST_KEPT);
    if (more)
        clear_entries(more->entries, more->room);
}
