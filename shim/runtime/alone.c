#include "shim/runtime/alone.h"

#include "shim/runtime/gate.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

extern char __libc_single_threaded __attribute__((weak)); /* since glibc 2.32 */

/* The folder of threads has a link for each, and two more. */
bool thread_is_alone(void) {
    struct stat threads;
    if (&__libc_single_threaded)
        return __libc_single_threaded;
    return !gate_syscall(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/task", (long)&threads, 0) &&
           threads.st_nlink == 3;
}
