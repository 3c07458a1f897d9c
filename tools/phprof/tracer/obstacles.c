/* What rules a process out, found before anything in it is changed. */
#include "tools/phprof/tracer/filter.h"
#include "tools/phprof/tracer/internal.h"
#include "tools/phprof/tracer/transfers.h"

#include <errno.h>
#include <gnu/lib-names.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

struct call_list {
    const int *numbers;
    size_t count;
};

/* A borrowed thread could not come back without these. */
static const int vital_calls[] = {SYS_rt_sigreturn, SYS_futex, SYS_ppoll};
/* For borrowing, and for dlopen with its malloc. */
static const int own_calls[] = {
    SYS_mmap,      SYS_munmap,  SYS_mprotect,     SYS_brk,        SYS_openat,
    SYS_read,      SYS_write,   SYS_close,        SYS_newfstatat, SYS_fstat,
    SYS_getrandom, SYS_pread64, SYS_memfd_create,
};

static bool check_program(struct tracer *tracer) {
    struct elf_file *elf = elf_file_open(path_printf("/proc/%d/exe", tracer->living).text);
    bool is_foreign = elf && !elf_file_is_native(elf),
         is_static = elf && !elf_file_interpreter(elf);
    elf_file_close(elf);
    if (is_foreign)
        return tracer_fail(tracer, TROUBLE_REFUSED, "is built for another CPU, or for 32 bits");
    if (!tracer->modules.loader.file)
        return tracer_fail(tracer, TROUBLE_REFUSED,
                           is_static ? "is statically linked"
                                     : "does not use glibc, or its loader cannot be read");
    if (!tracer_library(tracer, LIBC_SO) || !tracer->modules.loader_locks)
        return tracer_fail(tracer, TROUBLE_BUSY, "has not loaded a libc that can be read");
    return true;
}

static bool check_calls(struct tracer *tracer, const struct sock_filter *filter, size_t length,
                        struct call_list calls, enum verdict worst) {
    for (size_t i = 0; i < calls.count; i++)
        if (filter_verdict(filter, length, calls.numbers[i]) > worst)
            return tracer_fail(tracer, TROUBLE_REFUSED,
                               "is sandboxed: its seccomp filter forbids system call %d",
                               calls.numbers[i]);
    return true;
}

struct inspection {
    pid_t tid;
    struct call_list calls;
};

/* The filters are judged once the thread runs again. */
static bool check_filters(struct tracer *tracer, void *argument) {
    const struct inspection *inspection = argument;
    ARRAY(struct buffer) filters = {0};
    struct tracee thread = thread_of(inspection->tid);
    if (!thread_stop(tracer, &thread))
        return !tracer->trouble;
    for (long length = 1; length > 0;) {
        struct buffer filter = {0};
        char *room = buffer_reserve(&filter, BPF_MAXINSNS * sizeof(struct sock_filter));
        length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread.tid, filters.count, room);
        filter.size = length > 0 ? length : 0;
        ARRAY_PUSH(filters, filter);
    }
    bool passes =
        errno == ENOENT || tracer_fail(tracer, TROUBLE_REFUSED,
                                       "is sandboxed, and only root can check its seccomp filter");
    thread_release(tracer, &thread);
    ARRAY_EACH (filter, filters) {
        const struct sock_filter *program = (const struct sock_filter *)filter->bytes;
        passes =
            passes &&
            check_calls(tracer, program, filter->size,
                        (struct call_list){vital_calls, COUNT_OF(vital_calls)}, VERDICT_ALLOWS) &&
            check_calls(tracer, program, filter->size,
                        (struct call_list){own_calls, COUNT_OF(own_calls)}, VERDICT_MAY_FAIL) &&
            check_calls(tracer, program, filter->size, inspection->calls, VERDICT_MAY_FAIL);
        buffer_free(filter);
    }
    mem_free(filters.items);
    return passes;
}

static bool check_thread(struct tracer *tracer, struct task_status status) {
    if (status.tracer)
        return tracer_fail(tracer, TROUBLE_BUSY, "is already traced, by process %d", status.tracer);
    if (status.seccomp_mode == SECCOMP_MODE_STRICT)
        return tracer_fail(tracer, TROUBLE_REFUSED, "is sandboxed, in seccomp's strict mode");
    if (status.has_shadow_stack)
        return tracer_fail(tracer, TROUBLE_REFUSED, "has a shadow stack");
    return true;
}

/* A process under a filter may read none. One with just as many is taken to be in its container. */
static bool has_unknown_filters(struct task_status status, struct task_status known) {
    return status.seccomp_mode &&
           (!status.seccomp_filters || status.seccomp_filters != known.seccomp_filters);
}

bool tracer_check(struct tracer *tracer, const int *system_calls, size_t count) {
    struct task_status checked = task_status(getpid());
    struct tids tids = {0};
    tasks_of(tracer->pid, &tids);
    bool passes = true;
    ARRAY_EACH (tid, tids.list)
        passes = passes && check_thread(tracer, task_status(*tid));
    passes = passes && check_program(tracer);
    for (size_t i = tids.list.count; passes && i--;) {
        struct inspection inspection = {tids.list.items[i], {system_calls, count}};
        struct task_status status = task_status(inspection.tid);
        if (!has_unknown_filters(status, checked) || task_has_ended(status))
            continue;
        passes = tracer_run(tracer, check_filters, &inspection);
        checked = status;
    }
    mem_free(tids.list.items);
    return passes && (task_status(tracer->living).state != 'T' ||
                      tracer_fail(tracer, TROUBLE_STOPPED, "is stopped"));
}
