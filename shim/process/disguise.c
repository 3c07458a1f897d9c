#include "shim/process/disguise.h"

#include "shim/detours/role.h"
#include "shim/detours/stubs.h"
#include "shim/modules/definitions.h"
#include "shim/runtime/guard.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unwind.h>

void disguise_dladdr(struct saved_registers *call, int unused) {
    (void)unused;
    const struct detour *asked = thunk_detour(call->arguments[0]);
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

void disguise_backtrace(struct saved_registers *call, int unused) {
    (void)unused;
    enum { FRAMES_PER_CALL = 3, FRAMES_HERE = 16 };
    int wanted = (int)call->arguments[1];
    size_t room = FRAMES_PER_CALL * (size_t)wanted + FRAMES_HERE, bytes = room * sizeof(uintptr_t);
    if (wanted <= 0 || room > INT32_MAX)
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

void disguise_unwind_backtrace(struct saved_registers *call, int unused) {
    (void)unused;
    struct walk walk = {.visit = (_Unwind_Trace_Fn)call->arguments[0],
                        .argument = (void *)call->arguments[1]};
    call_answer(call, call_target(call, (uintptr_t)visit_unless_own, (uintptr_t)&walk));
}
