#include "shim/runtime/gate.h"

#include "cpu.h"
#include "shim/runtime/thread.h"

#include <errno.h>
#include <linux/fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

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
#define GATED_AS(name, failure, call)                                                              \
    long __real_##name(long, ...), __wrap_##name(long, long, long, long, long, long);              \
    long __wrap_##name(long a, long b, long c, long d, long e, long f) {                           \
        (void)b, (void)c, (void)d, (void)e, (void)f;                                               \
        return closed ? refuse(failure) : (call);                                                  \
    }
#define GATED_WITH(name, failure) GATED_AS(name, failure, __real_##name(a, b, c, d, e, f))
#define GATED(name) GATED_WITH(name, -1)
/* In libc these are cancellation points. Even with cancellation disabled, one would wait for a
 * signal to cancel that is on its way, or act on it. */
#define GATED_RAW(name, ...) GATED_AS(name, -1, __real_syscall(__VA_ARGS__))
#define TIMEOUT(ms) ((int)(ms) < 0 ? NULL : (long[]){(int)(ms) / 1000, (int)(ms) % 1000 * 1000000L})

/* clang-format off */
GATED(access) GATED(chmod) GATED(clone) GATED(faccessat) GATED(fchmod) GATED(fcntl) GATED(flock)
GATED(fstat) GATED(fstatfs) GATED(ftruncate) GATED(futimens) GATED(getdents64) GATED(getegid)
GATED(geteuid) GATED(getgid) GATED(getpid) GATED(getppid) GATED(getrlimit) GATED(gettid)
GATED(getuid) GATED(getxattr) GATED(ioctl) GATED(kill) GATED(lstat) GATED(madvise) GATED(mkdir)
GATED(mmap) GATED(mprotect) GATED(mremap) GATED(munmap) GATED(prctl) GATED(readlink) GATED(rename)
GATED(rmdir) GATED(setns) GATED(setrlimit) GATED(shmat) GATED(shmctl) GATED(shmdt) GATED(shmget)
GATED(sigpending) GATED(sigprocmask) GATED(stat) GATED(statfs) GATED(statvfs) GATED(statx)
GATED(symlink) GATED(syscall) GATED(truncate) GATED(uname) GATED(unlink)
GATED_WITH(getcwd, 0)
GATED_RAW(close, SYS_close, a)
GATED_RAW(open, SYS_openat, AT_FDCWD, a, b, c)
GATED_RAW(poll, SYS_ppoll, a, b, TIMEOUT(c), NULL)
GATED_RAW(pread, SYS_pread64, a, b, c, d)
GATED_RAW(read, SYS_read, a, b, c)
GATED_RAW(sigtimedwait, SYS_rt_sigtimedwait, a, b, c, sizeof(uint64_t))
GATED_RAW(waitpid, SYS_wait4, a, b, c, NULL)
GATED_RAW(write, SYS_write, a, b, c)
/* The same before glibc 2.33. */
GATED(__fxstat) GATED(__lxstat) GATED(__xstat)
/* The same under _FORTIFY_SOURCE. */
GATED(__readlink_chk)
GATED_WITH(__getcwd_chk, 0)
GATED_RAW(__open_2, SYS_openat, AT_FDCWD, a, b)
GATED_RAW(__poll_chk, SYS_ppoll, a, b, TIMEOUT(c), NULL)
GATED_RAW(__pread_chk, SYS_pread64, a, b, c, d)
GATED_RAW(__read_chk, SYS_read, a, b, c)
    /* clang-format on */
