#include "tools/phprof/tracer/transfers.h"

#include "lib/base/strings.h"
#include "tools/phprof/tracer/internal.h"
#include "tools/phprof/tracer/waits.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

enum shape { BYTES, VECTOR, MESSAGE };
enum way { WRITES, READS, RECEIVES, SENDS_FILE, MAKES_UP };

/* Arguments go by their index. For a vector, `count` follows `data`. 0 stands for none. */
static const struct transfer {
    long number;
    enum shape shape;
    enum way way;
    size_t data, count, flags;
} transfers[] = {
    {SYS_write, BYTES, WRITES, 1, 2, 0},        {SYS_sendto, BYTES, WRITES, 1, 2, 3},
    {SYS_writev, VECTOR, WRITES, 1, 2, 0},      {SYS_sendmsg, MESSAGE, WRITES, 1, 0, 2},
    {SYS_read, BYTES, READS, 1, 2, 0},          {SYS_readv, VECTOR, READS, 1, 2, 0},
    {SYS_recvfrom, BYTES, RECEIVES, 1, 2, 3},   {SYS_recvmsg, MESSAGE, RECEIVES, 1, 0, 2},
    {SYS_sendfile, BYTES, SENDS_FILE, 0, 3, 0}, {SYS_getrandom, BYTES, MAKES_UP, 0, 1, 0},
};

static int flags_of(const struct transfer *transfer, const struct system_call *call) {
    return transfer->flags ? (int)call->arguments[transfer->flags] : 0;
}

