/* void call_on_stack(void (*function)(void *), void *argument, void *top)
 * The page at `top`, zeroed at first, holds the vector and floating-point state meanwhile. */
#include "shim/arch/assembly.inc"

/* x87, SSE, AVX, AVX-512 and APX: all that libc may use. Their standard layout ends at byte 2688. */
#define COMPONENTS 0x800e7

    .text
function call_on_stack
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    mov $COMPONENTS, %eax
    xor %edx, %edx
    cmpb $0, cpu_has_xsave(%rip)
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
    cmpb $0, cpu_has_xsave(%rip)
    jz 3f
    xrstor64 (%rsp)
    jmp 4f
3:  fxrstor64 (%rsp)
4:  leave
    .cfi_def_cfa %rsp, 8
    ret
end call_on_stack

    .section .rodata
    .balign 4
default_mxcsr:
    .long 0x1f80
