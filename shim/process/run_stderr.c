#include "shim/process/run_stderr.h"

#include "lib/base/files.h"
#include "lib/base/glibc.h"
#include "lib/text/message.h"
#include "shim/process/libc_internals.h"
#include "shim/process/run.h"
#include "shim/runtime/attached.h"
#include "shim/runtime/guard.h"
#include "shim/runtime/thread.h"
#include "shim/storage/notes.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

/* Descriptor 64 would make the kernel grow its table, which takes milliseconds with threads. */
enum { HIGH_DESCRIPTOR = 63, PATIENCE_MS = 2000 };

static int kept = -1;

static bool is_run_stderr(int fd) {
    return fd >= 0 && run_membership()->stderr_identity &&
           descriptor_identity(fd) == run_membership()->stderr_identity;
}

int run_stderr(void) {
    if (is_run_stderr(STDERR_FILENO))
        return STDERR_FILENO;
    return is_run_stderr(kept) ? kept : -1;
}

/* Signals are held back here, so a full pipe must not hold the program for ever. */
void run_stderr_write(const struct buffer *text) {
    struct pollfd target = {.fd = text->size ? run_stderr() : -1, .events = POLLOUT};
    for (size_t done = 0; target.fd >= 0 && done < text->size; done += PIPE_BUF)
        if (poll(&target, 1, PATIENCE_MS) == 0 ||
            !file_write(target.fd, text->bytes + done, MIN(text->size - done, PIPE_BUF)))
            return;
}

void run_warn(const char *format, ...) {
    struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    (is_attached ? buffer_vprintf : message_vadd)(&line, format, arguments);
    va_end(arguments);
    if (is_attached)
        note_text(line.bytes);
    else
        run_stderr_write(&line);
    buffer_free(&line);
}

static void duplicate_stderr(void *unused) {
    (void)unused;
    if (!run_will_print() || !is_run_stderr(STDERR_FILENO))
        return;
    for (int lowest = HIGH_DESCRIPTOR; kept < 0 && lowest > STDERR_FILENO; lowest /= 2)
        kept = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, lowest);
}

static void resume_recording(void *suspension, int status) {
    (void)status;
    recording_restore(*(struct suspension *)suspension);
}

/* libc next frees its record of this destructor, which is no call of the program's. Then it runs
 * the newest exit handler. */
static void at_start_of_exit(void *unused) {
    static struct suspension suspension;
    guarded(duplicate_stderr, unused);
    suspension = recording_suspend();
    if (__cxa_atexit(resume_recording, &suspension, NULL))
        recording_restore(suspension);
}

/* A program with an allocator of its own could notice the one allocation that this costs. */
static bool has_own_allocator(void) {
    return dlsym(RTLD_DEFAULT, "calloc") != dlsym(RTLD_DEFAULT, "__libc_calloc");
}

/* exit runs the calling thread's destructors before any atexit handler. */
void run_keep_stderr(void) {
    if (run_will_print() && gettid() == getpid() && !has_own_allocator())
        __cxa_thread_atexit_impl(at_start_of_exit, NULL, &kept);
}
