/* Keeps vector state from libc and from the kernel. A function with a variant calling convention,
 * or any function under -fipa-ra, may be entered with all of it live. */
#include "prelude.inc"

    .arch_extension sve

.macro unless_sve label
    adrp x9, cpu_has_sve
    ldrb w9, [x9, :lo12:cpu_has_sve]
    cbz w9, \label
.endm

#define LOW_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH_NUMBERS 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro each_neon_vector operation
    .irp n, LOW_NUMBERS, HIGH_NUMBERS
    \operation q\n, [sp, 16 * \n]
    .endr
.endm

.macro each_sve_vector operation
    .irp n, LOW_NUMBERS, HIGH_NUMBERS
    \operation z\n, [sp, \n, mul vl]
    .endr
.endm

/* From sp up: the vectors, then the predicates and the first-fault register, each an eighth of a
 * vector. */
#define SVE_VECTORS 35

.macro each_predicate operation
    .irp n, LOW_NUMBERS
    \operation p\n, [x9, \n, mul vl]
    .endr
.endm

.macro find_predicates
    addvl x9, sp, 16
    addvl x9, x9, 16
.endm

    .text
function save_sve
    each_sve_vector str
    find_predicates
    each_predicate str
    rdffr p0.b
    str p0, [x9, 16, mul vl]
    ret
end save_sve

function restore_sve
    each_sve_vector ldr
    find_predicates
    ldr p0, [x9, 16, mul vl]
    wrffr p0.b
    each_predicate ldr
    ret
end restore_sve

.macro enter size
    stp x29, x30, [sp, -\size]!
    .cfi_def_cfa_offset \size
    .cfi_offset x29, -\size
    .cfi_offset x30, 8 - \size
    mov x29, sp
    .cfi_def_cfa_register x29
.endm

.macro leave size
    mov sp, x29
    ldp x29, x30, [sp], \size
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
.endm

/* void call_on_stack(void (*function)(void *), void *argument, void *top) */
function call_on_stack
    enter 32
    mrs x9, fpcr
    mrs x10, fpsr
    stp x9, x10, [x29, 16]
    msr fpcr, xzr
    mov sp, x2
    unless_sve 1f
    bl save_sve
    b 2f
1:  each_neon_vector str
2:  mov x9, x0
    mov x0, x1
    blr x9
    unless_sve 3f
    bl restore_sve
    b 4f
3:  each_neon_vector ldr
4:  ldp x9, x10, [x29, 16]
    msr fpcr, x9
    msr fpsr, x10
    leave 32
end call_on_stack

/* long raw_syscall(long number, long first, long second, long third, long fourth)
 * The kernel keeps only the low 128 bits of each vector, and no predicate. */
function raw_syscall
    mov x8, x0
    mov x0, x1
    mov x1, x2
    mov x2, x3
    mov x3, x4
    unless_sve 1f
    b syscall_keeping_sve
1:  svc 0
    ret
end raw_syscall

function syscall_keeping_sve
    enter 16
    addvl sp, sp, -32
    addvl sp, sp, 32 - SVE_VECTORS
    bl save_sve
    svc 0
    bl restore_sve
    leave 16
end syscall_keeping_sve
