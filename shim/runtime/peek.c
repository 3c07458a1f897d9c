#include "shim/runtime/peek.h"

#include "collector/runs/trial.h"
#include "lib/base/glibc.h"
#include "lib/base/memory.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* By the thread's id, since the process's own stops working when its first thread ends. */
static bool read_directly(void *to, uintptr_t from, size_t size) {
    struct iovec here = {to, size}, there = {(void *)from, size};
    return syscall(SYS_process_vm_readv, gettid(), &here, 1L, &there, 1L, 0L) == (long)size;
}

static bool read_through_pipe(void *to, uintptr_t from, size_t size) {
    int ends[2];
    if (syscall(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK))
        return false;
    bool whole = write(ends[1], (const void *)from, size) == (ssize_t)size &&
                 read(ends[0], to, size) == (ssize_t)size;
    close(ends[0]);
    close(ends[1]);
    return whole;
}

typedef bool reader(void *to, uintptr_t from, size_t size);

static reader *const ways[] = {read_directly, read_through_pipe};
static size_t way;

static bool way_works(void) {
    char byte = 0;
    return ways[way](&byte, (uintptr_t) "", 1);
}

/* A filter may refuse either way, and an emulator may lack the first. */
bool peek(void *to, uintptr_t from, size_t size) {
    static bool is_chosen;
    while (!is_chosen && way < COUNT_OF(ways) && !(filter_allows(way_works) && way_works()))
        way++;
    is_chosen = true;
    return way < COUNT_OF(ways) && ways[way](to, from, size);
}
