/* Finds or makes the edge of a call. As room runs out, contexts collapse first, then functions lose
 * their times, and only then their counts. */
#include "shim/guard.h"
#include "shim/module.h"
#include "shim/record/describe.h"
#include "shim/record/fast_path.h"
#include "shim/run.h"

/* A fuller cache would cost mispredicted branches. */
enum { SLOTS_PER_EDGE = 4 };

table_ref cache_find(struct lane *lane, table_ref context, uintptr_t key, uintptr_t site_key) {
    uint64_t start = cache_start(context, key, site_key);
    for (uint64_t next = start;; next++) {
        table_ref *slot = &lane->cache[next & lane->cache_mask], ref = *slot;
        if (!ref)
            return 0;
        if (edge_matches(edge_at(lane, ref), context, key, site_key)) {
            *slot = lane->cache[start & lane->cache_mask];
            return lane->cache[start & lane->cache_mask] = ref;
        }
    }
}

static void cache_insert(const struct lane *lane, table_ref *cache, uint64_t mask, table_ref ref) {
    const struct edge *edge = edge_at(lane, ref);
    uint64_t slot = cache_start(edge->parent, edge->key, edge->site_key);
    while (cache[slot & mask])
        slot++;
    cache[slot & mask] = ref;
}

static void cache_rebuild(struct lane *lane, uint64_t slots) {
    table_ref *cache = mem_zeroed(slots, sizeof *cache);
    lane->state->cached = 0;
    for (table_ref ref = lane->edges; ref; ref = edge_at(lane, ref)->next) {
        if (edge_at(lane, ref)->key) {
            cache_insert(lane, cache, slots - 1, ref);
            lane->state->cached++;
        }
    }
    mem_free(lane->cache);
    lane->cache = cache;
    lane->cache_mask = slots - 1;
}

static uint64_t pair(table_ref one, table_ref other) {
    return (uint64_t)one << 32 | other;
}

static table_ref append(struct lane *lane, const struct edge *model, bool essential) {
    struct edge *edge = lane_take(lane, sizeof *edge, essential);
    if (!edge)
        return 0;
    table_ref ref = ref_of(lane->tables, edge), last = lane->state->last_edge;
    *edge = *model;
    if (!edge->context)
        edge->context = ref;
    __atomic_store_n(last ? &edge_at(lane, last)->next : &lane->edges, ref, __ATOMIC_RELEASE);
    return lane->state->last_edge = ref;
}

table_ref tally_for(struct lane *lane, table_ref function) {
    struct lane_state *state = lane->state;
    table_ref ref = (table_ref)map_get(&state->tallies, pair(state->phase, function));
    struct tally *tally = ref ? NULL : lane_take(lane, sizeof *tally, false);
    if (!tally)
        return ref;
    tally_clear(lane, tally);
    tally->function = function;
    tally->phase = state->phase;
    tally->next = lane->tallies;
    ref = ref_of(lane->tables, tally);
    __atomic_store_n(&lane->tallies, ref, __ATOMIC_RELEASE);
    map_put(&state->tallies, pair(state->phase, function), ref);
    return ref;
}

/* Sets `nested`, and `context` if the call has one already: above it, or through another site. */
static void find_context(const struct lane *lane, struct edge *edge) {
    const struct edge *above = edge_at(lane, edge->parent);
    if (above->tally)
        tally_of(lane, edge->parent)->has_callees = true;
    bool joined = false,
         may_be_open = ((struct tally *)table_at(lane->tables, edge->tally))->has_callees;
    for (; may_be_open && above->parent && above->tally != edge->tally;
         above = edge_at(lane, above->parent))
        joined |= !above->nested;
    edge->nested = above->tally == edge->tally;
    edge->context =
        edge->nested && !joined
            ? ref_of(lane->tables, above)
            : (table_ref)map_get(&lane->state->contexts, pair(edge->parent, edge->function));
}

static uint64_t identity(const struct edge *edge) {
    uint64_t place = edge->site_key == COLLAPSED_SITE_KEY
                         ? UINT64_MAX
                         : pair(edge->site_module * 2U + edge->site_inlined, edge->site_offset);
    return map_mix(map_mix(pair(edge->parent, edge->function), place), 0);
}

static table_ref unpark(struct lane *lane, const struct edge *model) {
    struct map *parked = &lane->state->parked;
    table_ref ref = (table_ref)map_get(parked, identity(model));
    struct edge *edge = edge_at(lane, ref);
    if (!ref || edge->key)
        return 0;
    edge->key = model->key;
    edge->site_key = model->site_key;
    edge->stub = model->stub;
    return ref;
}

