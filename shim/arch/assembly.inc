/* What the assembly of every CPU uses. The numbers are those of DWARF 5, sections 7.7 and 7.24. */
#include "stub_layout.h"

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1u 0x08
#define DW_OP_const1s 0x09
#define DW_OP_const8u 0x0e
#define DW_OP_dup 0x12
#define DW_OP_drop 0x13
#define DW_OP_and 0x1a
#define DW_OP_minus 0x1c
#define DW_OP_mul 0x1e
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shl 0x24
#define DW_OP_shra 0x26
#define DW_OP_bra 0x28
#define DW_OP_eq 0x29
#define DW_OP_ge 0x2a
#define DW_OP_ne 0x2e
#define DW_OP_skip 0x2f
#define DW_OP_lit(n) (0x30 + n)
#define DW_OP_breg(n) (0x70 + n)
#define DW_OP_bregx 0x92
#define DW_OP_deref_size 0x94

/* Reads a signed 32-bit number. 8 bytes long. */
#define DEREF_INT32 DW_OP_deref_size, 4, DW_OP_const1u, 32, DW_OP_shl, DW_OP_const1u, 32, DW_OP_shra

.macro function name, alignment=16
    .globl \name
    .hidden \name
    .type \name, @function
    .balign \alignment
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

/* Where later return stubs and their sites are written. It takes no space in the file. The macro
 * `rules` says how a stub is unwound. */
.macro room_for_stubs rules
    .pushsection .stub_room, "a", @nobits
function stub_room, STUB_SIZE
    \rules
    .skip ROOM_STUB_COUNT * STUB_SIZE
end stub_room
    .globl room_sites
    .hidden room_sites
room_sites:
    .skip ROOM_STUB_COUNT * STUB_CALLER_COPIES * 8
    .popsection
.endm

    .pushsection .note.GNU-stack, "", @progbits
    .popsection
