/* A role acts before its function. So each name is set here first, and read back from the kernel,
 * which has checked and cut it. The program's own call then sets the same name again. */
#include "shim/process/renaming.h"

#include "shim/record/recorder.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/guard.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

static void name_any_thread(void *argument) {
    const uintptr_t *arguments = argument;
    if (!pthread_setname_np(arguments[0], (const char *)arguments[1]))
        lanes_record_name_of(arguments[0]);
}

static void name_this_thread(void *name) {
    if (!gate_syscall(SYS_prctl, PR_SET_NAME, (long)name, 0, 0))
        lanes_record_name_of(pthread_self());
}

static bool may_act(void) {
    return wiped.tables && !self.suspended && !gate_is_closed();
}

void renaming_watch_setname(struct saved_registers *call, int unused) {
    (void)unused;
    if (may_act() && call->arguments[0] && call->arguments[1])
        guarded(name_any_thread, call->arguments);
}

void renaming_watch_prctl(const uintptr_t *arguments) {
    if ((int)arguments[0] == PR_SET_NAME && may_act())
        guarded(name_this_thread, (void *)arguments[1]);
}
