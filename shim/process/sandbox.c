#include "shim/process/sandbox.h"

#include "shim/record/recorder.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/guard.h"
#include "shim/runtime/heap.h"
#include "shim/storage/notes.h"
#include "shim/storage/storage.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { TABLES_AHEAD = 16 << 20, HEAP_AHEAD = 64 << 20 };

static void stop_timing(void) {
    note("the clock needs a system call, so calls in the program's sandbox are only counted");
    wiped.tables->shortages |= SHORTAGE_CLOCK;
    recorder_count_only();
}

static void stock_up(void *forbids_clock) {
    if (wiped.tables && *(bool *)forbids_clock) {
        note("recording stopped where the program forbade itself to read the clock");
        wiped.tables->shortages |= SHORTAGE_CLOCK;
        wiped.has_no_tables = true;
        wiped.tables = NULL;
    } else if (wiped.tables && !gate_is_closed()) {
        storage_stop_growing(TABLES_AHEAD);
        heap_stop_mapping(HEAP_AHEAD);
        if (clock_needs_system_call())
            stop_timing();
    }
    recorder_keep_stacks(false);
}

/* A child of vfork installs its filter for the program that it is about to run. */
static void enter_sandbox(bool forbids_clock) {
    if (self.suspended || !recorder_has_tables() ||
        (!storage_is_own() && !wiped.tables->sharing_children))
        return;
    uint64_t began = forbids_clock ? 0 : upkeep_begin();
    guarded(stock_up, &forbids_clock);
    upkeep_end(began);
    gate_close();
}

void sandbox_watch_prctl(const uintptr_t *arguments) {
    bool strict = arguments[1] == SECCOMP_MODE_STRICT;
    if ((int)arguments[0] == PR_SET_SECCOMP && (strict || arguments[2]))
        enter_sandbox(strict);
    else if ((int)arguments[0] == PR_SET_TSC && (int)arguments[1] == PR_TSC_SIGSEGV)
        enter_sandbox(true);
}

/* libseccomp finds out what the kernel offers by passing wrong flags, or no filter. */
void sandbox_watch_syscall(const uintptr_t *arguments) {
    unsigned operation = (unsigned)arguments[1], flags = (unsigned)arguments[2];
    if ((int)arguments[0] == SYS_prctl)
        sandbox_watch_prctl(arguments + 1);
    else if ((int)arguments[0] == SYS_seccomp && operation == SECCOMP_SET_MODE_STRICT && !flags)
        enter_sandbox(true);
    else if ((int)arguments[0] == SYS_seccomp && operation == SECCOMP_SET_MODE_FILTER &&
             arguments[3])
        enter_sandbox(false);
}
