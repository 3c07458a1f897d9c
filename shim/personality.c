/* What runs when an exception, or cancellation, passes through a return stub. */
#include "shim/record/guard.h"
#include "shim/record/stubs.h"

#include <unwind.h>

struct unwinder {
    uintptr_t caller;
    uintptr_t (*get_register)(struct _Unwind_Context *context, int number);
};

/* Only the unwinder that made a context can read it. A static libgcc exports nothing. */
static void find_unwinder(void *argument) {
    struct unwinder *unwinder = argument;
    const struct loaded_module *module = module_at(unwinder->caller);
    const Elf64_Sym *symbol = module ? dynamic_find(&module->dynamic, "_Unwind_GetGR", NULL) : NULL;
    if (symbol)
        unwinder->get_register =
            (__typeof__(unwinder->get_register))(module->bias + symbol->st_value);
}

/* libunwind stores a landing pad where it read the return address. That must be this call's own
 * slot, which is dead by now, and not the table that serves every call from the site. */
static void hand_over_return_address(uintptr_t caller, struct _Unwind_Context *context) {
    struct unwinder unwinder = {.caller = is_stub(caller) ? stub_caller(caller) : caller};
    if (!DWARF_RETURN_SLOT || !guarded(find_unwinder, &unwinder) || !unwinder.get_register)
        return;
    struct suspension recording = recording_suspend();
    uintptr_t *slot = (uintptr_t *)unwinder.get_register(context, DWARF_RETURN_SLOT);
    recording_restore(recording);
    if (is_stub(*slot))
        *slot = stub_caller(*slot);
}

_Unwind_Reason_Code diverted_unwind(int, _Unwind_Action, _Unwind_Exception_Class,
                                    struct _Unwind_Exception *, struct _Unwind_Context *);

/* Stubs are unwound in order, so this one serves the innermost diverted call. */
_Unwind_Reason_Code diverted_unwind(int version, _Unwind_Action actions,
                                    _Unwind_Exception_Class type,
                                    struct _Unwind_Exception *exception,
                                    struct _Unwind_Context *context) {
    (void)version, (void)type, (void)exception;
    if (actions & _UA_CLEANUP_PHASE) {
        diverted_unwound((uintptr_t)__builtin_dwarf_cfa());
        hand_over_return_address(unsigned_address((uintptr_t)__builtin_return_address(0)), context);
    }
    return _URC_CONTINUE_UNWIND;
}
