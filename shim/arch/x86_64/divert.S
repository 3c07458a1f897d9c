/* Sees a function return without keeping its return address in a shadow stack: each call site has a
 * stub of its own, which calls the function and then returns to that site. */
#include "shim/arch/assembly.inc"
#include "stub_layout.h"

#define RSP 7
#define R10 10
#define R11 11
#define RIP 16

/* Pushes rip. Before version 14, LLVM's unwinder knows that register only as number -1, and aborts
 * on 16. It alone compares without a sign, which tells it from the others. 19 bytes long. */
#define PUSH_RIP DW_OP_const1s, 0xff, DW_OP_lit(0), DW_OP_ge, DW_OP_bra, 5, 0, \
    DW_OP_breg(RIP), 0, DW_OP_skip, 7, 0, DW_OP_bregx, 0xff, 0xff, 0xff, 0xff, 0x0f, 0

/* The address that a 32-bit displacement of the current stub leads to, plus `extra`. The
 * displacement starts `at` bytes into the stub and ends its instruction. 36 bytes long. */
#define FOLLOW(at, extra) PUSH_RIP, DW_OP_const1s, 0xf0, DW_OP_and, DW_OP_dup, \
    DW_OP_plus_uconst, at, DEREF_INT32, DW_OP_plus, DW_OP_plus_uconst, at + 4 + extra

/* With -fipa-ra a caller may keep values in any register. The C code saves the others, and leaves
 * the vector registers alone. The order is that of struct saved_registers, backwards. */
.macro save_registers
    .irp register, r11, r10, rax, r9, r8, rcx, rdx, rsi, rdi
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
.endm

.macro restore_registers
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

    .text
/* On the stack: the detour, then the return address. The detour's word comes to hold the
 * target, and the word below it the stub. Both are read from the red zone, which signals spare. */
function timed_entry
    .cfi_def_cfa_offset 16
    endbr64
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    save_registers
    mov 80(%rsp), %rdi
    lea 88(%rsp), %rsi
    mov (%rdi), %rax
    mov %rax, 80(%rsp)
    call detour_enter
    mov %rax, 72(%rsp)
    test %rax, %rax
    restore_registers
    jz 1f
    .cfi_remember_state
    add $24, %rsp                   /* drops the return address too: the stub's call refills it */
    .cfi_def_cfa_offset 0
    notrack jmp *-24(%rsp)
1:  .cfi_restore_state
    add $16, %rsp
    .cfi_def_cfa_offset 8
    notrack jmp *-8(%rsp)
end timed_entry

/* A stub unwinds as two frames with different stack pointers, so that one can hide from the
 * unwinder where it is to stop, and the other tell it again: see personality.c. libunwind 1.6
 * ignores the rule for rsp, and LLVM's unwinder lacks DW_CFA_val_offset. */
.macro stub_rules
    .cfi_personality 0x1b, stub_unwind
    /* The CFA is rsp, or 8 more once the push has run. */
    .cfi_escape DW_CFA_def_cfa_expression, 28, DW_OP_breg(RSP), 0, PUSH_RIP, \
        DW_OP_lit(15), DW_OP_and, DW_OP_lit(10), DW_OP_ge, DW_OP_lit(3), DW_OP_shl, DW_OP_plus
    .cfi_escape DW_CFA_val_expression, RSP, 2, DW_OP_plus_uconst, 8
    .cfi_escape DW_CFA_val_expression, R10, 2, DW_OP_lit(8), DW_OP_minus /* the return slot */
    .cfi_escape DW_CFA_val_expression, R11, 36, FOLLOW(6, 0)             /* &stub_sites[i] */
    .cfi_escape DW_CFA_val_expression, RIP, 36, FOLLOW(11, -1)
.endm

    room_for_stubs stub_rules

/* Stub i serves the call site stub_sites[i], which stays while its code is loaded. */
function return_stubs
    stub_rules
    .set i, 0
    .rept STUB_COUNT
    call *-16(%rsp)
    push stub_sites + 8 * i(%rip)
    .byte 0xe9                      /* jmp timed_exit, always in five bytes */
    .long timed_exit - . - 4
    int3
    .set i, i + 1
    .endr
