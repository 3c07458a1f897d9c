/* Works on another process through ptrace, without its noticing.
 *
 * No thread stays traced between these calls, and none of them waits for ever. If the caller dies
 * in one, the program goes on by itself. They start a thread, and may reap the program's threads,
 * so the caller must not wait for "any child" meanwhile. Ids are those of the caller's /proc. */
#pragma once

#include "lib/elf/elf_file.h"

#include <sys/types.h>

struct tracer;

enum trouble {
    TROUBLE_NONE,
    TROUBLE_GONE,    /* it has ended, or has called exec since tracer_open */
    TROUBLE_REFUSED, /* it cannot be done safely, or is not permitted */
    TROUBLE_BUSY,    /* it may work later: the process is traced, or at no safe place */
    TROUBLE_STOPPED, /* by a signal, and that is all */
};

/* Looks at a process without changing it. Never NULL: ask tracer_trouble whether it can be used. */
struct tracer *tracer_open(pid_t pid);
void tracer_close(struct tracer *tracer); /* accepts NULL */

/* Why the last call failed. The text follows "process 123 ", as in "is statically linked". It may
 * quote the program, so it must be escaped for a terminal. */
enum trouble tracer_trouble(const struct tracer *tracer);
const char *tracer_cause(const struct tracer *tracer);
/* Sets those two, and returns false. */
bool tracer_fail(struct tracer *tracer, enum trouble trouble, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool tracer_is_there(struct tracer *tracer); /* or fails with TROUBLE_GONE */

/* Only one tracer can have a process, until it is closed. Take it before any call that acts. */
bool tracer_take(struct tracer *tracer, uint64_t patience_ns);

/* Whether the process can be made to run code that makes these system calls. */
bool tracer_check(struct tracer *tracer, const int *system_calls, size_t count);

/* The loaded library with this soname, or NULL. */
const struct elf_file *tracer_library(struct tracer *tracer, const char *soname);
uint64_t tracer_symbol(struct tracer *tracer, const char *soname, const char *symbol); /* or 0 */

/* Has the process load a shared library for good, with RTLD_NOW | RTLD_LOCAL. */
bool tracer_load(struct tracer *tracer, const char *name);
/* The same for a file that only the caller can open. The loader's name starts with `prefix`, which
 * must be a way to the root folder. */
bool tracer_load_copy(struct tracer *tracer, const char *path, const char *prefix);

/* A thread is occupied, and never borrowed, while its 64 bits at `word` are above 0 or its byte at
 * `flag` is set. Both are counted from its thread pointer; 0 stands for none. */
void tracer_mind(struct tracer *tracer, int64_t word, int64_t flag);

/* Where a thread may be borrowed. */
enum demand {
    AS_FOR_A_SIGNAL, /* outside the loader */
    AS_FOR_MALLOC,   /* also outside the allocator and libc's locks */
};

/* Calls `long function(const void *block)` on a borrowed thread while the others run. The thread
 * holds the loader's lock, has a stack of 256 KiB, and gets no signal or cancellation. Its errno
 * and dlerror's state are put back. The function must not call nanosleep, since the kernel would
 * forget how long the thread's own wait has left; ppoll is fine. */
bool tracer_call(struct tracer *tracer, enum demand demand, uint64_t function, const void *block,
                 size_t size, long *result);

/* Stops every thread, calls `work` on a thread of the tracer's, and lets them go on. Returns what
 * `work` does, or false if it was not called. */
bool tracer_while_stopped(struct tracer *tracer, bool (*work)(struct tracer *, void *),
                          void *context);

/* Only within `work`. Shows `move` each instruction at which a thread would go on, now or when a
 * signal handler returns, and makes it go on at the address that comes back. For a system call
 * that will be restarted, that is the call's own instruction. Return addresses are not shown.
 * A place from a signal frame may be that of a handler which has long returned.
 * Move threads before writing over their code: the caller may die between the two. */
typedef uint64_t place_mover(uint64_t address, bool is_in_frame, void *context);
void tracer_move_places(struct tracer *tracer, place_mover *move, void *context);

/* Only within `work`. */
bool tracer_has_occupied_thread(struct tracer *tracer);

/* These work at any time. Write to code and other read-only memory only within `work`. A write
 * within one page is whole even if the caller is killed. */
bool tracer_read(struct tracer *tracer, uint64_t address, void *bytes, size_t size);
bool tracer_write(struct tracer *tracer, uint64_t address, const void *bytes, size_t size);
