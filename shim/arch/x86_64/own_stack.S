/* void call_on_stack(void (*function)(void *), void *argument, void *top, bool has_xsave)
 * The page at `top`, zeroed at first, holds the vector and floating-point state meanwhile. */

/* x87, SSE, AVX, AVX-512 and APX: all that libc may use. Their standard layout ends at byte 2688. */
#define COMPONENTS 0x800e7

    .text
    .globl call_on_stack
    .hidden call_on_stack
    .type call_on_stack, @function
call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rcx
    mov %rdx, %rsp
    mov $COMPONENTS, %eax
    xor %edx, %edx
    test %cl, %cl
    jz 1f
    xsave64 (%rsp)
    jmp 2f
1:  fxsave64 (%rsp)
2:  fninit                          /* the program may have unmasked exceptions */
    ldmxcsr default_mxcsr(%rip)
    xchg %rdi, %rsi
    call *%rsi
    mov $COMPONENTS, %eax
    xor %edx, %edx
    cmpb $0, -8(%rbp)
    jz 3f
    xrstor64 (%rsp)
    jmp 4f
3:  fxrstor64 (%rsp)
4:  leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size call_on_stack, . - call_on_stack

    .section .rodata
    .balign 4
default_mxcsr:
    .long 0x1f80

    .section .note.GNU-stack, "", @progbits
