/* The last resort when the tables are nearly full: one count for each function and phase, which all
 * threads raise. So the room that counts need does not grow with threads or call paths. */
#include "lib/base/memory.h"
#include "shim/modules/entries.h"
#include "shim/record/internal.h"
#include "shim/runtime/guard.h"

/* Leads from a call's addresses to its count. Never freed, so that finding one needs no lock. */
struct route {
    struct route *next;
    uintptr_t key, site;
    uint64_t ticket; /* a phase, reset, unload or fork changes it, and so outdates `calls` */
    uint64_t *calls; /* NULL if these calls are not to be counted */
};

static struct route *chains[1 << 13];

static uintptr_t deciding_site(const struct arrival *arrival) {
    return arrival->site_decides ? arrival->site_key : 0;
}

static struct route **chain_of(const struct arrival *arrival) {
    return &chains[map_mix(arrival->key ^ deciding_site(arrival), 0) % COUNT_OF(chains)];
}

static struct route *find_route(const struct arrival *arrival) {
    struct route *route = __atomic_load_n(chain_of(arrival), __ATOMIC_ACQUIRE);
    while (route && (route->key != arrival->key || route->site != deciding_site(arrival)))
        route = route->next;
    return route;
}

bool has_been_only_counted(const struct arrival *arrival) {
    return find_route(arrival);
}

static uint64_t *count_for(struct tables_header *tables, struct function_record *record) {
    static struct map counts;
    table_ref function = function_ref(record), phase = tables->control.phase;
    uint64_t key = map_mix((uint64_t)phase << 32 | function, tables_generation);
    struct count_entry *count = map_get_pointer(&counts, key);
    if (!count) {
        struct count_entry entry = {.function = function, .phase = phase};
        table_ref ref = function ? record_ref(&entry, sizeof entry) : 0;
        if (!ref)
            return &tables->lost_events;
        count = table_at(tables, ref);
        list_prepend(&tables->counts, ref, &count->next);
        map_put(&counts, key, (uintptr_t)count);
    }
    if (count->resets != tables->control.resets)
        count->calls = 0;
    count->resets = tables->control.resets;
    return &count->calls;
}

struct request {
    const struct lane *lane;
    const struct arrival *arrival;
};

static void renew_route(void *argument) {
    const struct request *request = argument;
    const struct arrival *arrival = request->arrival;
    struct route *route = find_route(arrival);
    if (!wiped.tables)
        return;
    if (!route) {
        route = mem_zeroed(1, sizeof *route);
        *route = (struct route){*chain_of(arrival), arrival->key, deciding_site(arrival), 0, NULL};
        __atomic_store_n(chain_of(arrival), route, __ATOMIC_RELEASE);
    }
    uint64_t ticket = __atomic_load_n(&wiped.tables->control.ticket, __ATOMIC_ACQUIRE);
    struct function_record *function = arrival->describe(request->lane, arrival).function;
    route->calls = function ? count_for(wiped.tables, function) : NULL;
    __atomic_store_n(&route->ticket, ticket, __ATOMIC_RELEASE);
}

void count_only(const struct lane *lane, const struct arrival *arrival) {
    /* A diverted function that has hooks arrives twice in a row. */
    static __thread const uint64_t *last_diverted;
    struct tables_header *tables = wiped.tables;
    if (!tables || !thread_is_recording())
        return;
    const struct route *route = find_route(arrival);
    if (!route || __atomic_load_n(&route->ticket, __ATOMIC_ACQUIRE) != tables->control.ticket)
        route = guarded(renew_route, &(struct request){lane, arrival}) ? find_route(arrival) : NULL;
    uint64_t *calls = route ? route->calls : &tables->lost_events;
    if (calls && !(arrival->hook_return && calls == last_diverted))
        __atomic_add_fetch(calls, 1, __ATOMIC_RELAXED);
    last_diverted = arrival->frame_key & FRAME_DETOUR ? calls : NULL;
}
