#include "shim/record/roles.h"

#include "cpu.h"
#include "shim/process/forks.h"
#include "shim/process/launches.h"
#include "shim/process/process.h"
#include "shim/process/sandbox.h"
#include "shim/record/general_path.h"
#include "shim/record/stubs.h"
#include "shim/symbols/disguise.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* In strcmp's order. */
static const struct named_role {
    const char *name;
    enum role role;
} roles[] = {
    {"_Exit", ROLE_EXITS},
    {"_Fork", ROLE_FORKS},
    {"_Unwind_Backtrace", ROLE_VISITS_CALLERS},
    {"_Unwind_RaiseException", ROLE_THROWS},
    {"_Unwind_Resume", ROLE_THROWS},
    {"_Unwind_Resume_or_Rethrow", ROLE_THROWS},
    {"__cxa_begin_catch", ROLE_CATCHES},
    {"__fentry__", ROLE_READS_CALLER},
    {"__libc_start_main", ROLE_STARTS},
    {"__longjmp_chk", ROLE_JUMPS},
    {"_exit", ROLE_EXITS},
    {"_longjmp", ROLE_JUMPS},
    {"_mcount", ROLE_READS_CALLER},
    {"backtrace", ROLE_LISTS_CALLERS},
    {"clone", ROLE_CLONES},
    {"daemon", ROLE_REPLACES},
    {"dladdr", ROLE_NAMES_ADDRESS},
    {"dladdr1", ROLE_NAMES_ADDRESS},
    {"dlmopen", ROLE_READS_CALLER},
    {"dlopen", ROLE_OPENS},
    {"dlsym", ROLE_FINDS_SYMBOL},
    {"dlvsym", ROLE_FINDS_VERSION},
    {"execl", ROLE_EXECL},
    {"execle", ROLE_EXECLE},
    {"execlp", ROLE_EXECLP},
    {"execv", ROLE_EXECV},
    {"execve", ROLE_EXECVE},
    {"execveat", ROLE_EXECVEAT},
    {"execvp", ROLE_EXECVP},
    {"execvpe", ROLE_EXECVPE},
    {"fexecve", ROLE_FEXECVE},
    {"longjmp", ROLE_JUMPS},
    {"mcount", ROLE_READS_CALLER},
    {"pidfd_spawn", ROLE_POSIX_SPAWN},
    {"pidfd_spawnp", ROLE_POSIX_SPAWNP},
    {"popen", ROLE_SYSTEM},
    {"posix_spawn", ROLE_POSIX_SPAWN},
    {"posix_spawnp", ROLE_POSIX_SPAWNP},
    {"prctl", ROLE_SETS_OPTION},
    {"setcontext", ROLE_SWITCHES},
    {"siglongjmp", ROLE_JUMPS},
    {"swapcontext", ROLE_SWITCHES},
    {"syscall", ROLE_MAKES_SYSCALL},
    {"system", ROLE_SYSTEM},
};

static int compare_names(const void *name, const void *entry) {
    return strcmp(name, ((const struct named_role *)entry)->name);
}

enum role role_of(const char *name, const struct loaded_module *definer) {
    const struct named_role *found =
        bsearch(name, roles, COUNT_OF(roles), sizeof *roles, compare_names);
    enum role role = found ? found->role : ROLE_NONE;
    if (!definer || definer->is_libc || role == ROLE_THROWS || role == ROLE_CATCHES)
        return role;
    /* Another library's function of such a name is taken for a wrapper, where that is harmless. */
    if (definer->is_program || role == ROLE_FORKS || role == ROLE_CLONES || role == ROLE_SYSTEM)
        return ROLE_NONE;
    return role > ROLE_READS_CALLER && role != ROLE_VISITS_CALLERS ? ROLE_READS_CALLER : role;
}

static struct saved_registers *registers_at(uintptr_t *return_slot) {
    return (struct saved_registers *)(return_slot + 1) - 1;
}

static void follow_control(enum role role, uintptr_t *slot) {
    uintptr_t landing = (uintptr_t)(slot + 1);
    if (role == ROLE_JUMPS) {
        landing = jump_buffer_stack_pointer((const uintptr_t *)registers_at(slot)->arguments[0]);
        turns_abandon(landing);
    }
    struct turn *turn = turn_take((uintptr_t)slot);
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    if (role == ROLE_SWITCHES)
        lane->state->pinned = (size_t)(lane->top - lane->bottom);
    else if (role == ROLE_THROWS)
        lane->state->thrown_at = lane->last_event = lane_now(lane);
    else
        frames_jump(lane, landing, lane_now(lane));
    turn_release(turn);
}

void role_before_count(const struct detour *detour, uintptr_t *slot) {
    if (detour->role == ROLE_CATCHES)
        follow_control(ROLE_CATCHES, slot);
    /* After a tail call the slot holds a stub, which would be taken for the caller. */
    if (detour->role >= ROLE_READS_CALLER && is_stub(*slot)) {
        detour_return((uintptr_t)slot);
        *slot = stub_caller(*slot);
    }
}

void role_after_count(const struct detour *detour, uintptr_t *slot) {
    switch ((enum role)detour->role) {
    case ROLE_REPLACES:
        return process_expect_replacement();
    case ROLE_EXECL ... ROLE_SYSTEM:
        return launches_watch(detour->role, registers_at(slot), registers_at(slot)->arguments);
    case ROLE_EXITS:
        return process_finish((int)registers_at(slot)->arguments[0]);
    case ROLE_THROWS:
    case ROLE_SWITCHES:
    case ROLE_JUMPS:
        return follow_control(detour->role, slot);
    case ROLE_FORKS:
        return forks_watch_fork(registers_at(slot));
    case ROLE_CLONES:
        return forks_watch_clone(registers_at(slot));
    case ROLE_SETS_OPTION:
        return sandbox_watch_prctl(registers_at(slot)->arguments);
    case ROLE_MAKES_SYSCALL:
        sandbox_watch_syscall(registers_at(slot)->arguments);
        return forks_watch_syscall(registers_at(slot));
    case ROLE_OPENS:
        self.opens_globally = registers_at(slot)->arguments[1] & RTLD_GLOBAL;
        return;
    case ROLE_FINDS_SYMBOL:
    case ROLE_FINDS_VERSION:
        return disguise_lookup(registers_at(slot), detour->role == ROLE_FINDS_VERSION);
    case ROLE_NAMES_ADDRESS:
        return disguise_dladdr(registers_at(slot));
    case ROLE_LISTS_CALLERS:
        return disguise_backtrace(registers_at(slot));
    case ROLE_VISITS_CALLERS:
        return disguise_unwind_backtrace(registers_at(slot));
    default:
        return;
    }
}
