#include "shim/runtime/gate.h"

#include "cpu.h"
#include "shim/runtime/thread.h"

#include <errno.h>

static bool closed;

void gate_close(void) {
    closed = true;
}

bool gate_is_closed(void) {
    return closed;
}

long gate_syscall(long number, long first, long second, long third, long fourth) {
    return closed ? -EPERM : raw_syscall(number, first, second, third, fourth);
}

/* Outside the guard, errno is the program's. */
static long refuse(long failure) {
    if (self.in_guard)
        errno = EPERM;
    return failure;
}

/* The linker sends the library's calls of each of these here. None has over six arguments, and all
 * are integers or pointers. */
#define GATED_WITH(name, failure)                                                                  \
    long __real_##name(long, ...), __wrap_##name(long, long, long, long, long, long);              \
    long __wrap_##name(long a, long b, long c, long d, long e, long f) {                           \
        return closed ? refuse(failure) : __real_##name(a, b, c, d, e, f);                         \
    }
#define GATED(name) GATED_WITH(name, -1)

/* clang-format off */
GATED(access) GATED(chmod) GATED(clone) GATED(close) GATED(faccessat) GATED(fchmod) GATED(fcntl)
GATED(flock) GATED(fstat) GATED(fstatfs) GATED(ftruncate) GATED(futimens) GATED(getdents64)
GATED(getegid) GATED(geteuid) GATED(getgid) GATED(getpid) GATED(getppid) GATED(getrlimit)
GATED(gettid) GATED(getuid) GATED(getxattr) GATED(ioctl) GATED(kill) GATED(lstat) GATED(madvise)
GATED(mkdir) GATED(mmap) GATED(mprotect) GATED(mremap) GATED(munmap) GATED(open) GATED(poll)
GATED(prctl) GATED(pread) GATED(read) GATED(readlink) GATED(rename) GATED(rmdir) GATED(setns)
GATED(setrlimit) GATED(shmat) GATED(shmctl) GATED(shmdt) GATED(shmget) GATED(sigpending)
GATED(sigprocmask) GATED(sigtimedwait) GATED(stat) GATED(statfs) GATED(statvfs) GATED(statx)
GATED(symlink) GATED(syscall) GATED(truncate) GATED(uname) GATED(unlink) GATED(waitpid)
GATED(write)
GATED_WITH(getcwd, 0)
/* The same before glibc 2.33. */
GATED(__fxstat) GATED(__lxstat) GATED(__xstat)
/* The same under _FORTIFY_SOURCE. */
GATED(__open_2) GATED(__poll_chk) GATED(__pread_chk) GATED(__read_chk) GATED(__readlink_chk)
GATED_WITH(__getcwd_chk, 0)
    /* clang-format on */
