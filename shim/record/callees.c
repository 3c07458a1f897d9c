/* Adds up an audited call's callees. Most of them end on the fast path, and are found later by how
 * their edges have changed. */
#include "shim/record/internal.h"
#include "shim/runtime/guard.h"

#include <sys/param.h>

enum {
    ALWAYS_KEPT = 8,     /* so many callees; the others need a notable part of the call */
    NOTABLE_PART = 100,  /* one in this */
    WEIGHT_OF_SELF = 16, /* beside a total, so that the end of a long chain is kept */
};

static void grow(void *argument) {
    const struct growth *growth = argument;
    void **items = growth->items;
    size_t capacity = *growth->capacity;
    *items = mem_grow(*items, &capacity, growth->item_size);
    *growth->capacity = capacity;
}

bool inside_grow(struct lane *lane, struct growth growth) {
    struct inside *inside = &lane->state->inside;
    inside->is_out_of_memory = inside->is_out_of_memory || !guarded(grow, &growth);
    return !inside->is_out_of_memory;
}

static uint32_t shadow_index(const struct inside *inside, table_ref edge) {
    size_t low = 0;
    for (size_t count = inside->shadows.count; count > 1; count -= count / 2)
        low += inside->shadows.items[low + count / 2].edge <= edge ? count / 2 : 0;
    return (uint32_t)low;
}

static void add_shadow(struct lane *lane, table_ref ref) {
    struct inside *inside = &lane->state->inside;
    const struct edge *edge = edge_at(lane, ref);
    uint32_t index = (uint32_t)inside->shadows.count;
    struct edge_shadow *shadow = &inside->shadows.items[index];
    *shadow = (struct edge_shadow){.edge = ref};
    IN_ORDER();
    inside->shadows.count++;
    shadow->context = edge->context == ref ? index : shadow_index(inside, edge->context);
    if (!edge->tally)
        return;
    struct edge_shadow *parent = &inside->shadows.items[shadow_index(inside, edge->parent)];
    shadow->next_sibling = parent->first_child;
    parent->first_child = index;
}

static void free_shadows(void *argument) {
    struct inside *inside = argument;
    mem_free(inside->shadows.items);
    inside->shadows = (__typeof__(inside->shadows)){0};
}

/* A shared context does not say which call its callees belong to. */
bool callees_prepare(struct lane *lane) {
    struct inside *inside = &lane->state->inside;
    if (lane->rations_contexts) {
        if (inside->shadows.items)
            guarded(free_shadows, inside);
        return false;
    }
    size_t count = inside->shadows.count;
    table_ref ref =
        count ? edge_at(lane, inside->shadows.items[count - 1].edge)->next : lane->edges;
    for (; ref && INSIDE_HAS_ROOM(lane, inside->shadows); ref = edge_at(lane, ref)->next) {
        add_shadow(lane, ref);
    }
    return !ref;
}

void callees_skip(struct lane *lane, table_ref edge, uint64_t calls, uint64_t ticks) {
    struct inside *inside = &lane->state->inside;
    if (!inside->shadows.count)
        return;
    struct edge_shadow *shadow = &inside->shadows.items[shadow_index(inside, edge)];
    shadow->calls += calls;
    shadow->ticks += ticks;
}

/* The function's sum for the innermost audit, or NULL. A tally remembers where that last was. */
static struct callee_entry *sum_of(const struct lane *lane, table_ref ref) {
    const struct inside *inside = &lane->state->inside;
    size_t index = ((const struct tally *)table_at(lane->tables, ref))->callee_sum;
    return index >= inside->audits.items[inside->audits.count - 1].first_callee &&
                   index < inside->callees.count && inside->callees.items[index].entry.tally == ref
               ? &inside->callees.items[index].entry
               : NULL;
}

/* A self time may wrap below zero until its call has ended. */
static void add(struct lane *lane, struct callee_entry more) {
    struct inside *inside = &lane->state->inside;
    if (!inside->audits.count || !more.tally)
        return;
    struct callee_entry *sum = sum_of(lane, more.tally);
    if (sum) {
        sum->calls += more.calls;
        sum->ticks += more.ticks;
        sum->self_ticks += more.self_ticks;
    } else if (INSIDE_HAS_ROOM(lane, inside->callees)) {
        struct tally *tally = table_at(lane->tables, more.tally);
        inside->callees.items[inside->callees.count] = (struct callee_sum){more, tally->callee_sum};
        tally->callee_sum = (uint32_t)inside->callees.count++;
    }
}

struct walk {
    uint64_t first, number, oldest;
    uint32_t to_visit;
};

