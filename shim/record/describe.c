#include "shim/record/describe.h"

#include "shim/entries.h"
#include "shim/record/stubs.h"
#include "shim/registry.h"

/* A function with hooks that was also diverted has a frame already. */
static bool is_counted_already(const struct lane *lane, const struct arrival *arrival,
                               const struct function_record *function) {
    const struct frame *top = lane->top;
    if (!(top->key & FRAME_DETOUR) || !is_stub(arrival->site))
        return false;
    const struct detour *detour = (const struct detour *)edge_at(lane, top->edge)->key;
    return detour && detour->function && detour->function->file == function->file &&
           detour->function->offset == function->offset;
}

/* A function's own entry hook is called from its first lines. */
static bool is_inlined(const struct arrival *arrival, const struct function_record *function) {
    enum { LONGEST_PROLOGUE = 512 };
    const struct loaded_module *module = module_at(arrival->hook_return);
    return module && (module->file != function->file ||
                      arrival->hook_return - module->bias - function->offset >
                          (function->size ? function->size : LONGEST_PROLOGUE));
}

static uintptr_t real_site(const struct arrival *arrival) {
    return is_stub(arrival->site) ? stub_caller(arrival->site) : arrival->site;
}

struct function_record *function_to_count(const struct lane *lane, const struct arrival *arrival) {
    struct function_record *function =
        arrival->hook_return ? function_for_hook(arrival->key) : arrival->function;
    const struct loaded_module *caller = module_at(real_site(arrival));
    if (!function || function->excluded ||
        (arrival->only_from_program && !(caller && caller->is_program)) ||
        (arrival->hook_return && lane && is_counted_already(lane, arrival, function)))
        return NULL;
    return function;
}

bool describe_call(const struct lane *lane, const struct arrival *arrival, struct edge *edge) {
    struct function_record *function = function_to_count(lane, arrival);
    if (!function)
        return true;
    uintptr_t site = real_site(arrival);
    struct call_entry call = {.function = function_ref(function)};
    if (arrival->frame_key & FRAME_DETOUR && site && !arrival->has_role)
        edge->stub = stub_assign(site);
    if (lane_may_take(lane, FOR_PATHS)) {
        call.inlined = arrival->hook_return && is_inlined(arrival, function);
        call.site = place_of(call.inlined ? arrival->hook_return : site);
    }
    edge->call = call.function ? call_ref(call) : 0;
    return edge->call;
}
