/* What runs when an exception, or cancellation, passes through a return stub. */
#include "shim/modules/definitions.h"
#include "shim/record/guard.h"
#include "shim/record/stubs.h"

#include <unwind.h>

struct unwinding {
    uintptr_t unwinder;
    struct _Unwind_Context *context;
    uintptr_t *return_slot;
};

/* Only the unwinder that made a context can read it. A static libgcc exports nothing. */
static void find_return_slot(void *argument) {
    struct unwinding *unwinding = argument;
    __typeof__(_Unwind_GetGR) *get_register = function_beside(unwinding->unwinder, "_Unwind_GetGR");
    if (get_register)
        unwinding->return_slot = (uintptr_t *)get_register(unwinding->context, DWARF_RETURN_SLOT);
}

/* libunwind stores a landing pad where it read the return address. That must be this call's own
 * slot, which is dead by now, and not the table that serves every call from the site. */
static void hand_over_return_address(uintptr_t caller, struct _Unwind_Context *context) {
    struct unwinding unwinding = {is_stub(caller) ? stub_caller(caller) : caller, context, NULL};
    if (DWARF_RETURN_SLOT)
        guarded(find_return_slot, &unwinding);
    uintptr_t *slot = unwinding.return_slot;
    if (slot && is_stub(*slot))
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