static const struct transfer *transfer_of(const struct system_call *call) {
    for (const struct transfer *one = transfers; one < transfers + COUNT_OF(transfers); one++) {
        if (one->number != call->number)
            continue;
        int flags = flags_of(one, call);
        bool takes_any = one->way == RECEIVES && (flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL;
        return takes_any || flags & MSG_DONTWAIT ? NULL : one;
    }
    return NULL;
}

bool transfer_may_be_cut(const struct system_call *call) {
    const struct transfer *transfer = transfer_of(call);
    return transfer && transfer->way != READS;
}

bool transfer_is_fragile(const struct system_call *call) {
    const uint64_t *arguments = call->arguments;
    if (call->number == SYS_recvmmsg)
        return (unsigned)arguments[2] > 1 && !(arguments[3] & MSG_WAITFORONE);
    if (call->number == SYS_io_getevents || call->number == SYS_io_pgetevents)
        return arguments[1] > 1;
    return call->number == SYS_sendmmsg || call->number == SYS_close;
}

static bool is_blocking(pid_t tid, int fd) {
    struct buffer text = {0};
    file_read(path_printf("/proc/%d/fdinfo/%d", tid, fd).text, PIPE_BUF, &text);
    const char *flags = strstr(buffer_text(&text), "flags:");
    bool blocks = flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
    buffer_free(&text);
    return blocks;
}

static bool is_stream(const char *socket_path) {
    char name[32] = "";
    getxattr(socket_path, "system.sockprotoname", name, sizeof name - 1);
    return strstr(name, "TCP") || ends_with(name, "-STREAM");
}

/* Whether only a signal or an error makes the call do less than it was asked. */
static bool would_finish(const struct tracee *thread, const struct transfer *transfer) {
    enum { MEMORY_DEVICES = 1 }; /* such as /dev/zero and /dev/urandom */
    int fd = (int)thread->call.arguments[0];
    struct path path = path_printf("/proc/%d/fd/%d", thread->tid, fd);
    struct stat file;
    if (transfer->way == MAKES_UP)
        return true;
    if (stat(path.text, &file))
        return false;
    if (transfer->way == READS)
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES;
    if (transfer->way == SENDS_FILE)
        return S_ISREG(file.st_mode) || (S_ISSOCK(file.st_mode) && is_blocking(thread->tid, fd));
    if (transfer->way == RECEIVES && !is_stream(path.text))
        return false;
    return !S_ISREG(file.st_mode) && is_blocking(thread->tid, fd);
}

static bool is_signalled(const struct tracee *thread) {
    struct task_status status = task_status(thread->tid);
    return (signal_bit(thread->signal) | status.pending) & status.caught & ~status.blocked;
}

/* What goes on the thread's stack. */
struct rest {
    struct continuation calls;
    struct iovec piece;
    struct msghdr messages[2];
};

static bool plan_bytes(struct rest *rest, const struct transfer *transfer) {
    enum { MOST_AT_ONCE = 0x7fff0000 }; /* the kernel's own limit is a little above */
    uint64_t *arguments = rest->calls.first.arguments, done = rest->calls.done;
    if (done >= arguments[transfer->count] || done >= MOST_AT_ONCE)
        return false;
    arguments[transfer->count] -= done;
    if (transfer->way != SENDS_FILE)
        arguments[transfer->data] += done;
    return true;
}

/* Finds what is left of the piece that was cut, and leaves the later ones in `vector`. */
static bool split_vector(const struct tracer *tracer, struct rest *rest, struct iovec *vector) {
    struct iovec pieces[UIO_MAXIOV];
    size_t count = vector->iov_len, done = rest->calls.done, at = 0;
    if (count > UIO_MAXIOV ||
        !memory_read(tracer, (uint64_t)vector->iov_base, pieces, count * sizeof *pieces))
        return false;
    for (; at < count && done >= pieces[at].iov_len; at++)
        done -= pieces[at].iov_len;
    if (at == count)
        return false;
    rest->calls.all = pieces[at].iov_len - done;
    rest->piece = (struct iovec){(char *)pieces[at].iov_base + done, rest->calls.all};
    *vector = (struct iovec){(struct iovec *)vector->iov_base + at + 1, count - at - 1};
    if (vector->iov_len)
        rest->calls.second = rest->calls.first;
    return true;
}

static bool plan_vector(const struct tracer *tracer, struct rest *rest, uint64_t address) {
    uint64_t *first = rest->calls.first.arguments, *second = rest->calls.second.arguments;
    struct iovec later = {(void *)first[1], (unsigned)first[2]};
    if (!split_vector(tracer, rest, &later))
        return false;
    first[1] = address + offsetof(struct rest, piece), first[2] = 1;
    second[1] = (uint64_t)later.iov_base, second[2] = later.iov_len;
    return true;
}

/* The address and the control data went with the first part. */
static bool plan_message(const struct tracer *tracer, struct rest *rest, uint64_t address) {
    struct msghdr message;
    if (!memory_read(tracer, rest->calls.first.arguments[1], &message, sizeof message))
        return false;
    struct iovec later = {message.msg_iov, message.msg_iovlen};
    if (!split_vector(tracer, rest, &later))
        return false;
    rest->messages[0].msg_iov = (struct iovec *)(address + offsetof(struct rest, piece));
    rest->messages[0].msg_iovlen = 1;
    rest->messages[1] = (struct msghdr){.msg_iov = later.iov_base, .msg_iovlen = later.iov_len};
    rest->calls.first.arguments[1] = address + offsetof(struct rest, messages[0]);
    rest->calls.second.arguments[1] = address + offsetof(struct rest, messages[1]);
    return true;
}

static bool plan(const struct tracer *tracer, struct rest *rest, const struct transfer *transfer,
                 uint64_t address) {
    if (transfer->shape == BYTES)
        return plan_bytes(rest, transfer);
    return (transfer->shape == VECTOR ? plan_vector : plan_message)(tracer, rest, address);
}

/* Other code than libc's may have no stack to spare, or need the registers that the stub uses. A
 * patch may have moved libc's. */
static bool is_known_code(const struct tracer *tracer, uint64_t pc) {
    enum part part = modules_part_at(&tracer->modules, pc);
    return part == PART_LIBC || part == PART_THUNKS || stub_holds(tracer, pc);
}

void transfer_continue(struct tracer *tracer, struct tracee *thread) {
    const struct transfer *transfer = transfer_of(&thread->call);
    uint64_t pc = PC(thread->registers), sp = SP(thread->registers);
    if (thread->state != CALL_RETURNED || thread->result <= 0 || !transfer || !tracer->stub ||
        !is_known_code(tracer, pc))
        return;
    struct rest rest = {
        .calls = {.first = thread->call, .done = thread->result, .cut = thread->call, pc, sp}};
    uint64_t address = (sp - RED_ZONE - sizeof rest) & -16ULL;
    if (!plan(tracer, &rest, transfer, address) || !would_finish(thread, transfer) ||
        is_signalled(thread) || !memory_write(tracer, address, &rest, sizeof rest))
        return;
    cpu_divert(&thread->registers, stub_address(tracer, stub_continue), address, 0, &thread->call);
    thread_set_registers(thread, &thread->registers);
    thread->state = CALL_NONE;
}
