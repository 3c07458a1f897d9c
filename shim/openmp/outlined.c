#include "shim/openmp/outlined.h"

#include "collector/profile/openmp.h"
#include "shim/detours/stubs.h"
#include "shim/modules/entries.h"
#include "shim/patch/patch.h"
#include "shim/record/recorder.h"
#include "shim/runtime/guard.h"
#include "shim/runtime/heap.h"

/* Never freed. Its thunk leads to `address` whatever lies there, so a stale one harms no program.
 */
struct outlined {
    uintptr_t address, stand_in;
    uint64_t era; /* in which it was last checked */
    struct detour detour;
};

static struct map known; /* by address and function */
static const struct outlined *recent[1024];

static uint64_t this_era(void) {
    return (uint64_t)tables_generation << 32 | modules_unloaded;
}

static const struct outlined **recent_slot(uintptr_t address) {
    return &recent[map_mix(address, 0) % COUNT_OF(recent)];
}

/* Only its last member is of use. */
struct llvm_ident {
    int32_t flags[4];
    const char *place;
};

struct request {
    struct saved_registers *call;
    int variant;
    const struct outlined *found;
};

static void describe(struct function_entry *entry, const struct request *request) {
    const struct llvm_ident *ident =
        request->variant & PLACE_COMES_FIRST ? (const void *)request->call->arguments[0] : NULL;
    bool has_place = ident && module_at((uintptr_t)ident->place) && *ident->place == ';';
    struct buffer text = {0};
    buffer_printf(&text, "%s%s",
                  request->variant & AS_TASK        ? OUTLINED_TASK
                  : request->variant & AS_REDUCTION ? OUTLINED_REDUCTION
                                                    : OUTLINED_REGION,
                  has_place ? ident->place : "");
    entry->outlined = string_ref(text.bytes);
    buffer_free(&text);
}

/* If it were left out or only counted, its work would seem to be its caller's waiting. The command
 * finds its symbol. */
static struct function_record *always_timed(uintptr_t address, const struct request *request) {
    const struct loaded_module *module = module_at(address);
    uint64_t offset = address - (module ? module->bias : 0);
    struct function_record *function = module ? patched_function_at(module, offset) : NULL;
    function = function ? function : function_for(module, offset, "", KIND_PATCH);
    function->excluded = false;
    function->counter = 0;
    table_ref ref = function_ref(function);
    struct function_entry *entry = table_at(wiped.tables, ref);
    if (ref)
        entry->counter = 0;
    if (ref && !entry->outlined)
        describe(entry, request);
    return function;
}

static struct outlined *new_outlined(uintptr_t address, struct function_record *function,
                                     bool is_region) {
    struct outlined *outlined = heap_take_for_good(sizeof *outlined);
    const struct detour *patch = function->patch;
    const struct role *role =
        patch && role_has(patch->role, ROLE_UNTIMED) ? &role_of_untimed_region : &role_of_region;
    *outlined = (struct outlined){
        address, address,
        .detour = {address, .function = patch ? NULL : function, .role = is_region ? role : NULL}};
    if ((is_region || !patch) && thunk_assign(&outlined->detour))
        outlined->stand_in = outlined->detour.thunk;
    return outlined;
}

static bool is_region(int variant) {
    return !(variant & (AS_TASK | AS_REDUCTION));
}

static void look_up(void *argument) {
    struct request *request = argument;
    uintptr_t address = request->call->arguments[request->variant & OUTLINED_ARGUMENT];
    if (!wiped.tables)
        return;
    struct function_record *function = always_timed(address, request);
    uint64_t key = map_mix(address, (uintptr_t)function);
    struct outlined *outlined = map_get_pointer(&known, key);
    if (!outlined) {
        outlined = new_outlined(address, function, is_region(request->variant));
        map_put(&known, key, (uintptr_t)outlined);
    }
    outlined->era = this_era();
    __atomic_store_n(recent_slot(address), outlined, __ATOMIC_RELEASE);
    request->found = outlined;
}

void outlined_watch(struct saved_registers *call, int variant) {
    uintptr_t *function = &call->arguments[variant & OUTLINED_ARGUMENT];
    const struct outlined *outlined = __atomic_load_n(recent_slot(*function), __ATOMIC_ACQUIRE);
    if (is_region(variant))
        workers_note_start();
    if (!outlined || outlined->address != *function || outlined->era != this_era()) {
        struct request request = {call, variant, NULL};
        /* A runtime may pass a thunk on to itself. */
        if (!*function || thunk_detour(*function) || !recorder_has_tables())
            return;
        uint64_t began = upkeep_begin();
        guarded(look_up, &request);
        upkeep_end(began);
        outlined = request.found;
    }
    if (outlined)
        *function = outlined->stand_in;
}
