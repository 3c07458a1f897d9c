#include "shim/process/roles.h"

#include "shim/detours/role.h"
#include "shim/openmp/outlined.h"
#include "shim/patch/origins.h"
#include "shim/process/disguise.h"
#include "shim/process/forks.h"
#include "shim/process/launches.h"
#include "shim/process/process.h"
#include "shim/process/renaming.h"
#include "shim/process/sandbox.h"
#include "shim/record/fibers.h"

#include <ucontext.h>

#define ACTION(name, ...)                                                                          \
    static void name(struct saved_registers *call, int variant) {                                  \
        (void)call, (void)variant;                                                                 \
        __VA_ARGS__;                                                                               \
    }

ACTION(exits, process_finish((int)call->arguments[0]))
ACTION(replaces, process_expect_replacement())
ACTION(throws, thread_throws(return_slot_of(call)))
ACTION(catches, thread_catches(return_slot_of(call), (uintptr_t)(call + 1)))
ACTION(jumps, thread_jumps(return_slot_of(call),
                           jump_buffer_stack_pointer((const uintptr_t *)call->arguments[0])))
ACTION(makes_context,
       fiber_is_made((uintptr_t)((const ucontext_t *)call->arguments[0])->uc_stack.ss_sp,
                     return_slot_of(call)))
ACTION(sets_context, fiber_is_lost(return_slot_of(call)))
ACTION(switches, fiber_leaves(return_slot_of(call), variant ? call->arguments[0] : 0))
ACTION(switches_to_call,
       fiber_leaves_to_call(return_slot_of(call), call->arguments[0], call->arguments[1]))
ACTION(opens, modules_expect_dlopen((int)call->arguments[1]))
ACTION(sets_option, sandbox_watch_prctl(call->arguments), renaming_watch_prctl(call->arguments))
ACTION(makes_syscall, sandbox_watch_syscall(call->arguments), forks_watch_syscall(call))

#define OPENMP(name, how)                                                                          \
    { name, outlined_watch, how, ROLE_ACTS_FIRST, NAMESAKE_IS_THE_SAME }