/* `model` has what describes the call, and its parent. */
static table_ref make(struct lane *lane, struct edge *model) {
    bool collapsed = model->site_key == COLLAPSED_SITE_KEY;
    struct lane_state *state = lane->state;
    if (SLOTS_PER_EDGE * (state->cached + 1) > lane->cache_mask)
        cache_rebuild(lane, 2 * (lane->cache_mask + 1));
    table_ref ref = unpark(lane, model);
    if (!ref) {
        model->tally = model->function ? tally_for(lane, model->function) : 0;
        if (model->function && !model->tally && !collapsed)
            return 0;
        model->nested = collapsed;
        if (!model->function)
            model->context = model->parent;
        else if (!collapsed)
            find_context(lane, model);
        ref = append(lane, model, collapsed);
        if (ref && !collapsed && !model->context)
            map_put(&state->contexts, pair(model->parent, model->function), ref);
    }
    if (ref && model->key) {
        cache_insert(lane, lane->cache, lane->cache_mask, ref);
        state->cached++;
    }
    return ref;
}

struct order {
    struct lane *lane;
    const struct arrival *arrival; /* or NULL, if `model` is ready */
    struct edge model;
    bool modules_are_current, needs_modules;
    table_ref made;
};

static void fill_order(void *argument) {
    struct order *order = argument;
    struct lane *lane = order->lane;
    struct edge *model = &order->model;
    if (lane->tables != wiped.tables)
        return;
    if (order->arrival) {
        order->needs_modules = !order->modules_are_current && order->arrival->hook_return &&
                               !module_at(order->arrival->key);
        if (order->needs_modules || !describe_call(lane, order->arrival, model))
            return;
    }
    /* The last quarter is kept for what makes figures exact: tallies, histogram rows, frames. */
    if (lane->tables->used > settings.max_memory / 4 * 3)
        lane->tables->shortages |= SHORTAGE_CAP;
    if (!lane->tables->shortages) {
        model->parent = lane->top->context;
        order->made = make(lane, model);
    }
    if (order->made)
        return;
    lane->state->collapsing = true;
    *model = (struct edge){.key = model->key,
                           .site_key = COLLAPSED_SITE_KEY,
                           .function = model->function,
                           .parent = lane->bottom->context};
    order->made = cache_find(lane, model->parent, model->key, model->site_key);
    if (!order->made)
        order->made = make(lane, model);
    lane->state->exhausted = !order->made;
}

static table_ref find_or_make(struct lane *lane, const struct arrival *arrival,
                              const struct edge *like) {
    struct order order = {.lane = lane, .arrival = arrival};
    order.model.key = arrival ? arrival->key : like->key;
    order.model.site_key = arrival ? arrival->site_key : like->site_key;
    if (like) {
        order.model.function = like->function;
        order.model.site_module = like->site_module;
        order.model.site_inlined = like->site_inlined;
        order.model.site_offset = like->site_offset;
        order.model.stub = like->stub;
    }
    if (lane->state->collapsing)
        order.made = cache_find(lane, lane->bottom->context, order.model.key, COLLAPSED_SITE_KEY);
    if (!order.made && !lane->state->exhausted) {
        guarded(fill_order, &order);
        if (order.needs_modules) {
            modules_refresh(0, false);
            order.modules_are_current = true;
            guarded(fill_order, &order);
        }
    }
    return order.made;
}

table_ref edge_for(struct lane *lane, const struct arrival *arrival) {
    table_ref ref = cache_find(lane, lane->top->context, arrival->key, arrival->site_key);
    return ref ? ref : find_or_make(lane, arrival, NULL);
}

table_ref edge_like(struct lane *lane, table_ref model) {
    const struct edge *like = edge_at(lane, model);
    table_ref ref = cache_find(lane, lane->top->context, like->key, like->site_key);
    return ref ? ref : find_or_make(lane, NULL, like);
}

struct root_order {
    struct lane *lane;
    table_ref phase, made;
};

static void make_root(void *argument) {
    struct root_order *order = argument;
    order->made = append(order->lane, &(struct edge){.function = order->phase}, true);
    if (order->made)
        map_put(&order->lane->state->contexts, pair(0, order->phase), order->made);
}

table_ref root_for(struct lane *lane, table_ref phase) {
    struct root_order order = {lane, phase,
                               (table_ref)map_get(&lane->state->contexts, pair(0, phase))};
    if (!order.made)
        guarded(make_root, &order);
    return order.made;
}

static bool was_unloaded(const struct lane *lane, table_ref module) {
    const struct module_entry *entry = table_at(lane->tables, module);
    return module && entry->unloaded > lane->state->unloads;
}

static void park_unloaded(void *argument) {
    struct lane *lane = argument;
    for (table_ref ref = lane->edges; ref; ref = edge_at(lane, ref)->next) {
        struct edge *edge = edge_at(lane, ref);
        const struct function_entry *function = table_at(lane->tables, edge->function);
        if (edge->key && (!edge->function || was_unloaded(lane, function->module) ||
                          was_unloaded(lane, edge->site_module))) {
            edge->key = 0;
            map_put(&lane->state->parked, identity(edge), ref);
        }
    }
    lane->state->unloads = recorder.unloads;
    cache_rebuild(lane, lane->cache_mask + 1);
}

void edges_forget_unloaded(struct lane *lane) {
    guarded(park_unloaded, lane);
}
