/* Finds or makes the edge of a call. As room runs out, contexts collapse first, and then calls get
 * no edge at all. */
#include "shim/modules/entries.h"
#include "shim/record/cache.h"
#include "shim/record/counters.h"
#include "shim/record/internal.h"

#include <sys/param.h>

static uint64_t pair(table_ref one, table_ref other) {
    return (uint64_t)one << 32 | other;
}

/* Edges lie side by side, so that few pages hold all that look-ups touch. */
static struct edge *take_edge(struct lane *lane, enum need need) {
    enum { MOST_AT_ONCE = 128 };
    struct lane_state *state = lane->state;
    if (!state->edges.spare_edge_count) {
        size_t count = need > FOR_PATHS ? 1 : MIN(1 + state->cache.cached / 4, MOST_AT_ONCE);
        state->edges.spare_edges = lane_take(lane, count * sizeof(struct edge), need);
        if (!state->edges.spare_edges)
            return NULL;
        state->edges.spare_edge_count = count;
    }
    state->edges.spare_edge_count--;
    return state->edges.spare_edges++;
}

static table_ref append(struct lane *lane, const struct edge *model, enum need need) {
    struct edge *edge = take_edge(lane, need);
    if (!edge)
        return 0;
    table_ref ref = ref_of(lane->tables, edge), last = lane->state->edges.last_edge;
    *edge = *model;
    if (!edge->context)
        edge->context = ref;
    __atomic_store_n(last ? &edge_at(lane, last)->next : &lane->edges, ref, __ATOMIC_RELEASE);
    return lane->state->edges.last_edge = ref;
}

/* Sets `nested`, and `context` if the call has one already: above it, or through another site. */
static void find_context(const struct lane *lane, struct edge *edge) {
    const struct tally *tally = table_at(lane->tables, edge->tally);
    const struct edge *above = edge_at(lane, edge->parent);
    bool joined = false;
    if (above->tally)
        tally_of(lane, edge->parent)->has_callees = true;
    for (; tally->has_callees && above->parent && above->tally != edge->tally;
         above = edge_at(lane, above->parent))
        joined |= !above->nested;
    edge->nested = above->tally == edge->tally;
    edge->context = edge->nested && !joined ? ref_of(lane->tables, above)
                                            : (table_ref)map_get(&lane->state->edges.contexts,
                                                                 pair(edge->parent, edge->tally));
}

static table_ref make_new(struct lane *lane, struct edge *model) {
    bool collapsed = model->site_key == COLLAPSED_SITE_KEY;
    model->tally = model->call ? tally_for(lane, call_of(lane, model)->function) : 0;
    model->nested = collapsed;
    if (!model->call)
        model->context = model->parent;
    else if (!model->tally)
        return 0;
    if (!model->call || collapsed)
        return append(lane, model, collapsed ? FOR_FIRST_TIMES : FOR_PATHS);
    find_context(lane, model);
    table_ref ref = append(lane, model, FOR_PATHS);
    if (ref && !model->context)
        map_put(&lane->state->edges.contexts, pair(model->parent, model->tally), ref);
    return ref;
}

static uint64_t identity(const struct edge *edge) {
    return pair(edge->parent, edge->call) * 2 + (edge->site_key == COLLAPSED_SITE_KEY);
}

static table_ref unpark(struct lane *lane, const struct edge *model) {
    table_ref ref = (table_ref)map_get(&lane->state->edges.parked, identity(model));
    struct edge *edge = edge_at(lane, ref);
    if (!ref || edge->key)
        return 0;
    edge->key = model->key;
    edge->site_key = model->site_key;
    edge->stub = model->stub;
    return ref;
}

/* `model` has its keys, call, stub and parent. */
static table_ref make(struct lane *lane, struct edge model) {
    cache_make_room(lane);
    table_ref ref = unpark(lane, &model);
    if (!ref)
        ref = make_new(lane, &model);
    if (ref && model.key)
        cache_add(lane, ref);
    return ref;
}

static table_ref find_collapsed(struct lane *lane, uintptr_t key) {
    return cache_find(lane, lane->bottom->context, key, COLLAPSED_SITE_KEY);
}

static table_ref make_collapsed(struct lane *lane, const struct edge *model) {
    table_ref ref = find_collapsed(lane, model->key);
    table_ref call =
        model->call ? call_ref((struct call_entry){.function = call_of(lane, model)->function}) : 0;
    if (!ref && (call || !model->call))
        ref = make(lane, (struct edge){.key = model->key,
                                       .site_key = COLLAPSED_SITE_KEY,
                                       .call = call,
                                       .parent = lane->bottom->context});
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
    edge->stub = description.stub;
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
    if (!arrival || describe_call(lane, arrival, &request->model)) {
        request->made = lane_may_take(lane, FOR_PATHS) ? make(lane, request->model) : 0;
        if (!request->made)
            request->made = make_collapsed(lane, &request->model);
    }
}

static table_ref find_or_make(struct lane *lane, const struct arrival *arrival, struct edge model) {
    struct request request = {.lane = lane, .arrival = arrival, .model = model};
    request.model.parent = lane->top->context;
    if (!lane_may_take(lane, FOR_PATHS))
        request.made = find_collapsed(lane, model.key);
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

table_ref edge_for(struct lane *lane, const struct arrival *arrival) {
    table_ref ref = cache_find(lane, lane->top->context, arrival->key, arrival->site_key);
    return ref ? ref
               : find_or_make(lane, arrival,
                              (struct edge){.key = arrival->key, .site_key = arrival->site_key});
}

table_ref edge_like(struct lane *lane, table_ref model) {
    const struct edge *like = edge_at(lane, model);
    table_ref ref = cache_find(lane, lane->top->context, like->key, like->site_key);
    return ref ? ref
               : find_or_make(lane, NULL,
                              (struct edge){.key = like->key,
                                            .site_key = like->site_key,
                                            .call = like->call,
                                            .stub = like->stub});
}

struct root_request {
    struct lane *lane;
    table_ref phase, made;
};

static void make_root(void *argument) {
    struct root_request *request = argument;
    table_ref call = call_ref((struct call_entry){.function = request->phase});
    request->made = call ? append(request->lane, &(struct edge){.call = call}, FOR_LANES) : 0;
    if (request->made)
        map_put(&request->lane->state->edges.contexts, pair(0, request->phase), request->made);
}

table_ref root_for(struct lane *lane, table_ref phase) {
    struct root_request request = {
        lane, phase, (table_ref)map_get(&lane->state->edges.contexts, pair(0, phase))};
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