/* In strcmp's order. */
static const struct role roles[] = {
    OPENMP("GOMP_parallel", 0),
    OPENMP("GOMP_parallel_loop_dynamic", 0),
    OPENMP("GOMP_parallel_loop_dynamic_start", 0),
    OPENMP("GOMP_parallel_loop_guided", 0),
    OPENMP("GOMP_parallel_loop_guided_start", 0),
    OPENMP("GOMP_parallel_loop_maybe_nonmonotonic_runtime", 0),
    OPENMP("GOMP_parallel_loop_nonmonotonic_dynamic", 0),
    OPENMP("GOMP_parallel_loop_nonmonotonic_guided", 0),
    OPENMP("GOMP_parallel_loop_nonmonotonic_runtime", 0),
    OPENMP("GOMP_parallel_loop_runtime", 0),
    OPENMP("GOMP_parallel_loop_runtime_start", 0),
    OPENMP("GOMP_parallel_loop_static", 0),
    OPENMP("GOMP_parallel_loop_static_start", 0),
    OPENMP("GOMP_parallel_reductions", 0),
    OPENMP("GOMP_parallel_sections", 0),
    OPENMP("GOMP_parallel_sections_start", 0),
    OPENMP("GOMP_parallel_start", 0),
    OPENMP("GOMP_task", AS_TASK),
    OPENMP("GOMP_taskloop", AS_TASK),
    OPENMP("GOMP_taskloop_ull", AS_TASK),
    {"_Exit", .act = exits, .flags = ROLE_UNTIMED},
    {"_Fork", .act = forks_watch_fork, .namesake = NAMESAKE_IS_UNRELATED},
    {"_Unwind_Backtrace", .act = disguise_unwind_backtrace, .flags = ROLE_READS_CALLER},
    {"_Unwind_Find_FDE", .act = origins_tell_unwinder, .namesake = NAMESAKE_IS_THE_SAME},
    {"_Unwind_RaiseException", .act = throws, .namesake = NAMESAKE_IS_THE_SAME},
    {"_Unwind_Resume", .act = throws, .namesake = NAMESAKE_IS_THE_SAME},
    {"_Unwind_Resume_or_Rethrow", .act = throws, .namesake = NAMESAKE_IS_THE_SAME},
    {"__cxa_begin_catch", .act = catches, .flags = ROLE_ACTS_FIRST,
     .namesake = NAMESAKE_IS_THE_SAME},
    {"__fentry__", .flags = ROLE_READS_CALLER},
    OPENMP("__kmpc_fork_call", 2 | PLACE_COMES_FIRST),
    OPENMP("__kmpc_fork_call_if", 2 | PLACE_COMES_FIRST),
    OPENMP("__kmpc_fork_teams", 2 | PLACE_COMES_FIRST),
    OPENMP("__kmpc_omp_target_task_alloc", 5 | AS_TASK | PLACE_COMES_FIRST),
    OPENMP("__kmpc_omp_task_alloc", 5 | AS_TASK | PLACE_COMES_FIRST),
    OPENMP("__kmpc_reduce", 5 | AS_REDUCTION | PLACE_COMES_FIRST),
    OPENMP("__kmpc_reduce_nowait", 5 | AS_REDUCTION | PLACE_COMES_FIRST),
    {"__libc_start_main", .flags = ROLE_UNTIMED | ROLE_ONLY_IF_CHOSEN},
    {"__longjmp_chk", .act = jumps, .flags = ROLE_UNTIMED},
    {"_exit", .act = exits, .flags = ROLE_UNTIMED},
    {"_longjmp", .act = jumps, .flags = ROLE_UNTIMED},
    {"_mcount", .flags = ROLE_READS_CALLER},
    {"backtrace", .act = disguise_backtrace, .flags = ROLE_READS_CALLER,
     .namesake = NAMESAKE_READS_CALLER},
    {"clone", .act = forks_watch_clone, .namesake = NAMESAKE_IS_UNRELATED},
    {"daemon", .act = replaces},
    {"dladdr", .act = disguise_dladdr, .flags = ROLE_READS_CALLER,
     .namesake = NAMESAKE_READS_CALLER},
    {"dladdr1", .act = disguise_dladdr, .flags = ROLE_READS_CALLER,
     .namesake = NAMESAKE_READS_CALLER},
    {"dlmopen", .flags = ROLE_READS_CALLER},
    {"dlopen", .act = opens, .flags = ROLE_READS_CALLER, .namesake = NAMESAKE_READS_CALLER},
    {"dlsym", .act = disguise_lookup, .flags = ROLE_READS_CALLER,
     .namesake = NAMESAKE_READS_CALLER},
    {"dlvsym", .act = disguise_lookup, .variant = true, .flags = ROLE_READS_CALLER,
     .namesake = NAMESAKE_READS_CALLER},
    {"execl", .act = launches_watch, .variant = LIKE_EXECL},
    {"execle", .act = launches_watch, .variant = LIKE_EXECLE},
    {"execlp", .act = launches_watch, .variant = LIKE_EXECLP},
    {"execv", .act = launches_watch, .variant = LIKE_EXECV},
    {"execve", .act = launches_watch, .variant = LIKE_EXECVE},
    {"execveat", .act = launches_watch, .variant = LIKE_EXECVEAT},
    {"execvp", .act = launches_watch, .variant = LIKE_EXECVP},
    {"execvpe", .act = launches_watch, .variant = LIKE_EXECVPE},
    {"fexecve", .act = launches_watch, .variant = LIKE_FEXECVE},
    {"jump_fcontext", switches, true, ROLE_SWITCHES, NAMESAKE_IS_THE_SAME},
    {"longjmp", .act = jumps, .flags = ROLE_UNTIMED},
    {"makecontext", .act = makes_context},
    {"mcount", .flags = ROLE_READS_CALLER},
    {"ontop_fcontext", switches_to_call, 0, ROLE_SWITCHES, NAMESAKE_IS_THE_SAME},
    {"pidfd_spawn", .act = launches_watch, .variant = LIKE_POSIX_SPAWN},
    {"pidfd_spawnp", .act = launches_watch, .variant = LIKE_POSIX_SPAWNP},
    {"popen", .act = launches_watch, .variant = LIKE_SYSTEM, .namesake = NAMESAKE_IS_UNRELATED},
    {"posix_spawn", .act = launches_watch, .variant = LIKE_POSIX_SPAWN},
    {"posix_spawnp", .act = launches_watch, .variant = LIKE_POSIX_SPAWNP},
    {"prctl", .act = sets_option},
    {"pthread_setname_np", .act = renaming_watch_setname},
    {"setcontext", .act = sets_context},
    {"siglongjmp", .act = jumps, .flags = ROLE_UNTIMED},
    {"swapcontext", .act = switches, .flags = ROLE_SWITCHES},
    {"syscall", .act = makes_syscall},
    {"system", .act = launches_watch, .variant = LIKE_SYSTEM, .namesake = NAMESAKE_IS_UNRELATED},
};

void roles_watch(void) {
    roles_set(roles, COUNT_OF(roles));
}