end return_stubs

/* Never run: the second frame of a stub. Its CFA is the caller's stack pointer, as the callee's is.
 * It finds the return address in the return slot if detour_unwind has put it there, and otherwise
 * in the table. */
function timed_call
    .cfi_personality 0x1b, detour_unwind
    .cfi_def_cfa %r10, 8
    .cfi_escape DW_CFA_expression, RIP, 16, DW_OP_breg(R10), 0, DW_OP_deref, DW_OP_breg(R11), 0, \
        DW_OP_deref, DW_OP_ne, DW_OP_breg(R11), 0, DW_OP_breg(R10), 0, DW_OP_minus, DW_OP_mul, \
        DW_OP_breg(R10), 0, DW_OP_plus
    .fill 16, 1, 0xcc
end timed_call

function timed_exit
    save_registers
    lea 72(%rsp), %rdi
    call detour_return
    restore_registers
    ret
end timed_exit

function just_return
    ret
end just_return

/* Thunk i is the address of thunk_detours[i]'s function, as the program sees it. */
function thunks
    /* The CFA is rsp + 8, or 8 more once the push has run. */
    .cfi_escape DW_CFA_def_cfa_expression, 28, DW_OP_breg(RSP), 8, PUSH_RIP, \
        DW_OP_lit(15), DW_OP_and, DW_OP_lit(10), DW_OP_ge, DW_OP_lit(3), DW_OP_shl, DW_OP_plus
    .set i, 0
    .rept THUNK_COUNT
    endbr64
    push thunk_detours + 8 * i(%rip)
    .byte 0xe9
    .long timed_entry - . - 4
    int3
    .set i, i + 1
    .endr
end thunks

/* Counting thunk i lets a call pass if its function has a count left, or in a pause. Other calls go
 * on to thunk i. Each has its own jump to the target, which is then well predicted. A call through
 * a slot keeps nothing in r11. */
function counting_thunks, 32
    .set i, 0
    .rept COUNTING_THUNK_COUNT
    endbr64
    mov %rax, -8(%rsp)
    mov self@gottpoff(%rip), %r11
    mov %fs:THREAD_TICKET(%r11), %rax
    mov (%rax), %rax
    sub %fs:THREAD_COUNTING(%r11), %rax
    jnz 2f
    mov %fs:THREAD_COUNTERS(%r11), %rax
    mov thunk_detours + 8 * i(%rip), %r11
    add DETOUR_COUNTER(%r11), %rax
    decw (%rax)
    js 3f
1:  mov -8(%rsp), %rax
    notrack jmp *(%r11)
2:  mov thunk_detours + 8 * i(%rip), %r11
    inc %rax
    jz 1b
3:  mov -8(%rsp), %rax
    jmp thunks + THUNK_SIZE * i
    .org counting_thunks + COUNTING_THUNK_SIZE * (i + 1), 0xcc
    .set i, i + 1
    .endr
end counting_thunks

.macro mark name
    .globl \name
    .hidden \name
\name:
.endm

/* Never run here: what emit_counting copies. It takes the steps of a counting thunk, and each
 * mark follows a value that is filled in. */
#define SOME_OFFSET 0x7fffff00
function counting_model
2:  inc %rax
    jz 1f
3:  pop %rax
    jmp 2b
    mark after_thunk_distance
    mark counting_model_entry
    push %rax
    mov %fs:SOME_OFFSET, %rax
    mark after_ticket
    mov (%rax), %rax
    sub %fs:SOME_OFFSET, %rax
    mark after_counting
    jnz 2b
    mov %fs:SOME_OFFSET, %rax
    mark after_counters
    decw SOME_OFFSET(%rax)
    mark after_counter
    js 3b
1:  pop %rax
    mark counting_model_end
end counting_model

/* Never run here: the model of later thunks. */
function movable_thunk
0:  endbr64
    push 0b + MOVABLE_THUNK_REACH(%rip)
    jmp *0b + MOVABLE_THUNK_REACH + 8(%rip)
end movable_thunk

    .globl movable_thunk_entry
    .hidden movable_thunk_entry
    .set movable_thunk_entry, timed_entry
