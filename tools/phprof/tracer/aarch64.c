/* Before it stops a thread, this kernel rewinds an interrupted call and then forgets it. */
#include "tools/phprof/tracer/internal.h"
#include "tools/phprof/tracer/waits.h"

#ifdef __aarch64__

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum { NUMBER = 8, LINK = 30, BRANCH_TYPE_BITS = 3 << 10 };
enum { REGSET_SVE = 0x405, REGSET_STREAMING_SVE = 0x40b, REGSET_ZA = 0x40c, REGSET_GCS = 0x410 };

unsigned long long *cpu_argument(struct user_regs_struct *registers, size_t index) {
    return &registers->regs[index];
}

static bool is_call_at(const struct tracer *tracer, uint64_t address) {
    char code[CALL_SIZE];
    return memory_read(tracer, address, code, CALL_SIZE) &&
           !memcmp(code, CALL_AND_RETURN, CALL_SIZE);
}

/* A handler's return leaves the same registers as the call that it interrupted, and its frame. */
static bool has_left_handler(const struct tracer *tracer, const struct tracee *thread) {
    enum { LARGEST_FRAME = 16 << 10, PAGE = 4096 };
    const size_t size = offsetof(struct user_regs_struct, pstate);
    struct buffer below = {0};
    for (size_t depth = LARGEST_FRAME; depth && !below.size; depth -= PAGE)
        memory_read_some(tracer, thread->registers.sp - depth, depth, &below);
    const struct user_regs_struct saved = thread->registers;
    bool found = memmem(buffer_text(&below), below.size, &saved, size);
    buffer_free(&below);
    return found;
}

/* From Linux 5.3 on, ptrace tells the arguments at any stop that is marked as seccomp's. */
static bool ask_ptrace_for_argument(struct tracee *thread) {
    enum { GET_SYSCALL_INFO = 0x420e, FIRST_ARGUMENT_AT = 4 };
    uint64_t info[FIRST_ARGUMENT_AT + 1];
    siginfo_t own, as_seccomp = {.si_signo = SIGTRAP};
    as_seccomp.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
    if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &own))
        return false;
    ptrace(PTRACE_SETSIGINFO, thread->tid, 0, &as_seccomp);
    long size = ptrace((enum __ptrace_request)GET_SYSCALL_INFO, thread->tid, sizeof info, info);
    ptrace(PTRACE_SETSIGINFO, thread->tid, 0, &own);
    if (size < (long)sizeof info)
        return false;
    thread->call.arguments[0] = info[FIRST_ARGUMENT_AT];
    return true;
}

/* /proc tells them of a thread in a call. Newer kernels lose the first on putting it in one. */
static bool ask_proc_for_argument(struct tracee *thread) {
    int number = (int)thread->call.number, none = -1;
    bool found = thread_set(thread, NT_ARM_SYSTEM_CALL, &number, sizeof number) &&
                 task_activity(thread->tid, &thread->call) == ACTIVITY_IN_CALL;
    thread_set(thread, NT_ARM_SYSTEM_CALL, &none, sizeof none);
    return found;
}

/* The result has replaced the first argument, but the kernel has kept a copy. */
static bool find_first_argument(struct tracee *thread) {
    return ask_ptrace_for_argument(thread) || ask_proc_for_argument(thread);
}

void cpu_find_call(struct tracer *tracer, struct tracee *thread) {
    const struct user_regs_struct *registers = &thread->registers;
    thread->state = CALL_NONE;
    thread->call.number = (long)registers->regs[NUMBER];
    thread->result = (long)registers->regs[0];
    memcpy(thread->call.arguments, registers->regs, sizeof thread->call.arguments);
    if (is_call_at(tracer, registers->pc))
        thread->state = CALL_RESTARTS;
    else if (is_call_at(tracer, registers->pc - CALL_SIZE) && !has_left_handler(tracer, thread) &&
             find_first_argument(thread))
        thread->state = CALL_RETURNED;
}

/* Setting the mask ends the one that epoll_pwait had put in its place. */
void cpu_restart_call(struct tracee *thread) {
    if (signal_bit(thread->signal) & task_status(thread->tid).caught)
        return;
    thread_set_mask(thread, thread_mask(thread));
    thread->registers.regs[0] = thread->call.arguments[0];
    thread->registers.pc -= CALL_SIZE;
    thread->state = CALL_RESTARTS;
    thread->is_rewound = true;
}

/* A sleep goes on as restart_syscall, but the kernel says so only on the way back into it. */
static bool learn_restart(struct tracer *tracer, struct tracee *thread) {
    if (!thread_run_to_call(tracer, thread) && !thread->is_stopped)
        return false;
    if (!thread->signal && !thread->is_job_stopped && !thread_stop_again(tracer, thread))
        return false;
    size_t size = sizeof thread->registers;
    thread_get(thread, NT_PRSTATUS, &thread->registers, &size);
    return !thread->signal && !thread->is_job_stopped;
}

