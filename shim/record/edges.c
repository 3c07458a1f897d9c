/* Finds or makes the edge of a call. As room runs out, calls go to shared contexts first, and then
 * get no edge at all. */
#include "shim/modules/entries.h"
#include "shim/record/cache.h"
#include "shim/record/counters.h"
#include "shim/record/internal.h"
#include "shim/record/values.h"

#include <sys/param.h>

enum { MOST_SPARE_EDGES = 1024 };

/* Edges lie side by side, so that few pages hold all that look-ups touch. */
static bool has_spare_edge(struct lane *lane, enum need need) {
    struct lane_state *state = lane->state;
    size_t count = need > FOR_PATHS ? 1 : MIN(1 + state->edges.count / 4, MOST_SPARE_EDGES);
    for (; !state->edges.spare_edge_count && count; count /= 2) {
        state->edges.spare_edges = lane_take(lane, count * sizeof(struct edge), need);
        state->edges.spare_edge_count = state->edges.spare_edges ? count : 0;
    }
    return state->edges.spare_edge_count;
}

/* There must be a spare edge. */
static table_ref append(struct lane *lane, const struct edge *model) {
    struct lane_state *state = lane->state;
    state->edges.spare_edge_count--;
    state->edges.count++;
    IN_ORDER();
    struct edge *edge = state->edges.spare_edges++;
    table_ref ref = ref_of(lane->tables, edge), last = state->edges.last_edge;
    *edge = *model;
    if (!edge->context)
        edge->context = ref;
    __atomic_store_n(last ? &edge_at(lane, last)->next : &lane->edges, ref, __ATOMIC_RELEASE);
    return state->edges.last_edge = ref;
}

/* Sets `nested`, and `context` if the call returns to one above it. */
static void look_for_recursion(const struct lane *lane, struct edge *edge) {
    const struct tally *tally = table_at(lane->tables, edge->tally);
    const struct edge *above = edge_at(lane, edge->parent);
    bool joined = false;
    if (above->tally)
        tally_of(lane, edge->parent)->has_callees = true;
    for (; tally->has_callees && above->parent && above->tally != edge->tally;
         above = edge_at(lane, above->parent))
        joined |= !above->nested;
    edge->nested = above->tally == edge->tally;
    edge->context = edge->nested && !joined ? ref_of(lane->tables, above) : 0;
}

/* `edge` has its keys, call, stub, tally and parent. There must be a spare edge, room in the cache,
 * and a shared context where they are rationed. So this needs no guard. */
static table_ref add(struct lane *lane, struct edge edge) {
    table_ref *slot = NULL;
    const struct tally *tally = table_at(lane->tables, edge.tally);
    if (edge.tally) {
        edge.total = lane->rations_contexts ? tally->total : 0;
        look_for_recursion(lane, &edge);
    } else {
        edge.context = edge.parent;
    }
    if (!edge.context && lane->rations_contexts)
        edge.context = tally->shared_context;
    else if (!edge.context)
        edge.context = *(slot = cache_context_slot(lane, edge.parent, edge.tally));
    table_ref ref = append(lane, &edge);
    if (slot && !*slot)
        *slot = ref;
    if (edge.key)
        cache_add(lane, ref);
    return ref;
}

static uint64_t model_key(uintptr_t key, uintptr_t site_key) {
    return map_mix(key, site_key);
}

static struct edge copy_of(const struct edge *model, table_ref parent) {
    return (struct edge){.key = model->key,
                         .site_key = model->site_key,
                         .call = model->call,
                         .stub = model->stub,
                         .tally = model->tally,
                         .parent = parent};
}

/* The usual new path: the call has come from this site before, by another path. That takes too
 * little time to leave it out of the open calls. */
