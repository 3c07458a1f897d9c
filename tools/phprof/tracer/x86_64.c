#include "tools/phprof/tracer/internal.h"
#include "tools/phprof/tracer/waits.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* Results by which the kernel tells itself to restart a call. */
enum { RESTART_FIRST = -516, RESTART_UNLESS_HANDLED = -514, RESTART_LAST = -512 };
enum {
    USER_CODE_SEGMENT = 0x33,
    TRAP_FLAG = 1 << 8,
    DIRECTION_FLAG = 1 << 10,
    ALIGN_FLAG = 1 << 18
};

unsigned long long *cpu_argument(struct user_regs_struct *registers, size_t index) {
    unsigned long long *all[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                 &registers->r10, &registers->r8,  &registers->r9};
    return all[index];
}

void cpu_find_call(struct tracer *tracer, struct tracee *thread) {
    struct user_regs_struct *registers = &thread->registers;
    char code[CALL_SIZE];
    thread->state = CALL_NONE;
    thread->call.number = (long)registers->orig_rax;
    thread->result = (long)registers->rax;
    for (size_t i = 0; i < COUNT_OF(thread->call.arguments); i++)
        thread->call.arguments[i] = *cpu_argument(registers, i);
    if (thread->call.number < 0)
        return;
    if (thread->result >= RESTART_FIRST && thread->result <= RESTART_LAST)
        thread->state = CALL_RESTARTS;
    else if (memory_read(tracer, registers->rip - CALL_SIZE, code, CALL_SIZE) &&
             !memcmp(code, CALL_AND_RETURN, CALL_SIZE))
        thread->state = CALL_RETURNED;
}

void cpu_restart_call(struct tracee *thread) {
    thread->registers.rax = (uint64_t)RESTART_UNLESS_HANDLED;
    thread->state = CALL_RESTARTS;
}

/* The registers say how a call restarts, and the kernel looks at them after each stop. */
bool cpu_before_borrowing(struct tracer *tracer, struct tracee *thread) {
    (void)tracer;
    return thread->registers.cs == USER_CODE_SEGMENT;
}

void cpu_before_release(struct tracer *tracer, struct tracee *thread) {
    (void)tracer, (void)thread;
}

uint64_t cpu_place(const struct tracee *thread) {
    return thread->registers.rip - (thread->state == CALL_RESTARTS ? CALL_SIZE : 0);
}

uint64_t cpu_thread_pointer(const struct tracee *thread) {
    return thread->registers.fs_base;
}

void cpu_dwarf_registers(const struct tracee *thread, uint64_t registers[REGISTER_COUNT]) {
    const struct user_regs_struct *r = &thread->registers;
    const uint64_t all[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi,           r->rdi,
                            r->rbp, r->rsp, r->r8,  r->r9,  r->r10,           r->r11,
                            r->r12, r->r13, r->r14, r->r15, cpu_place(thread)};
    memcpy(registers, all, sizeof all);
}

void cpu_divert(struct user_regs_struct *registers, uint64_t pc, uint64_t sp, uint64_t back,
                const struct system_call *call) {
    (void)back;
    registers->rip = pc;
    registers->rsp = sp;
    registers->rax = call->number;
    registers->orig_rax = UINT64_MAX;
    registers->eflags &= ~(uint64_t)(TRAP_FLAG | DIRECTION_FLAG | ALIGN_FLAG);
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
        *cpu_argument(registers, i) = call->arguments[i];
}

/* The layout of XSAVE. ptrace puts the enabled features where a signal frame describes itself. */
enum { LEGACY_SIZE = 512, DESCRIPTION_AT = 464, HEADER_SIZE = 64, TILE_DATA = 18 };

bool cpu_save_vectors(const struct tracee *thread, struct buffer *vectors) {
    size_t size = 64 << 10;
    buffer_clear(vectors);
    char *bytes = buffer_reserve(vectors, size);
    bool got = thread_get(thread, NT_X86_XSTATE, bytes, &size) ||
               thread_get(thread, NT_PRFPREG, bytes, &size);
    vectors->size = size;
    return got;
}

