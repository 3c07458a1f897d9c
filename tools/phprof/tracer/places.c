#include "tools/phprof/tracer/places.h"

#include "tools/phprof/sampler/stack.h"
#include "tools/phprof/tracer/waits.h"

#include <pthread.h>
#include <sys/ptrace.h>

enum { ROOM_NEEDED = 16 << 10, STACK_READ = 128 << 10 };

/* Nobody knows where a coroutine's stack ends. A thread's own holds its thread pointer. */
static bool has_room(const struct tracer *tracer, const struct tracee *thread) {
    uint64_t sp = SP(thread->registers);
    const struct maps_entry *stack = maps_entry_at(&tracer->maps, sp);
    if (!stack || !strcmp(stack->mapped.path, "[stack]"))
        return stack;
    return thread->tid != tracer->pid && sp - stack->mapped.start >= ROOM_NEEDED &&
           stack == maps_entry_at(&tracer->maps, cpu_thread_pointer(thread)) &&
           sp < cpu_thread_pointer(thread);
}

static bool is_in_restartable_sequence(const struct tracer *tracer, const struct tracee *thread) {
    enum { GET_RSEQ_CONFIGURATION = 0x420f, SEQUENCE_AT = 8 };
    uint64_t configuration[3] = {0}, address;
    struct {
        uint64_t version_and_flags, start, length;
    } sequence;
    ptrace((enum __ptrace_request)GET_RSEQ_CONFIGURATION, thread->tid, sizeof configuration,
           configuration);
    return memory_read(tracer, configuration[0] + SEQUENCE_AT, &address, sizeof address) &&
           memory_read(tracer, address, &sequence, sizeof sequence) &&
           cpu_place(thread) - sequence.start < sequence.length;
}

bool place_can_be_left(const struct tracer *tracer, const struct tracee *thread) {
    return !thread->signal && has_room(tracer, thread) &&
           !is_in_restartable_sequence(tracer, thread);
}

void tracer_mind(struct tracer *tracer, int64_t word, int64_t flag) {
    tracer->minded_word = word;
    tracer->minded_flag = flag;
}

bool thread_is_occupied(const struct tracer *tracer, const struct tracee *thread) {
    uint64_t pointer = cpu_thread_pointer(thread);
    int64_t word = 0;
    uint8_t flag = false;
    if (tracer->minded_word) {
        memory_read(tracer, pointer + tracer->minded_word, &word, sizeof word);
        memory_read(tracer, pointer + tracer->minded_flag, &flag, sizeof flag);
    }
    return word > 0 || flag;
}

/* A lock without an owner is just being taken or given up, perhaps by this thread. */
static bool may_hold_loader(const struct tracer *tracer, const struct tracee *thread) {
    pthread_mutex_t locks[2];
    bool holds = !memory_read(tracer, tracer->modules.loader_locks, locks, sizeof locks);
    for (size_t i = 0; i < COUNT_OF(locks) && !holds; i++) {
        int owner = locks[i].__data.__owner;
        holds = (locks[i].__data.__lock || locks[i].__data.__count) &&
                (!owner || owner == task_status(thread->tid).own_tid);
    }
    return holds;
}

/* They take none of the locks that dlopen and malloc need. */
static bool is_harmless(const char *libc_function) {
    static const char names[] =
        " accept accept4 clock_gettime clock_nanosleep connect epoll_pwait epoll_pwait2 epoll_wait"
        " fdatasync fsync kill nanosleep pause poll __poll_chk ppoll pread pread64 pselect"
        " pthread_cond_clockwait pthread_cond_timedwait pthread_cond_wait pthread_join"
        " pthread_sigmask pwrite pwrite64 qsort qsort_r raise read __read_chk readv recv recvfrom"
        " recvmsg sched_yield select sem_timedwait sem_wait send sendfile sendfile64 sendmsg sendto"
        " sigprocmask sigsuspend sigtimedwait sigwait sleep usleep wait wait4 waitid waitpid write"
        " writev ";
    return strstr(names, path_printf(" %s ", libc_function).text);
}

/* An allocator may be part of the program, so its code cannot be told from the rest. But it calls
 * none of the harmless functions while it holds a lock. */
static bool stack_allows_malloc(const struct modules *modules, const struct stack *stack,
                                bool is_idle) {
    const struct function *functions = modules->space.files->profile->functions.items;
    bool has_left_own_code = false, is_innermost = true;
    for (size_t i = 0; i < stack->count; i++) {
        const struct function *function = &functions[stack->functions[i]];
        enum part part = modules_part_of(modules, function);
        bool is_way_into_libc =
            part == PART_LIBC &&
            (i + 1 == stack->count ||
             modules_part_of(modules, &functions[stack->functions[i + 1]]) != PART_LIBC);
        is_innermost &= part == PART_LIBC;
        has_left_own_code |= is_innermost && !stack->passed_signal;
        if (part == PART_LOADER || (part == PART_ALLOCATOR && !has_left_own_code) ||
            (is_way_into_libc && !(is_innermost && is_idle) && !is_harmless(function->symbol)))
            return false;
    }
    return !stack->in_probe;
}

static bool allows_malloc(struct tracer *tracer, struct tracee *thread) {
    static struct stack stack;
    struct buffer copy = {0};
    memory_read_some(tracer, SP(thread->registers), STACK_READ, &copy);
    struct sample sample = {.has_registers = true, .stack = copy.bytes, .stack_size = copy.size};
    cpu_dwarf_registers(thread, sample.registers);
    bool is_rehearsal = !map_get(&tracer->rehearsed, thread->tid);
    if (is_rehearsal) {
        thread_release(tracer, thread);
        map_put(&tracer->rehearsed, thread->tid, true);
    }
    stack_unwind(&stack, &tracer->modules.space, &sample, 0);
    buffer_free(&copy);
    return !is_rehearsal &&
           stack_allows_malloc(&tracer->modules, &stack,
                               thread->state == CALL_RESTARTS && wait_is_idle(&thread->call));
}

bool place_meets(struct tracer *tracer, struct tracee *thread, enum demand demand) {
    if (modules_part_at(&tracer->modules, cpu_place(thread)) == PART_LOADER ||
        may_hold_loader(tracer, thread) || thread_is_occupied(tracer, thread))
        return false;
    bool is_in_transfer = stub_holds(tracer, cpu_place(thread)) &&
                          cpu_place(thread) >= stub_address(tracer, stub_continue);
    return demand == AS_FOR_A_SIGNAL ||
           (!thread->is_job_stopped && (is_in_transfer || allows_malloc(tracer, thread)));
}