static table_ref add_quickly(struct lane *lane, uintptr_t key, uintptr_t site_key) {
    const struct lane_state *state = lane->state;
    table_ref ref = (table_ref)map_get(&state->edges.models, model_key(key, site_key));
    const struct edge *model = edge_at(lane, ref);
    if (!ref || model->key != key || model->site_key != site_key ||
        !state->edges.spare_edge_count || !cache_has_room(lane))
        return 0;
    const struct tally *tally = tally_of(lane, ref);
    bool is_ready =
        lane->rations_contexts ? tally->shared_context : state->edges.count < FREE_EDGES;
    return is_ready && tally->phase == lane_phase(lane)
               ? add(lane, copy_of(model, lane->top->context))
               : 0;
}

/* Or 0. `like` is any edge to the function. */
static table_ref shared_context(struct lane *lane, const struct edge *like) {
    struct tally *tally = table_at(lane->tables, like->tally);
    if (like->tally && !tally->shared_context && has_spare_edge(lane, FOR_FIRST_TIMES))
        tally->shared_context = append(lane, &(struct edge){.call = like->call,
                                                            .tally = like->tally,
                                                            .parent = lane->bottom->context,
                                                            .is_shared = true});
    return like->tally ? tally->shared_context : 0;
}

static uint64_t identity(const struct edge *edge) {
    return (uint64_t)edge->parent << 32 | edge->call;
}

static table_ref unpark(struct lane *lane, const struct edge *model) {
    table_ref ref = (table_ref)map_get(&lane->state->edges.parked, identity(model));
    struct edge *edge = edge_at(lane, ref);
    if (!ref || edge->key)
        return 0;
    edge->key = model->key;
    edge->site_key = model->site_key;
    edge->stub = model->stub;
    if (edge->key)
        cache_add(lane, ref);
    return ref;
}

/* With no room for more paths, a call leaves from its caller's shared context. */
static table_ref find_shared(struct lane *lane, table_ref parent, uintptr_t key,
                             uintptr_t site_key) {
    table_ref shared = edge_at(lane, parent)->tally ? tally_of(lane, parent)->shared_context : 0;
    return shared ? cache_find(lane, shared, key, site_key) : 0;
}

/* `edge` has its keys, call, stub and parent. */
static table_ref make(struct lane *lane, struct edge edge) {
    cache_make_room(lane);
    table_ref ref = unpark(lane, &edge);
    edge.tally = edge.call && !ref ? tally_for(lane, call_of(lane, &edge)->function) : 0;
    if (ref || (edge.call && !edge.tally))
        return ref;
    bool has_room = lane_may_take(lane, FOR_PATHS) && has_spare_edge(lane, FOR_PATHS);
    if (!lane->rations_contexts && (!has_room || lane->state->edges.count >= FREE_EDGES))
        rationing_begin(lane);
    if (lane->rations_contexts && edge.tally && !shared_context(lane, &edge))
        return 0;
    if (!has_room && edge_at(lane, edge.parent)->tally) {
        ref = find_shared(lane, edge.parent, edge.key, edge.site_key);
        edge.parent = shared_context(lane, edge_at(lane, edge.parent));
    }
    if (ref || !edge.parent || !has_spare_edge(lane, FOR_FIRST_TIMES))
        return ref;
    cache_make_room(lane);
    ref = add(lane, edge);
    if (edge.key && edge.tally)
        map_put(&lane->state->edges.models, model_key(edge.key, edge.site_key), ref);
    return ref;
}

struct request {
    struct lane *lane;
    const struct arrival *arrival; /* or NULL, if `model` has its call and stub */
    struct edge model;
    bool modules_are_current, needs_modules;
    table_ref made;
};

/* Fills in the edge's call and stub. It gets no call if it is not to be counted. False when there
 * is no room. */
static bool describe_call(struct lane *lane, const struct arrival *arrival, struct edge *edge) {
    struct description description = arrival->describe(lane, arrival);
    if (description.is_excluded_hook)
        counters_exclude_hook(lane, arrival->key);
    if (!description.function)
        return true;
    struct call_entry call = {.function = function_ref(description.function)};
    if (lane_may_take(lane, FOR_PATHS)) {
        call.inlined = description.inlined;
        call.site = place_of(description.site);
    }
    edge->stub = description.stub | stub_marks(description.function->watch);
    edge->call = call.function ? call_ref(call) : 0;
    return edge->call;
}

