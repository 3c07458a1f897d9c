#include "tools/phprof/sampler/proc.h"
#include "tools/phprof/tracer/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE (10 * SECOND)

static void explain_refusal(struct tracer *tracer, int error) {
    struct task_status status = task_status(tracer->living);
    if (!status.state)
        tracer_fail(tracer, TROUBLE_GONE, "does not exist");
    else if (task_has_ended(status))
        tracer_fail(tracer, TROUBLE_GONE, "has ended");
    else if (error == ESRCH)
        tracer_fail(tracer, TROUBLE_REFUSED, "is a thread of the kernel");
    else if (status.user != getuid() && getuid())
        tracer_fail(tracer, TROUBLE_REFUSED, "belongs to another user, so attaching needs root");
    else
        tracer_fail(tracer, TROUBLE_REFUSED, "may not be traced: %s; that needs CAP_SYS_PTRACE%s",
                    strerror(error),
                    proc_setting("kernel/yama/ptrace_scope", 0) ? ", or kernel.yama.ptrace_scope=0"
                                                                : "");
}

struct tracer *tracer_open(pid_t pid) {
    struct tracer *tracer = mem_zeroed(1, sizeof *tracer);
    tracer->pid = pid;
    tracer->living = tasks_first_living(pid);
    tracer->memory = open(path_printf("/proc/%d/mem", tracer->living).text, O_RDWR | O_CLOEXEC);
    if (tracer->memory < 0)
        explain_refusal(tracer, errno);
    else
        tracer_look(tracer);
    return tracer;
}

void tracer_close(struct tracer *tracer) {
    if (!tracer)
        return;
    if (tracer->memory >= 0)
        close(tracer->memory);
    buffer_free(&tracer->cause);
    maps_free(&tracer->maps);
    modules_free(&tracer->modules);
    mem_free(tracer->seized.items);
    map_free(&tracer->rehearsed);
    mem_free(tracer);
}

enum trouble tracer_trouble(const struct tracer *tracer) {
    return tracer->trouble;
}

const char *tracer_cause(const struct tracer *tracer) {
    return tracer->trouble ? buffer_text(&tracer->cause) : "";
}

bool tracer_fail(struct tracer *tracer, enum trouble trouble, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_clear(&tracer->cause);
    buffer_vprintf(&tracer->cause, format, arguments);
    va_end(arguments);
    tracer->trouble = trouble;
    return false;
}