void cpu_restore_vectors(const struct tracee *thread, const struct buffer *vectors) {
    thread_set(thread, vectors->size > LEGACY_SIZE ? NT_X86_XSTATE : NT_PRFPREG, vectors->bytes,
               vectors->size);
}

static uint32_t size_for(uint64_t features) {
    uint32_t size = LEGACY_SIZE + HEADER_SIZE, length, offset, unused;
    for (unsigned feature = 2; features >> feature; feature++)
        if (features >> feature & 1 &&
            __get_cpuid_count(0xd, feature, &length, &offset, &unused, &unused))
            size = MAX(size, offset + length);
    return size;
}

/* A thread has room for tiles only once it has used them. Kernels look for the closing mark either
 * at the size that is given here, or at the thread's own, so both get one. */
static void describe_vectors(char *state, size_t whole_size) {
    const uint32_t mark = FP_XSTATE_MAGIC2;
    uint64_t features, in_use;
    memcpy(&features, state + DESCRIPTION_AT, sizeof features);
    memcpy(&in_use, state + LEGACY_SIZE, sizeof in_use);
    features &= in_use | ~(1ULL << TILE_DATA);
    uint32_t size = MIN(size_for(features), whole_size);
    struct _fpx_sw_bytes description = {.magic1 = FP_XSTATE_MAGIC1,
                                        .extended_size = size + sizeof mark,
                                        .xstate_bv = features,
                                        .xstate_size = size};
    memcpy(state + DESCRIPTION_AT, &description, sizeof description);
    memcpy(state + size, &mark, sizeof mark);
    memcpy(state + whole_size, &mark, sizeof mark);
}

/* libc loads a call's number just before making it. */
static long number_to_restart(const struct tracer *tracer, const struct tracee *thread) {
    uint8_t code[5];
    bool is_poll = thread->call.number == SYS_restart_syscall &&
                   memory_read(tracer, cpu_place(thread) - sizeof code, code, sizeof code) &&
                   !memcmp(code, (uint8_t[]){0xb8, SYS_poll, 0, 0, 0}, sizeof code);
    return is_poll ? SYS_poll : wait_first_number(&thread->call);
}

static mcontext_t context_of(const struct tracer *tracer, const struct tracee *thread) {
    const struct user_regs_struct *r = &thread->registers;
    uint64_t rax =
        thread->state == CALL_RESTARTS ? (uint64_t)number_to_restart(tracer, thread) : r->rax;
    const uint64_t all[] = {r->r8,
                            r->r9,
                            r->r10,
                            r->r11,
                            r->r12,
                            r->r13,
                            r->r14,
                            r->r15,
                            r->rdi,
                            r->rsi,
                            r->rbp,
                            r->rbx,
                            r->rdx,
                            rax,
                            r->rcx,
                            r->rsp,
                            cpu_place(thread),
                            r->eflags,
                            r->cs | r->ss << 48};
    mcontext_t context = {0};
    memcpy(context.gregs, all, sizeof all);
    return context;
}

/* The alternate signal stack in it is invalid, so the kernel keeps the thread's own. */
uint64_t cpu_signal_frame(const struct tracer *tracer, const struct tracee *thread, uint64_t mask,
                          const struct buffer *vectors, uint64_t back, uint64_t top,
                          struct buffer *frame) {
    enum { HAS_XSTATE = 1, HAS_STACK_SEGMENT = 2, CONTEXT_ROOM = 448 };
    const uint32_t no_mark = 0;
    uint64_t state = (top - vectors->size - sizeof no_mark) & -64ULL;
    ucontext_t context = {.uc_flags = HAS_XSTATE | HAS_STACK_SEGMENT,
                          .uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE,
                          .uc_mcontext = context_of(tracer, thread)};
    context.uc_mcontext.fpregs = (fpregset_t)state;
    memcpy(&context.uc_sigmask, &mask, sizeof mask);
    buffer_add(frame, &back, sizeof back);
    buffer_add(frame, &context, CONTEXT_ROOM);
    buffer_add(frame, vectors->bytes, vectors->size);
    buffer_add(frame, &no_mark, sizeof no_mark);
    if (vectors->size > LEGACY_SIZE)
        describe_vectors(frame->bytes + sizeof back + CONTEXT_ROOM, vectors->size);
    return state - CONTEXT_ROOM - sizeof back;
}

