/* Works on another process through ptrace, without its noticing.
 *
 * No thread stays traced between these calls, and none of them waits for ever. If the caller dies
 * in one, the program goes on by itself. They start a thread, and may reap the program's threads,
 * so the caller must not wait for "any child" meanwhile. Ids are those of the caller's /proc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct tracer;

enum trouble {
    TROUBLE_NONE,
    TROUBLE_GONE,    /* it has ended, or has called exec since tracer_open */
    TROUBLE_REFUSED, /* it cannot be done safely, or is not permitted */
    TROUBLE_BUSY,    /* it may work later: the process is stopped, traced, or at no safe place */
};

/* Looks at a process without changing it. Never NULL: ask tracer_trouble whether it can be used.
 * A seccomp filter must allow `system_calls`, which the library to be loaded makes. */
struct tracer *tracer_open(pid_t pid, const int *system_calls, size_t count);
void tracer_close(struct tracer *tracer); /* accepts NULL */

/* Why the last call failed. The text follows "process 123 ", as in "is statically linked". It may
 * quote the program, so it must be escaped for a terminal. */
enum trouble tracer_trouble(const struct tracer *tracer);
const char *tracer_cause(const struct tracer *tracer);

/* Loads a shared library for good, with RTLD_NOW | RTLD_LOCAL, unless one with its soname is there.
 * `path` is the caller's; a process that cannot open it gets a copy. What the library needs must be
 * in the process's own folders, or be loaded first. Unless `symbol` is NULL, `address` gets it. */
bool tracer_load(struct tracer *tracer, const char *path, const char *symbol, uint64_t *address);

enum { TRACER_BLOCK_MOST = 256 << 10 };

/* Calls `long function(void *block, size_t size)` on a borrowed thread while the others run, and
 * copies the block back. The thread is outside libc's locks, the allocator, the loader and the
 * libraries of tracer_load. It has a stack of 256 KiB, its signal handlers are held off, and errno
 * and dlerror's state are put back. The function must not call nanosleep, since the kernel would
 * forget how long the thread's own wait has left; ppoll is fine. */
bool tracer_call(struct tracer *tracer, uint64_t function, void *block, size_t size, long *result);

/* Stops every thread, calls `work` on a thread of the tracer's, and lets them go on. Returns what
 * `work` does, or false if it was not called. */
bool tracer_while_stopped(struct tracer *tracer, bool (*work)(struct tracer *, void *),
                          void *context);

/* Only within `work`. Shows `move` each instruction at which a thread would go on, now or when a
 * signal handler returns, and makes it go on at the address that comes back. For a system call
 * that will be restarted, that is the call's own instruction. Return addresses are not shown.
 * Move threads before writing over their code: the caller may die between the two. */
bool tracer_move_places(struct tracer *tracer, uint64_t (*move)(uint64_t address, void *),
                        void *context);

/* These work at any time. Write to code and other read-only memory only within `work`. A write
 * within one page is whole even if the caller is killed. */
bool tracer_read(struct tracer *tracer, uint64_t address, void *bytes, size_t size);
bool tracer_write(struct tracer *tracer, uint64_t address, const void *bytes, size_t size);

/* For how long the last tracer_while_stopped held the first thread that it stopped. */
uint64_t tracer_stopped_ns(const struct tracer *tracer);