static void plan_visit(struct inside *inside, struct walk *walk, uint32_t index) {
    struct edge_shadow *context = &inside->shadows.items[index];
    if (context->walk >= walk->first) {
        walk->oldest = context->had_changes ? MIN(walk->oldest, context->walk) : walk->oldest;
    } else if (context->first_child) {
        context->walk = walk->number;
        context->had_changes = false;
        context->next_to_visit = walk->to_visit;
        walk->to_visit = index;
    }
}

static void visit(struct lane *lane, struct walk *walk, struct edge_shadow *context) {
    struct inside *inside = &lane->state->inside;
    uint64_t below = 0;
    for (uint32_t i = context->first_child; i; i = inside->shadows.items[i].next_sibling) {
        struct edge_shadow *shadow = &inside->shadows.items[i];
        const struct edge *edge = edge_at(lane, shadow->edge);
        uint64_t calls = ticks_between(shadow->calls, edge->calls);
        uint64_t ticks = ticks_between(shadow->ticks, edge->ticks);
        if (!calls && !ticks)
            continue;
        shadow->calls = edge->calls;
        shadow->ticks = edge->ticks;
        context->had_changes = true;
        below += ticks;
        add(lane, (struct callee_entry){calls, edge->nested ? 0 : ticks, ticks, edge->tally});
        plan_visit(inside, walk, shadow->context);
    }
    if (below)
        add(lane, (struct callee_entry){0, 0, -below, edge_at(lane, context->edge)->tally});
}

uint64_t callees_walk(struct lane *lane, table_ref context, uint64_t first_walk) {
    struct inside *inside = &lane->state->inside;
    uint64_t number = ++inside->walks;
    struct walk walk = {first_walk, number, number, NONE};
    plan_visit(inside, &walk, shadow_index(inside, context));
    while (walk.to_visit != NONE) {
        struct edge_shadow *next = &inside->shadows.items[walk.to_visit];
        walk.to_visit = next->next_to_visit;
        visit(lane, &walk, next);
    }
    return walk.oldest;
}

void callees_pass_up(struct lane *lane, const struct frame *frame, uint64_t calls, uint64_t ticks) {
    struct inside *inside = &lane->state->inside;
    table_ref own = edge_at(lane, frame->edge)->tally;
    struct callee_entry *recursive = sum_of(lane, own);
    if (recursive)
        recursive->ticks = 0; /* it is all in this call's time */
    size_t end = inside->callees.count;
    inside->callees.count = inside->audits.items[--inside->audits.count].first_callee;
    for (size_t i = inside->callees.count; i < end; i++) {
        struct callee_sum sum = inside->callees.items[i];
        ((struct tally *)table_at(lane->tables, sum.entry.tally))->callee_sum = sum.outer;
        add(lane, sum.entry);
    }
    add(lane, (struct callee_entry){calls, ticks, ticks, own});
    add(lane, (struct callee_entry){0, 0, -ticks, edge_at(lane, frame[-1].context)->tally});
    callees_skip(lane, frame->edge, 0, ticks);
}

/* As in the tree, a call to such a function counts as part of the call above. */
static bool is_on_path(const struct lane *lane, const struct frame *frame, table_ref tally) {
    const struct edge *context = edge_at(lane, frame->context);
    while (context->parent && context->tally != tally)
        context = edge_at(lane, context->parent);
    return context->parent;
}

static uint64_t weight_of(const struct callee_entry *callee) {
    return callee->ticks + WEIGHT_OF_SELF * callee->self_ticks;
}

void callees_choose(struct lane *lane, const struct frame *frame, uint64_t ticks,
                    struct ended_call *call) {
    const struct inside *inside = &lane->state->inside;
    struct callee_entry *kept = call->callees;
    size_t count = 0;
    for (size_t i = inside->audits.items[inside->audits.count - 1].first_callee;
         i < inside->callees.count; i++) {
        struct callee_entry callee = inside->callees.items[i].entry;
        size_t room = callee.ticks < ticks / NOTABLE_PART ? ALWAYS_KEPT : CALLEES_KEPT, at = count;
        callee.self_ticks = (int64_t)callee.self_ticks < 0 ? 0 : callee.self_ticks;
        while (at && weight_of(&kept[at - 1]) < weight_of(&callee))
            at--;
        if (at >= room || is_on_path(lane, frame, callee.tally))
            continue;
        count += count < CALLEES_KEPT;
        for (size_t later = count - 1; later > at; later--)
            kept[later] = kept[later - 1];
        kept[at] = callee;
    }
    call->details.callee_count = 0;
    for (size_t i = 0; i < count; i++)
        if (i < ALWAYS_KEPT || kept[i].ticks >= ticks / NOTABLE_PART)
            kept[call->details.callee_count++] = kept[i];
}
