#include "shim/symbols/disguise.h"

#include "shim/modules/definitions.h"
#include "shim/process/answer.h"
#include "shim/process/start.h"
#include "shim/record/guard.h"
#include "shim/record/stubs.h"
#include "shim/symbols/addresses.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unwind.h>

struct lookup {
    const char *name, *version;
    uintptr_t address;
    bool global, in_new_module;
};

static void check_module(void *argument) {
    struct lookup *lookup = argument;
    const struct loaded_module *module = module_at(lookup->address);
    lookup->in_new_module = !module || (!module->prepared && !module->is_ours && !module->is_vdso);
}

static void choose_address(void *argument) {
    struct lookup *lookup = argument;
    lookup->address =
        address_for_lookup(lookup->name, lookup->version, lookup->address, lookup->global);
}

/* Only when it must does this take the loader's lock, which a forked child may find held. */
static uintptr_t look_up_by_handle(struct saved_registers *call, struct lookup lookup) {
    lookup.address = call_target(call, call->arguments[0], call->arguments[1]);
    if (!lookup.address)
        return 0;
    guarded(check_module, &lookup);
    if (lookup.in_new_module)
        start_module_at(lookup.address);
    guarded(choose_address, &lookup);
    return lookup.address;
}

/* The answer can depend on who asks, so unless it is a thunk the program then asks for itself. */
static void look_up_in_scope(struct saved_registers *call, struct lookup lookup) {
    struct suspension recording = recording_suspend();
    lookup.address = call_target(call, call->arguments[0], call->arguments[1]);
    recording_restore(recording);
    if (lookup.address && guarded(choose_address, &lookup) && thunk_diversion(lookup.address))
        call_answer(call, lookup.address);
}

/* What is next after the program is next after this library too, if nothing lies between them. */
static bool next_is_the_same_here(uintptr_t caller) {
    const struct loaded_module *program = loaded_modules, *next = program->next;
    return module_holds(program, caller) && (next->is_vdso ? next->next : next)->is_ours;
}

void disguise_lookup(struct saved_registers *call, bool versioned) {
    if (self.suspended)
        return;
    void *handle = (void *)call->arguments[0];
    bool by_handle = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
    struct lookup lookup = {
        .name = (const char *)call->arguments[1],
        .version = versioned ? (const char *)call->arguments[2] : NULL,
        .global = !by_handle || handle == _r_debug.r_map,
    };
    if (by_handle)
        call_answer(call, look_up_by_handle(call, lookup));
    else if (handle != RTLD_NEXT || next_is_the_same_here(unsigned_address(call->return_address)))
        look_up_in_scope(call, lookup);
}

void disguise_dladdr(struct saved_registers *call) {
    const struct diversion *asked = thunk_diversion(call->arguments[0]);
    if (!asked)
        return;
    Dl_info *info = (Dl_info *)call->arguments[1];
    int found = (int)call_target(call, asked->target, (uintptr_t)info);
    if (found && (uintptr_t)info->dli_saddr == asked->target)
        info->dli_saddr = (void *)asked->thunk;
    call_answer(call, (uintptr_t)found);
}

static bool is_own(uintptr_t address) {
    extern HIDDEN const char __ehdr_start[], _end[];
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_end;
}

static size_t drop_own_frames(uintptr_t *frames, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_own(frames[i]))
            frames[kept++] = frames[i];
    return kept;
}

void disguise_backtrace(struct saved_registers *call) {
    enum { FRAMES_PER_CALL = 3, FRAMES_HERE = 16 };
    int wanted = (int)call->arguments[1];
    size_t room = FRAMES_PER_CALL * (size_t)wanted + FRAMES_HERE, bytes = room * sizeof(uintptr_t);
    if (wanted <= 0 || recorder.sandboxed || room > INT32_MAX)
        return;
    /* The stack may be small, and the caller a signal handler. */
    struct suspension recording = recording_suspend_for_libc();
    uintptr_t *frames =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    recording_restore(recording);
    if (frames == MAP_FAILED)
        return;
    size_t count = drop_own_frames(frames, (size_t)(int)call_target(call, (uintptr_t)frames, room));
    count = MIN(count, (size_t)wanted);
    recording = recording_suspend_for_libc();
    memcpy((void *)call->arguments[0], frames, count * sizeof *frames);
    munmap(frames, bytes);
    recording_restore(recording);
    call_answer(call, count);
}

struct walk {
    _Unwind_Trace_Fn visit;
    void *argument;
    uintptr_t unwinder;
    __typeof__(_Unwind_GetIP) *get_address;
};

/* Only the unwinder that made a context can read it. */
static void find_get_address(void *argument) {
    struct walk *walk = argument;
    walk->get_address = function_beside(walk->unwinder, "_Unwind_GetIP");
}

static _Unwind_Reason_Code visit_unless_own(struct _Unwind_Context *frame, void *argument) {
    struct walk *walk = argument;
    if (!walk->unwinder) {
        walk->unwinder = unsigned_address((uintptr_t)__builtin_return_address(0));
        guarded(find_get_address, walk);
    }
    if (walk->get_address && is_own(walk->get_address(frame)))
        return _URC_NO_REASON;
    return walk->visit(frame, walk->argument);
}

void disguise_unwind_backtrace(struct saved_registers *call) {
    struct walk walk = {.visit = (_Unwind_Trace_Fn)call->arguments[0],
                        .argument = (void *)call->arguments[1]};
    call_answer(call, call_target(call, (uintptr_t)visit_unless_own, (uintptr_t)&walk));
}
