/* What runs when an exception, or cancellation, passes through a return stub.
 *
 * libgcc and LLVM's unwinder know the frame that will catch by its stack pointer, which they keep
 * in the exception's private_2. A stub has the same one as its caller, so they may take it for that
 * frame, and abort when it does not catch. So the value is hidden until the stub has been passed.
 */
#include "shim/detours/libgcc.h"
#include "shim/detours/stubs.h"
#include "shim/modules/definitions.h"
#include "shim/modules/unwind_index.h"
#include "shim/runtime/guard.h"

#include <dlfcn.h>
#include <unwind.h>

#define HIDDEN_CATCHER (1ULL << 63)

/* A call of a personality routine. */
struct unwinding {
    uintptr_t unwinder; /* where that call returns to */
    struct _Unwind_Exception *exception;
    struct _Unwind_Context *context;
    uintptr_t *return_slot;
};

static uintptr_t true_caller(void *return_address) {
    return past_stub(unsigned_address((uintptr_t)return_address));
}

/* Only the unwinder that made a context can read it. A static libgcc exports nothing. */
static void find_return_slot(void *argument) {
    struct unwinding *unwinding = argument;
    __typeof__(_Unwind_GetGR) *get_register = function_beside(unwinding->unwinder, "_Unwind_GetGR");
    if (get_register)
        unwinding->return_slot = (uintptr_t *)get_register(unwinding->context, DWARF_RETURN_SLOT);
}

/* libunwind stores a landing pad where it read the return address. That must be this call's own
 * slot, which is dead by now, and not the table that serves every call from the site. */
static void hand_over_return_address(struct unwinding *unwinding) {
    if (DWARF_RETURN_SLOT)
        guarded(find_return_slot, unwinding);
    uintptr_t *slot = unwinding->return_slot;
    if (slot && is_stub(*slot))
        *slot = stub_caller(*slot);
}

#ifdef DLFO_EH_SEGMENT_TYPE /* glibc 2.35, which also sees into other namespaces */
static const struct unwind_index *index_around(uintptr_t address) {
    struct dl_find_object found;
    struct suspension recording = recording_suspend_for_libc();
    bool is_known = _dl_find_object((void *)address, &found) == 0;
    recording_restore(recording);
    return is_known ? found.dlfo_eh_frame : NULL;
}
#else
static void replace_by_index(void *argument) {
    uintptr_t *address = argument;
    const struct loaded_module *module = module_at(*address);
    *address = module ? (uintptr_t)module_unwind_index(module) : 0;
}

static const struct unwind_index *index_around(uintptr_t address) {
    modules_refresh(0, false);
    return guarded(replace_by_index, &address) ? (const struct unwind_index *)address : NULL;
}
#endif

static bool is_libgcc_at(const struct _Unwind_Context *context, uintptr_t stack_pointer) {
    const struct libgcc_context *frame = (const struct libgcc_context *)context;
    return frame->cfa == stack_pointer &&
           (frame->function == (uintptr_t)return_stubs || frame->function == (uintptr_t)stub_room ||
            frame->function == (uintptr_t)timed_call);
}

/* LLVM's unwinder looks at private_2 again, but libgcc has made up its mind. So its loop over the
 * frames, _Unwind_RaiseException_Phase2, is run anew from this one. That is the function which
 * called us, and it leaves in the context the landing pad that its caller is waiting for. */
static _Unwind_Reason_Code decline_to_catch(const struct unwinding *unwinding) {
    bool is_libgcc = is_libgcc_at(unwinding->context, unwinding->exception->private_2);
    unwinding->exception->private_2 |= HIDDEN_CATCHER;
    const struct unwind_index *index = is_libgcc ? index_around(unwinding->unwinder) : NULL;
    _Unwind_Reason_Code (*loop)(struct _Unwind_Exception *, struct _Unwind_Context *,
                                unsigned long *frames) =
        index ? (void *)unwind_entry_start(index, unwinding->unwinder) : NULL;
    unsigned long frames;
    return loop ? loop(unwinding->exception, unwinding->context, &frames) : _URC_CONTINUE_UNWIND;
}

typedef _Unwind_Reason_Code personality(int, _Unwind_Action, _Unwind_Exception_Class,
                                        struct _Unwind_Exception *, struct _Unwind_Context *);
personality stub_unwind, detour_unwind;

/* For a stub's first frame. */
_Unwind_Reason_Code stub_unwind(int version, _Unwind_Action actions, _Unwind_Exception_Class type,
                                struct _Unwind_Exception *exception,
                                struct _Unwind_Context *context) {
    (void)version, (void)type;
    struct unwinding unwinding = {true_caller(__builtin_return_address(0)), exception, context, 0};
    return actions & _UA_HANDLER_FRAME ? decline_to_catch(&unwinding) : _URC_CONTINUE_UNWIND;
}

/* For its second. Stubs are unwound in order, so this one serves the innermost diverted call. */
_Unwind_Reason_Code detour_unwind(int version, _Unwind_Action actions, _Unwind_Exception_Class type,
                                  struct _Unwind_Exception *exception,
                                  struct _Unwind_Context *context) {
    (void)version, (void)type;
    struct unwinding unwinding = {true_caller(__builtin_return_address(0)), exception, context, 0};
    if (actions & _UA_HANDLER_FRAME) /* a signal handler threw from inside the stub */
        return decline_to_catch(&unwinding);
    if (!(actions & _UA_CLEANUP_PHASE))
        return _URC_CONTINUE_UNWIND;
    if (!(actions & _UA_FORCE_UNWIND))
        exception->private_2 &= ~HIDDEN_CATCHER;
    detour_unwound((uintptr_t)__builtin_dwarf_cfa());
    hand_over_return_address(&unwinding);
    return _URC_CONTINUE_UNWIND;
}