bool cpu_before_borrowing(struct tracer *tracer, struct tracee *thread) {
    long number = thread->call.number;
    bool has_timeout = number == SYS_nanosleep || number == SYS_clock_nanosleep ||
                       (number == SYS_futex && thread->call.arguments[3]);
    if (thread->state == CALL_RESTARTS && has_timeout && !thread->is_rewound) {
        bool is_ready = learn_restart(tracer, thread);
        if (!is_ready || !is_call_at(tracer, thread->registers.pc))
            thread->state = CALL_NONE;
        if (!is_ready)
            return false;
    }
    thread->is_rewound = thread->state == CALL_RESTARTS;
    return true;
}

/* The process's signals go to its first thread, if that takes them. */
static bool has_signal_waiting(const struct tracer *tracer, const struct tracee *thread) {
    struct task_status own = task_status(thread->tid);
    if (own.shared_pending && thread->tid != tracer->living)
        own.shared_pending &= task_status(tracer->living).blocked;
    return (own.pending | own.shared_pending) & own.caught & ~own.blocked;
}

/* A signal that came meanwhile must interrupt the call, and not come just before it. */
void cpu_before_release(struct tracer *tracer, struct tracee *thread) {
    if (!thread->is_rewound || thread->signal || !has_signal_waiting(tracer, thread))
        return;
    uint64_t mask = thread_mask(thread);
    thread_set_mask(thread, UINT64_MAX);
    thread_run_to_call(tracer, thread);
    thread_set_mask(thread, mask);
}

uint64_t cpu_place(const struct tracee *thread) {
    return thread->registers.pc;
}

uint64_t cpu_thread_pointer(const struct tracee *thread) {
    uint64_t pointer = 0;
    size_t size = sizeof pointer;
    thread_get(thread, NT_ARM_TLS, &pointer, &size);
    return pointer;
}

void cpu_dwarf_registers(const struct tracee *thread, uint64_t registers[REGISTER_COUNT]) {
    memcpy(registers, &thread->registers, REGISTER_COUNT * sizeof *registers);
}

void cpu_divert(struct user_regs_struct *registers, uint64_t pc, uint64_t sp, uint64_t back,
                const struct system_call *call) {
    registers->pc = pc;
    registers->sp = sp;
    registers->pstate &= ~(uint64_t)BRANCH_TYPE_BITS;
    registers->regs[NUMBER] = call->number;
    registers->regs[LINK] = back ? back : registers->regs[LINK];
    memcpy(registers->regs, call->arguments, sizeof call->arguments);
}

/* How ptrace begins the scalable registers. A signal frame's record is as long. */
struct scalable_header {
    uint32_t size, most;
    uint16_t length, longest, flags, unused;
};

enum { HOLDS_SVE = 1, VECTORS_SIZE = sizeof(struct user_fpsimd_struct) };

static struct scalable_header header_of(const struct tracee *thread, int set) {
    struct scalable_header header = {0};
    size_t size = sizeof header;
    thread_get(thread, set, &header, &size);
    return header;
}

static bool has_shadow_stack(const struct tracee *thread) {
    uint64_t state[3] = {0};
    size_t size = sizeof state;
    return thread_get(thread, REGSET_GCS, state, &size) && state[0] & 1;
}

/* The usual registers, and then the scalable ones if they are live. */
bool cpu_save_vectors(const struct tracee *thread, struct buffer *vectors) {
    enum { ROOM = sizeof((mcontext_t *)0)->__reserved - 2 * sizeof(struct fpsimd_context) };
    struct scalable_header header = header_of(thread, REGSET_SVE);
    size_t size = VECTORS_SIZE, more = header.flags & HOLDS_SVE ? header.size : 0;
    buffer_clear(vectors);
    char *bytes = buffer_reserve(vectors, size + more);
    vectors->size = size + more;
    return more <= ROOM && !(header_of(thread, REGSET_STREAMING_SVE).flags & HOLDS_SVE) &&
           header_of(thread, REGSET_ZA).size <= sizeof header && !has_shadow_stack(thread) &&
           (!more || thread_get(thread, REGSET_SVE, bytes + size, &more)) &&
           thread_get(thread, NT_PRFPREG, bytes, &size);
}

void cpu_restore_vectors(const struct tracee *thread, const struct buffer *vectors) {
    if (vectors->size > VECTORS_SIZE)
        thread_set(thread, REGSET_SVE, vectors->bytes + VECTORS_SIZE, vectors->size - VECTORS_SIZE);
    else
        thread_set(thread, NT_PRFPREG, vectors->bytes, VECTORS_SIZE);
}

