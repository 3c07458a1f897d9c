#include "tools/phprof/tracer/borrow.h"

#include "tools/phprof/tracer/places.h"
#include "tools/phprof/tracer/stopping.h"
#include "tools/phprof/tracer/transfers.h"
#include "tools/phprof/tracer/waits.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LONGEST_CALL (120 * SECOND)

/* Until there is a stub, libc's code serves. */
static bool find_ways(struct tracer *tracer, struct loan *loan) {
    if (tracer->stub) {
        loan->call_and_return = stub_address(tracer, stub_call_and_return);
        loan->signal_return = stub_address(tracer, stub_signal_return);
    } else if (!loan->call_and_return) {
        loan->call_and_return =
            modules_find_code(tracer, CALL_AND_RETURN, sizeof CALL_AND_RETURN - 1);
        loan->signal_return = modules_find_code(tracer, SIGNAL_RETURN, sizeof SIGNAL_RETURN - 1);
    }
    return (loan->call_and_return && loan->signal_return) ||
           tracer_fail(tracer, TROUBLE_REFUSED, "has a libc without the code that attaching needs");
}

static bool loan_begin(struct loan *loan) {
    struct tracer *tracer = loan->tracer;
    struct tracee *thread = loan->thread;
    if (!find_ways(tracer, loan) || !cpu_before_borrowing(tracer, thread) ||
        !cpu_save_vectors(thread, &loan->vectors))
        return false;
    struct buffer frame = {0};
    loan->has_run = false;
    loan->mask = thread_mask(thread);
    loan->held_back = ~signal_bit(SIGCHLD) | task_status(thread->tid).caught;
    loan->frame = cpu_signal_frame(tracer, thread, loan->mask, &loan->vectors, loan->signal_return,
                                   SP(thread->registers) - RED_ZONE - TIMEOUT_ROOM, &frame);
    bool is_written = memory_write(tracer, loan->frame, frame.bytes, frame.size);
    buffer_free(&frame);
    return is_written;
}

/* Signals are blocked only once the way back is sure to unblock them. For SIGCHLD, see enum
 * exposure. */
static void send_to(struct loan *loan, uint64_t code, const struct system_call *call) {
    struct user_regs_struct registers = loan->thread->registers;
    cpu_divert(&registers, code, loan->frame, loan->signal_return, call);
    thread_set_registers(loan->thread, &registers);
    thread_set_mask(loan->thread, loan->mask | loan->held_back);
    loan->has_run = true;
}

/* rt_sigreturn would make the kernel forget how much of a sleep is left, so it is passed over. */
static void loan_end(struct loan *loan) {
    struct tracee *thread = loan->thread;
    if (!loan->has_run || !thread->is_stopped || !thread_stop_again(loan->tracer, thread))
        return;
    cpu_restore_vectors(thread, &loan->vectors);
    thread_set_mask(thread, loan->mask);
    thread_set_registers(thread, &thread->registers);
}

long loan_call(struct loan *loan, struct system_call call) {
    struct tracee *thread = loan->thread;
    struct user_regs_struct registers;
    size_t size = sizeof registers;
    if (thread->is_stopped)
        send_to(loan, loan->call_and_return, &call);
    for (int stops = 0; stops < 2 && thread->is_stopped;)
        stops += thread_run_to_call(loan->tracer, thread);
    return thread->is_stopped && thread_get(thread, NT_PRSTATUS, &registers, &size)
               ? (long)RESULT(registers)
               : -ESRCH;
}

/* If the tracer was held up, the thread has gone back by itself. */
static void take_back(struct loan *loan) {
    struct tracer *tracer = loan->tracer;
    struct tracee found = thread_of(loan->thread->tid);
    thread_interrupt(&found);
    if (!thread_await(tracer, &found, now_ns() + LONGEST_CALL))
        return;
    uint64_t pc = PC(found.registers);
    if (!stub_holds(tracer, pc) || pc >= stub_address(tracer, stub_continue))
        return thread_release(tracer, &found);
    loan->thread->is_stopped = true;
    loan->thread->signal = found.signal;
}

bool loan_run_steps(struct loan *loan, uint64_t steps, uint64_t stack_top, uint64_t done) {
    struct tracer *tracer = loan->tracer;
    uint32_t is_done = false;
    send_to(loan, stub_address(tracer, stub_run_steps),
            &(struct system_call){.arguments = {steps, stack_top}});
    for (uint64_t since = now_ns(); !is_done;) {
        if (!thread_keep_running(loan->thread) ||
            !memory_read(tracer, done, &is_done, sizeof is_done))
            return false;
        if (!is_done && !keep_waiting(since, since + LONGEST_CALL))
            return tracer_fail(tracer, TROUBLE_BUSY, "has not answered in two minutes");
    }
    tracer->deadline += now_ns() > tracer->deadline ? LONGEST_CALL : 0;
    take_back(loan);
    return true;
}

/* By the signature, the sampler knows the time there for phprof's own. */
static bool write_stub(struct tracer *tracer, uint64_t page) {
    return tracer_write(tracer, page + getpagesize() - sizeof THUNKS_SIGNATURE, THUNKS_SIGNATURE,
                        sizeof THUNKS_SIGNATURE) &&
           tracer_write(tracer, page, stub_start, stub_end - stub_start);
}

