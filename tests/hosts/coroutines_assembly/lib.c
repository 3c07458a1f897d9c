// Saves the registers that a callee must keep, and changes stacks.
void switch_stack(void **save, void *load);
__asm__(".pushsection .text\n"
        "switch_stack:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        ".popsection\n");

static void *scheduler, **running;
static long yielded;

__attribute__((noinline)) void case_yield(long value) {
    yielded = value;
    switch_stack(running, scheduler);
}

__attribute__((noinline)) void case_generate(void) {
    for (long value = 1;; value = value * 7 % 1009)
        case_yield(value);
}

__attribute__((noinline)) long case_resume(void **coroutine) {
    running = coroutine;
    switch_stack(&scheduler, *coroutine);
    return yielded;
}