bool memory_read(const struct tracer *tracer, uint64_t address, void *bytes, size_t size) {
    return pread(tracer->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool memory_write(const struct tracer *tracer, uint64_t address, const void *bytes, size_t size) {
    return pwrite(tracer->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

void memory_read_some(const struct tracer *tracer, uint64_t address, size_t size,
                      struct buffer *bytes) {
    buffer_clear(bytes);
    ssize_t got = pread(tracer->memory, buffer_reserve(bytes, size), size, (off_t)address);
    bytes->size = MAX(got, 0);
    bytes->bytes[bytes->size] = 0;
}

/* Reading an address that is not mapped fails. Once the image is gone, it gives nothing instead. */
bool tracer_is_there(struct tracer *tracer) {
    char byte;
    return tracer->memory < 0
               ? proc_exists(tracer->pid)
               : pread(tracer->memory, &byte, 1, 0) ||
                     tracer_fail(tracer, TROUBLE_GONE, "has ended, or has started another program");
}

static bool fail_at(struct tracer *tracer, const char *access, uint64_t address) {
    return tracer_is_there(tracer) &&
           tracer_fail(tracer, TROUBLE_REFUSED, "has no memory that can be %s at %#llx", access,
                       (unsigned long long)address);
}

bool tracer_read(struct tracer *tracer, uint64_t address, void *bytes, size_t size) {
    return memory_read(tracer, address, bytes, size) || fail_at(tracer, "read", address);
}

/* Some kernels write to read-only memory only through ptrace. */
static bool poke(struct tracer *tracer, uint64_t address, const char *bytes, size_t size) {
    for (size_t done = 0, piece; done < size; done += piece) {
        uint64_t word, before = (address + done) % sizeof word, at = address + done - before;
        piece = MIN(size - done, sizeof word - before);
        if (!tracer->seized.count || !memory_read(tracer, at, &word, sizeof word))
            return false;
        memcpy((char *)&word + before, bytes + done, piece);
        if (ptrace(PTRACE_POKEDATA, tracer->seized.items->tid, at, word))
            return false;
    }
    return true;
}

bool tracer_write(struct tracer *tracer, uint64_t address, const void *bytes, size_t size) {
    return memory_write(tracer, address, bytes, size) || poke(tracer, address, bytes, size) ||
           fail_at(tracer, "written", address);
}

/* Its pages have a flag that keeps the kernel from joining them to their neighbours. */
static uint64_t find_stub(const struct tracer *tracer) {
    size_t size = stub_end - stub_start;
    char code[size];
    ARRAY_EACH (entry, tracer->maps.entries)
        if (entry->protection == (PROT_READ | PROT_EXEC) && !entry->mapped.inode &&
            memory_read(tracer, entry->mapped.start, code, size) && !memcmp(code, stub_start, size))
            return entry->mapped.start;
    return 0;
}

bool tracer_look(struct tracer *tracer) {
    tracer->living = tasks_first_living(tracer->pid);
    maps_read(&tracer->maps, tracer->living);
    modules_update(tracer);
    tracer->stub = tracer->stub ? tracer->stub : find_stub(tracer);
    return tracer_is_there(tracer);
}

static sigset_t only_reports(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

bool keep_waiting(uint64_t since, uint64_t deadline) {
    uint64_t now = now_ns();
    if (now >= deadline)
        return false;
    sigset_t report = only_reports();
    sigtimedwait(&report, NULL, &(struct timespec){0, (long)MIN((now - since) / 8 + 10000, MS)});
    return true;
}

struct errand {
    struct tracer *tracer;
    bool (*job)(struct tracer *, void *);
    void *context;
    pid_t tid;
    bool succeeded;
};

static void *run_errand(void *argument) {
    struct errand *errand = argument;
    errand->tid = (pid_t)syscall(SYS_gettid);
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    errand->succeeded = errand->job(errand->tracer, errand->context);
    return NULL;
}

/* An exec waits until the other threads are reaped, and seizing waits for an exec. So the worker
 * cannot be left to reap. */
static void await_errand(pthread_t worker, struct errand *errand) {
    for (;;) {
        uint64_t until = system_ns(CLOCK_REALTIME) + 20 * MS;
        struct timespec limit = {(time_t)(until / SECOND), (long)(until % SECOND)};
        if (pthread_timedjoin_np(worker, NULL, &limit) != ETIMEDOUT)
            break;
        threads_reap(errand->tracer->pid);
    }
    /* The kernel detaches a little after the join. */
    for (uint64_t since = now_ns(); !syscall(SYS_tgkill, getpid(), errand->tid, 0);)
        if (!keep_waiting(since, since + PATIENCE))
            break;
}

bool tracer_take(struct tracer *tracer, uint64_t patience_ns) {
    for (uint64_t since = now_ns(); flock(tracer->memory, LOCK_EX | LOCK_NB) && errno == EAGAIN;)
        if (!keep_waiting(since, since + patience_ns))
            return tracer_fail(tracer, TROUBLE_BUSY, "has another phprof attached to it");
    return tracer_look(tracer);
}

bool tracer_run(struct tracer *tracer, bool (*job)(struct tracer *, void *), void *context) {
    struct errand errand = {.tracer = tracer, .job = job, .context = context};
    sigset_t reports = only_reports(), before;
    pthread_t worker;
    tracer->trouble = TROUBLE_NONE;
    tracer->deadline = now_ns() + PATIENCE;
    pthread_sigmask(SIG_BLOCK, &reports, &before);
    int error = pthread_create(&worker, NULL, run_errand, &errand);
    if (error)
        tracer_fail(tracer, TROUBLE_BUSY, "cannot be traced without a thread: %s", strerror(error));
    else
        await_errand(worker, &errand);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (errand.succeeded)
        tracer->trouble = TROUBLE_NONE;
    else
        tracer_is_there(tracer);
    return errand.succeeded;
}
