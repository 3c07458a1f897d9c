/* dlsym and dlvsym give a chosen function's thunk, as every other way to its address does. */
#include "shim/detours/role.h"
#include "shim/detours/stubs.h"
#include "shim/process/disguise.h"
#include "shim/process/sources.h"
#include "shim/runtime/attached.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"
#include "shim/symbols/addresses.h"

#include <dlfcn.h>

struct lookup {
    void *handle;
    const char *name, *version;
    uintptr_t caller, address;
    bool in_new_module;
    struct scope same; /* handles that give this library the answer that the caller would get */
};

static void check_module(void *argument) {
    struct lookup *lookup = argument;
    const struct loaded_module *module = module_at(lookup->address);
    lookup->in_new_module = !module || (!module->prepared && !module->is_ours && !module->is_vdso);
}

static void choose_address(void *argument) {
    struct lookup *lookup = argument;
    lookup->address = address_for_lookup(lookup->name, lookup->version, lookup->address);
    notes_record_patterns();
}

/* Only when it must does this take the loader's lock, which a forked child may find held. */
static uintptr_t look_up_by_handle(struct saved_registers *call, struct lookup lookup) {
    lookup.address = call_target(call, (uintptr_t)lookup.handle, (uintptr_t)lookup.name);
    if (!lookup.address)
        return 0;
    guarded(check_module, &lookup);
    if (lookup.in_new_module)
        sources_prepare_late(lookup.address);
    guarded(choose_address, &lookup);
    return lookup.address;
}

static struct loaded_module *caller_of(const struct lookup *lookup) {
    struct loaded_module *caller = module_at(lookup->caller);
    return caller ? caller : loaded_modules;
}

static bool defines(const struct loaded_module *module, const struct lookup *lookup) {
    return !module->is_vdso && dynamic_find(&module->dynamic, lookup->name, lookup->version);
}

/* What is next after the caller is next after this library too, unless one of the modules from
 * the earlier of them to the later has the name. A wrapper has, and its calls are counted there. */
static bool next_is_the_same_here(const struct loaded_module *caller, const struct lookup *lookup) {
    bool between = false;
    if (!caller->at_start)
        return false;
    for (const struct loaded_module *module = loaded_modules; module; module = module->next) {
        if (between && defines(module, lookup))
            return false;
        between ^= (module == caller) ^ module_holds(module, (uintptr_t)next_is_the_same_here);
    }
    return true;
}

static void choose_handles(void *argument) {
    struct lookup *lookup = argument;
    const struct loaded_module *caller = caller_of(lookup);
    lookup->same = (struct scope){.handles = {lookup->handle}, .handle_count = 1};
    if (lookup->handle == RTLD_NEXT)
        lookup->same.handle_count = next_is_the_same_here(caller, lookup);
    else if (caller->scope.modules.count)
        lookup->same = caller->scope;
}

static void note_if_chosen(void *argument) {
    struct lookup *lookup = argument;
    struct loaded_module *caller = caller_of(lookup);
    if (caller->at_start || (lookup->handle == RTLD_NEXT && defines(caller, lookup)))
        return;
    struct definition likely = definition_of(lookup->name, lookup->version, caller, 0);
    if (symbol_choose(likely, lookup->name, NULL).function)
        note("%s looks up %s in its own scope, so calls through that pointer are not counted; "
             "PHPROF_PATCH counts them",
             caller->file->name, lookup->name);
}

/* The answer depends on who asks, so unless it is a thunk the program then asks for itself. */
static void look_up_in_scope(struct saved_registers *call, struct lookup lookup) {
    guarded(choose_handles, &lookup);
    struct suspension recording = recording_suspend();
    for (size_t i = 0; i < lookup.same.handle_count && !lookup.address; i++)
        lookup.address =
            call_target(call, (uintptr_t)lookup.same.handles[i], (uintptr_t)lookup.name);
    recording_restore(recording);
    if (guarded(lookup.address ? choose_address : note_if_chosen, &lookup) &&
        thunk_detour(lookup.address))
        call_answer(call, lookup.address);
}

void disguise_lookup(struct saved_registers *call, int versioned) {
    if (self.suspended || is_attached)
        return;
    struct lookup lookup = {
        .handle = (void *)call->arguments[0],
        .name = (const char *)call->arguments[1],
        .version = versioned ? (const char *)call->arguments[2] : NULL,
        .caller = unsigned_address(call->return_address),
    };
    if (lookup.handle == RTLD_DEFAULT || lookup.handle == RTLD_NEXT)
        look_up_in_scope(call, lookup);
    else
        call_answer(call, look_up_by_handle(call, lookup));
}