static void make_requested(void *argument) {
    struct request *request = argument;
    struct lane *lane = request->lane;
    const struct arrival *arrival = request->arrival;
    request->needs_modules = arrival && arrival->hook_return && !request->modules_are_current &&
                             !module_at(arrival->key);
    if (lane->tables != wiped.tables || request->needs_modules)
        return;
    if (!arrival || describe_call(lane, arrival, &request->model))
        request->made = make(lane, request->model);
}

static table_ref find_or_make(struct lane *lane, const struct arrival *arrival, struct edge model) {
    struct request request = {.lane = lane, .arrival = arrival, .model = model};
    if (!lane_may_take(lane, FOR_PATHS))
        request.made = find_shared(lane, model.parent, model.key, model.site_key);
    if (request.made ||
        (!lane_may_take(lane, FOR_TIMES) && arrival && has_been_only_counted(arrival)))
        return request.made;
    lane_upkeep(lane, make_requested, &request);
    if (request.needs_modules) {
        modules_refresh(0, false);
        request.modules_are_current = true;
        lane_upkeep(lane, make_requested, &request);
    }
    return request.made;
}

table_ref edge_find_or_add(struct lane *lane, uintptr_t key, uintptr_t site_key) {
    table_ref ref = cache_find(lane, lane->top->context, key, site_key);
    return ref ? ref : add_quickly(lane, key, site_key);
}

table_ref edge_for(struct lane *lane, const struct arrival *arrival) {
    table_ref ref = edge_find_or_add(lane, arrival->key, arrival->site_key);
    return ref ? ref
               : find_or_make(lane, arrival,
                              (struct edge){.key = arrival->key,
                                            .site_key = arrival->site_key,
                                            .parent = lane->top->context});
}

table_ref edge_like(struct lane *lane, table_ref model, table_ref parent) {
    const struct edge *like = edge_at(lane, model);
    table_ref ref = cache_find(lane, parent, like->key, like->site_key);
    return ref ? ref : find_or_make(lane, NULL, copy_of(like, parent));
}

struct root_request {
    struct lane *lane;
    table_ref phase, made;
};

static void make_root(void *argument) {
    struct root_request *request = argument;
    table_ref call = call_ref((struct call_entry){.function = request->phase});
    request->made = call && has_spare_edge(request->lane, FOR_LANES)
                        ? append(request->lane, &(struct edge){.call = call})
                        : 0;
    if (request->made)
        map_put(&request->lane->state->edges.roots, request->phase, request->made);
}

table_ref root_for(struct lane *lane, table_ref phase) {
    struct root_request request = {lane, phase,
                                   (table_ref)map_get(&lane->state->edges.roots, phase)};
    if (!request.made)
        lane_upkeep(lane, make_root, &request);
    return request.made;
}

static bool was_unloaded(const struct lane *lane, table_ref module) {
    const struct module_entry *entry = table_at(lane->tables, module);
    return module && entry->unloaded > lane->state->edges.unloads;
}

/* An excluded function's edge does not record its module, so it is dropped at any unload. */
static bool may_have_gone(const struct lane *lane, const struct edge *edge) {
    if (!edge->call)
        return true;
    const struct function_entry *function = table_at(lane->tables, call_of(lane, edge)->function);
    return was_unloaded(lane, function->module) ||
           was_unloaded(lane, call_of(lane, edge)->site.module);
}

static void park_unloaded(void *argument) {
    struct lane *lane = argument;
    for (table_ref ref = lane->edges; ref; ref = edge_at(lane, ref)->next) {
        struct edge *edge = edge_at(lane, ref);
        if (edge->key && may_have_gone(lane, edge)) {
            edge->key = 0;
            map_put(&lane->state->edges.parked, identity(edge), ref);
        }
    }
    lane->state->edges.unloads = modules_unloaded;
    counters_forget_hooks(lane);
    cache_rebuild(lane);
}

void edges_forget_unloaded(struct lane *lane) {
    lane_upkeep(lane, park_unloaded, lane);
}
