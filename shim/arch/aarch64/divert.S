/* Sees a function return without keeping its return address in a shadow stack: each call site has a
 * stub of its own, which calls the function and then returns to that site. Every bl or blr still
 * meets one ret, so returns are predicted. */
#include "prelude.inc"
#include "stub_layout.h"

#define X16 16
#define X17 17
#define X30 30
#define SP 31
#define PC 32

/* Offsets in struct saved_registers. */
#define SAVED_X16 128
#define TARGET 144
#define FRAME_RECORD 160
#define RETURN_ADDRESS 168
#define SAVED_SIZE 176

/* With -fipa-ra a caller may keep values in any register but x16 and x17, and lazy binding needs
 * x16. The C code saves the others, and leaves the vector registers alone. */
.macro each_pair operation
    \operation x0, x1, [sp]
    \operation x2, x3, [sp, 16]
    \operation x4, x5, [sp, 32]
    \operation x6, x7, [sp, 48]
    \operation x8, x9, [sp, 64]
    \operation x10, x11, [sp, 80]
    \operation x12, x13, [sp, 96]
    \operation x14, x15, [sp, 112]
    \operation x16, x18, [sp, SAVED_X16]
    \operation x29, x30, [sp, FRAME_RECORD]
.endm

.macro save_registers
    sub sp, sp, SAVED_SIZE
    .cfi_def_cfa_offset SAVED_SIZE
    each_pair stp
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    add x29, sp, FRAME_RECORD
.endm

.macro restore_registers
    each_pair ldp
    .cfi_restore x29
    .cfi_restore x30
    add sp, sp, SAVED_SIZE
    .cfi_def_cfa_offset 0
.endm

    .text
/* x17 holds the detour, and then the target. A function's landing pad accepts a jump by it. */
function timed_entry
    bti c
    save_registers
    mov x0, x17
    add x1, sp, RETURN_ADDRESS
    ldr x17, [x0]
    str x17, [sp, TARGET]
    bl detour_enter
    ldr x17, [sp, TARGET]
    cmp x0, 0
    b.eq 1f
    str x0, [sp, RETURN_ADDRESS]
1:  restore_registers
    b.eq 2f
    br x30
2:  br x17
end timed_entry

/* The start of the stub that is being unwound; 34 bytes long. libgcc has no program counter to
 * offer, only x30, which the callee may have signed. LLVM's unwinder has one, but leaves x30 stale.
 * So x30 is used if it leads to a stub's first two instructions. */
#define ADDRESS_MASK 256 - STUB_SIZE, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0
#define STUB_OPENING 0x9f, 0x24, 0x03, 0xd5, 0x20, 0x02, 0x3f, 0xd6
#define THIS_STUB DW_OP_breg(X30), 0, DW_OP_const8u, ADDRESS_MASK, DW_OP_and, \
    DW_OP_dup, DW_OP_deref, DW_OP_const8u, STUB_OPENING, DW_OP_eq, DW_OP_bra, 7, 0, \
    DW_OP_drop, DW_OP_bregx, PC, 0, DW_OP_const1s, 256 - STUB_SIZE, DW_OP_and

/* Where the distance that is kept `at` bytes into that stub leads. 46 bytes long. */
#define FOLLOW(at) THIS_STUB, DW_OP_dup, DW_OP_plus_uconst, at, DEREF_INT32, DW_OP_plus

/* A stub unwinds as two frames with different stack pointers, so that one can hide from the
 * unwinder where it is to stop, and the other tell it again: see personality.c. Their return
 * addresses are read from memory, since libunwind 1.6 drops every rule that gives a value. */
.macro stub_rules
    .cfi_personality 0x1b, stub_unwind
    .cfi_escape DW_CFA_val_expression, SP, 2, DW_OP_plus_uconst, 8
    .cfi_escape DW_CFA_expression, X16, 46, FOLLOW(24)
    .cfi_escape DW_CFA_expression, X17, 48, FOLLOW(24), DW_OP_plus_uconst, 8
    .cfi_escape DW_CFA_expression, X30, 46, FOLLOW(28)
.endm

    room_for_stubs stub_rules

/* Stub i serves the call site stub_sites[i], which stays while its code is loaded. */
function return_stubs, STUB_SIZE
    stub_rules
    .set i, 0
    .rept STUB_COUNT
0:  bti j
    blr x17
    bti j                           /* longjmp returns by a jump */
    adrp x17, stub_sites + 16 * i
    ldr x17, [x17, :lo12:stub_sites + 16 * i]
    b timed_exit
    .long stub_sites + 16 * i - 0b
    .long in_timed_call - 0b
    .set i, i + 1
    .endr
end return_stubs

/* Never run: the second frame of a stub. Its CFA is the caller's sp, and it returns to x16.
 * gdb returns to x30 regardless, and libunwind stores a landing pad wherever x30 is kept. So x30 is
 * the site's second copy. A site has only one landing pad, so threads do not disagree about it. */
function timed_call
    .cfi_personality 0x1b, detour_unwind
    .cfi_return_column x16
    .cfi_register x30, x17
    .cfi_escape DW_CFA_def_cfa_expression, 5, DW_OP_breg(SP), 0, DW_OP_const1s, 0xf0, DW_OP_and
    udf 0
    udf 0
end timed_call

    .pushsection .data.rel.ro, "aw"
    .balign 8
in_timed_call:
    .quad timed_call + 4
    .popsection

function timed_exit
    mov x30, x17
    save_registers
    add x0, sp, RETURN_ADDRESS
    bl detour_return
    restore_registers
    ret
end timed_exit

/* The target may be a slot's way to the lazy binder, which finds the slot in x16. */
function call_target
    mov x9, x0
    mov x0, x1
    mov x1, x2
    ldp x2, x3, [x9, 16]
    ldp x4, x5, [x9, 32]
    ldr x16, [x9, SAVED_X16]
    ldr x17, [x9, TARGET]
    br x17
end call_target

function just_return
    bti c
    ret
end just_return

/* Thunk i is the address of thunk_detours[i]'s function, as the program sees it. */
function thunks
    .set i, 0
    .rept THUNK_COUNT
    bti c
    adrp x17, thunk_detours + 8 * i
    ldr x17, [x17, :lo12:thunk_detours + 8 * i]
    b timed_entry
    .set i, i + 1
    .endr
end thunks

/* There are none: the recorder counts. */
function counting_thunks
    udf 0
end counting_thunks

/* Never run here: the model of later thunks. Its long jump needs x16, as lazy binding does. */
function movable_thunk, MOVABLE_THUNK_SIZE
0:  bti c
    str x16, [sp, -16]!
    ldr x17, 0b + MOVABLE_THUNK_REACH
    ldr x16, 0b + MOVABLE_THUNK_REACH + 8
    br x16
    .balign MOVABLE_THUNK_SIZE
end movable_thunk

function movable_thunk_entry
    .cfi_def_cfa_offset 16
    bti c
    ldr x16, [sp], 16
    .cfi_def_cfa_offset 0
    b timed_entry
end movable_thunk_entry
