#include "collector/tables/tables_view.h"

#include "collector/profile/twins.h"
#include "collector/tables/clock.h"

#include <string.h>
#include <sys/param.h>

const void *view_at(struct tables_view *view, table_ref ref, size_t size, size_t alignment) {
    size_t offset = (size_t)ref * REF_UNIT;
    if (!ref)
        return NULL;
    /* A list's newest item, and so the whole list, can lie past what was used a moment ago. */
    size_t used = __atomic_load_n(&view->header->used, __ATOMIC_RELAXED);
    used = MIN(used, view->size);
    if (offset >= sizeof *view->header && offset % alignment == 0 && size <= used &&
        offset <= used - size)
        return (const char *)view->header + offset;
    /* A running process may have grown past what the reader mapped. */
    view->damaged |= !view->alive;
    return NULL;
}

bool view_spend(struct tables_view *view, size_t bytes) {
    view->damaged |= bytes > view->bytes_left;
    if (!view->damaged)
        view->bytes_left -= bytes;
    return !view->damaged;
}

const char *view_string(struct tables_view *view, table_ref ref) {
    const char *text = view_at(view, ref, 1, 1);
    if (!text || view->damaged)
        return "";
    const char *end = memchr(text, 0, view->size - (size_t)ref * REF_UNIT);
    view->damaged |= !end && !view->alive;
    /* Many lanes and phases share one name, so its bytes count for little. */
    return end && view_spend(view, (size_t)(end - text) / CACHE_LINE) ? text : "";
}

static uint32_t view_module(struct tables_view *view, table_ref ref) {
    const struct module_entry *entry = VIEW_AT(view, struct module_entry, ref);
    if (!entry)
        return NONE;
    uint64_t known = map_get(&view->modules, ref);
    if (known)
        return (uint32_t)(known - 1);
    uint32_t module = profile_module(view->profile, view_string(view, entry->path),
                                     view_string(view, entry->build_id));
    map_put(&view->modules, ref, module + 1ULL);
    return module;
}

uint32_t view_site(struct tables_view *view, struct place place, bool inlined) {
    return profile_site(view->profile, view_module(view, place.module), place.offset, inlined);
}

uint32_t view_function(struct tables_view *view, table_ref function, table_ref phase) {
    const struct function_entry *entry = VIEW_AT(view, struct function_entry, function);
    const struct function_entry *phase_entry = VIEW_AT(view, struct function_entry, phase);
    if (!entry)
        return NONE;
    struct function key = {
        .symbol = view_string(view, entry->symbol),
        .module = view_module(view, entry->module),
        .offset = entry->offset,
        .kind = entry->kind,
        .phase = phase_entry ? view_string(view, phase_entry->symbol) : "",
    };
    if (entry->kind >= KIND_COUNT) {
        view->damaged = true;
        return NONE;
    }
    uint32_t index = profile_function(view->profile, &key);
    view->profile->functions.items[index].code_offset = entry->code_offset;
    view->profile->functions.items[index].slowest_kept =
        MIN(view->header->slowest_kept, MOST_SLOWEST);
    if (entry->outlined)
        view->profile->functions.items[index].outlined =
            profile_string(view->profile, view_string(view, entry->outlined));
    if (entry->twins)
        twins_set(view->profile, index, view_string(view, entry->twins));
    return index;
}

double view_since_start_ns(const struct tables_view *view, uint64_t wall_ticks) {
    return (double)ticks_between(view->started_at, wall_ticks) * view->ns_per_tick_of_day;
}