bool cpu_is_signal_context(const ucontext_t *context, uint64_t address) {
    uint64_t state = (uint64_t)context->uc_mcontext.fpregs;
    return state - address < sizeof *context && !(state % 64) && !context->uc_link &&
           (uint16_t)context->uc_mcontext.gregs[REG_CSGSFS] == USER_CODE_SEGMENT;
}

__asm__(".pushsection .rodata\n"
        ".globl stub_start, stub_end, stub_run_steps, stub_signal_return\n"
        ".globl stub_system_call, stub_call_and_return, stub_swap, stub_continue\n"
        ".macro load_arguments at\n"
        "    mov \\at+8(%rsp), %rdi; mov \\at+16(%rsp), %rsi; mov \\at+24(%rsp), %rdx\n"
        "    mov \\at+32(%rsp), %r10; mov \\at+40(%rsp), %r8; mov \\at+48(%rsp), %r9\n"
        ".endm\n"
        ".macro move_more at\n"
        "    load_arguments \\at\n"
        "    mov \\at(%rsp), %rax; syscall\n"
        "    test %rax, %rax; jle 4f\n"
        "    add %rax, 120(%rsp)\n"
        ".endm\n"
        "stub_start:\n"

        "stub_run_steps:\n"
        "    mov %rdi, %rbx; mov %rsp, %r12; lea -8(%rsi), %rsp; xor %ebp, %ebp\n"
        "    push $0x1f80; ldmxcsr (%rsp); fninit\n"
        "1:  mov 56(%rbx), %rax; mov (%rax), %eax; cmp 64(%rbx), %eax; jne 2f\n"
        "    mov 8(%rbx), %rdi; mov 16(%rbx), %rsi; mov 24(%rbx), %rdx\n"
        "    mov 32(%rbx), %rcx; mov 40(%rbx), %r8; mov 48(%rbx), %r9\n"
        "    mov (%rdi), %rdi; mov (%rsi), %rsi; mov (%rdx), %rdx\n"
        "    mov (%rcx), %rcx; mov (%r8), %r8; mov (%r9), %r9\n"
        "    xor %eax, %eax; call *(%rbx); mov %rax, 72(%rbx)\n"
        "2:  add $128, %rbx; cmpq $0, (%rbx); jne 1b\n"
        "    mov %r12, %rsp; ret\n"

        "stub_signal_return:\n"
        "    mov $15, %eax; syscall\n"

        "stub_system_call:\n"
        "    mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx\n"
        "    mov %r8, %r10; mov %r9, %r8\n"
        "stub_call_and_return:\n"
        "    syscall; ret\n"

        "stub_swap:\n"
        "    mov (%rdi), %eax; xchg %eax, (%rsi,%rdx); mov %eax, (%rdi); ret\n"

        /* A system call may change rcx and the flags. */
        "stub_continue:\n"
        "    move_more 0\n"
        "    cmp 112(%rsp), %rax; jne 4f\n"
        "    cmpq $0, 56(%rsp); je 4f\n"
        "    move_more 56\n"
        "4:  load_arguments 128\n"
        "    mov 120(%rsp), %rax; mov 184(%rsp), %rcx; mov 192(%rsp), %rsp; jmp *%rcx\n"

        "stub_end:\n"
        ".popsection");

#endif