/* It must come before any other stop, since only the stub can finish a write that was cut. */
static bool install_stub(struct loan *loan) {
    struct tracer *tracer = loan->tracer;
    if (!loan_begin(loan))
        return false;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    long page = loan_call(
        loan, (struct system_call){SYS_mmap, {0, getpagesize(), PROT_READ | PROT_EXEC, flags, -1}});
    if (page > 0 && write_stub(tracer, page))
        tracer->stub = page;
    else if (page < 0 && page != -ESRCH)
        tracer_fail(tracer, TROUBLE_REFUSED, "cannot map code: %s", strerror((int)-page));
    loan_end(loan);
    if (loan->thread->is_stopped)
        transfer_continue(tracer, loan->thread);
    return tracer->stub;
}

struct request {
    enum demand demand;
    bool (*use)(struct loan *, void *); /* or NULL */
    void *context;
    struct loan loan;
    enum exposure most_exposure;
};

static bool use_thread(struct request *request) {
    struct loan *loan = &request->loan;
    if (!place_can_be_left(loan->tracer, loan->thread) ||
        (!loan->tracer->stub && !install_stub(loan)))
        return false;
    if (!request->use)
        return true;
    if (!loan->thread->is_stopped || !place_meets(loan->tracer, loan->thread, request->demand) ||
        !loan_begin(loan))
        return false;
    bool succeeded = request->use(loan, request->context);
    loan_end(loan);
    return succeeded;
}

static bool try_thread(struct tracer *tracer, struct request *request, pid_t tid) {
    struct tracee thread = thread_of(tid);
    bool is_wary = request->most_exposure < EXPOSED_AS_PARENT && tracer->stub &&
                   task_has_had_children(tracer->living);
    if (!(is_wary ? thread_stop_unless_parent : thread_stop)(tracer, &thread))
        return false;
    ARRAY_PUSH(tracer->seized, thread);
    request->loan.thread = &thread;
    bool succeeded = use_thread(request);
    request->loan.thread = NULL;
    tracer->seized.count = 0;
    thread_release(tracer, &thread);
    return succeeded;
}

struct candidate {
    uint64_t order;
    pid_t tid;
    enum exposure exposure;
};

struct candidates {
    ARRAY(struct candidate) list;
    enum exposure least_exposure;
};

/* Whoever has slept longest is least likely to be missed. */
static void list_candidates(const struct tracer *tracer, struct candidates *candidates) {
    const uint64_t running = UINT64_MAX - 1, held_up = UINT64_MAX;
    struct tids tids = {0};
    tasks_of(tracer->pid, &tids);
    candidates->list.count = 0;
    candidates->least_exposure = EXPOSED_AS_PARENT;
    ARRAY_EACH (tid, tids.list) {
        struct system_call call;
        enum activity activity = task_activity(*tid, &call);
        if (activity == ACTIVITY_NONE ||
            (activity == ACTIVITY_IN_CALL && transfer_is_fragile(&call)))
            continue;
        uint64_t order = activity != ACTIVITY_IN_CALL ? running
                         : wait_is_idle(&call)        ? task_schedule(*tid).last_ran
                                                      : held_up;
        enum exposure exposure =
            tids.list.count > 1 ? task_exposure(tracer->pid, *tid) : EXPOSED_AS_PARENT;
        ARRAY_PUSH(candidates->list, (struct candidate){order, *tid, exposure});
        candidates->least_exposure = MIN(candidates->least_exposure, exposure);
    }
    SORT_BY(candidates->list, order);
    mem_free(tids.list.items);
}

static bool try_candidates(struct tracer *tracer, struct request *request,
                           const struct candidates *candidates) {
    ARRAY_EACH (candidate, candidates->list) {
        if (candidate->exposure > request->most_exposure)
            continue;
        bool was_rehearsed = map_get(&tracer->rehearsed, candidate->tid);
        if (try_thread(tracer, request, candidate->tid) ||
            (!tracer->trouble && !was_rehearsed && try_thread(tracer, request, candidate->tid)))
            return true;
        if (tracer->trouble)
            break;
    }
    return false;
}

static enum exposure exposure_after(uint64_t searched_ns) {
    return searched_ns < 20 * MS    ? EXPOSED_TO_NONE
           : searched_ns < 500 * MS ? EXPOSED_AS_FIRST
                                    : EXPOSED_AS_PARENT;
}

static bool search(struct tracer *tracer, void *argument) {
    enum { PAUSE_US = 40, ROUNDS_FOR_A_LOOK = 64 };
    struct candidates candidates = {0};
    struct request *request = argument;
    uint64_t since = now_ns();
    bool succeeded = false;
    for (unsigned round = 1; !succeeded && !tracer->trouble; round++) {
        list_candidates(tracer, &candidates);
        request->most_exposure = MAX(candidates.least_exposure, exposure_after(now_ns() - since));
        succeeded = try_candidates(tracer, request, &candidates);
        if (succeeded || tracer->trouble ||
            (round % ROUNDS_FOR_A_LOOK == 0 && !tracer_look(tracer)))
            break;
        if (now_ns() > tracer->deadline)
            tracer_fail(tracer, TROUBLE_BUSY,
                        "has no thread that comes out of the allocator, the loader and libc");
        usleep(PAUSE_US);
    }
    mem_free(candidates.list.items);
    return succeeded;
}

bool borrow_some_thread(struct tracer *tracer, enum demand demand,
                        bool (*use)(struct loan *, void *), void *context) {
    struct request request = {demand, use, context, .loan.tracer = tracer};
    bool succeeded = tracer_look(tracer) && find_ways(tracer, &request.loan) &&
                     tracer_run(tracer, search, &request);
    buffer_free(&request.loan.vectors);
    return succeeded;
}

bool stub_provide(struct tracer *tracer) {
    return tracer->stub || borrow_some_thread(tracer, AS_FOR_A_SIGNAL, NULL, NULL);
}