static void add_vectors(unsigned char *records, const struct buffer *vectors) {
    struct user_fpsimd_struct usual;
    memcpy(&usual, vectors->bytes, sizeof usual);
    struct fpsimd_context record = {{FPSIMD_MAGIC, sizeof record}, usual.fpsr, usual.fpcr, {0}};
    memcpy(record.vregs, usual.vregs, sizeof record.vregs);
    memcpy(records, &record, sizeof record);
    if (vectors->size == VECTORS_SIZE)
        return;
    struct scalable_header header;
    memcpy(&header, vectors->bytes + VECTORS_SIZE, sizeof header);
    struct sve_context scalable = {.head = {SVE_MAGIC, header.size}, .vl = header.length};
    memcpy(records + sizeof record, vectors->bytes + VECTORS_SIZE, header.size);
    memcpy(records + sizeof record, &scalable, sizeof scalable);
}

/* The alternate signal stack in it is invalid, so the kernel keeps the thread's own. */
uint64_t cpu_signal_frame(const struct tracer *tracer, const struct tracee *thread, uint64_t mask,
                          const struct buffer *vectors, uint64_t back, uint64_t top,
                          struct buffer *frame) {
    (void)tracer, (void)back;
    ucontext_t context = {.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE};
    memcpy(&context.uc_sigmask, &mask, sizeof mask);
    memcpy((char *)&context.uc_mcontext + offsetof(mcontext_t, regs), &thread->registers,
           sizeof thread->registers);
    if (thread->state == CALL_RESTARTS)
        context.uc_mcontext.regs[NUMBER] = wait_first_number(&thread->call);
    add_vectors(context.uc_mcontext.__reserved, vectors);
    buffer_add(frame, &(siginfo_t){0}, sizeof(siginfo_t));
    buffer_add(frame, &context, sizeof context);
    return (top - frame->size) & -16ULL;
}

bool cpu_is_signal_context(const ucontext_t *context, uint64_t address) {
    const struct _aarch64_ctx first = {FPSIMD_MAGIC, sizeof(struct fpsimd_context)};
    (void)address;
    return !memcmp(context->uc_mcontext.__reserved, &first, sizeof first) && !context->uc_link;
}

__asm__(".pushsection .rodata\n"
        ".globl stub_start, stub_end, stub_run_steps, stub_signal_return\n"
        ".globl stub_system_call, stub_call_and_return, stub_swap, stub_continue\n"
        ".macro load_call at\n"
        "    ldr x8, [sp, #\\at]; ldp x0, x1, [sp, #\\at+8]\n"
        "    ldp x2, x3, [sp, #\\at+24]; ldp x4, x5, [sp, #\\at+40]\n"
        ".endm\n"
        ".macro move_more at\n"
        "    load_call \\at\n"
        "    svc #0; tbnz x0, #63, 4f\n"
        "    ldr x1, [sp, #120]; add x1, x1, x0; str x1, [sp, #120]\n"
        ".endm\n"
        ".balign 4\n"
        "stub_start:\n"

        "stub_run_steps:\n"
        "    mov x19, x0; mov x20, x30; mov x21, sp; mov sp, x1; mov x29, xzr; msr fpcr, xzr\n"
        "1:  ldp x0, x1, [x19, #56]; ldr w0, [x0]; cmp w0, w1; b.ne 2f\n"
        "    ldp x0, x1, [x19, #8]; ldp x2, x3, [x19, #24]; ldp x4, x5, [x19, #40]\n"
        "    ldr x0, [x0]; ldr x1, [x1]; ldr x2, [x2]; ldr x3, [x3]; ldr x4, [x4]; ldr x5, [x5]\n"
        "    ldr x16, [x19]; blr x16; str x0, [x19, #72]\n"
        "2:  ldr x0, [x19, #128]!; cbnz x0, 1b\n"
        "    mov sp, x21; ret x20\n"

        "stub_signal_return:\n"
        "    mov x8, #139; svc #0\n"

        "stub_system_call:\n"
        "    mov x8, x0; mov x0, x1; mov x1, x2; mov x2, x3; mov x3, x4; mov x4, x5\n"
        "stub_call_and_return:\n"
        "    svc #0; ret\n"

        "stub_swap:\n"
        "    dmb ish; ldr w3, [x0]; ldr w4, [x1, x2]; str w3, [x1, x2]; str w4, [x0]; ret\n"

        /* It keeps the flags. libc has nothing in x16 and x17 across a system call. */
        "stub_continue:\n"
        "    move_more 0\n"
        "    ldr x1, [sp, #112]; eor x1, x1, x0; cbnz x1, 4f\n"
        "    ldr x1, [sp, #56]; cbz x1, 4f\n"
        "    move_more 56\n"
        "4:  load_call 128\n"
        "    ldp x17, x0, [sp, #184]; ldr x16, [sp, #120]; mov sp, x0; mov x0, x16; ret x17\n"

        "stub_end:\n"
        ".popsection");

#endif
