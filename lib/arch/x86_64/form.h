/* What phprof needs to know of an instruction, but for the values of its operands. */
#pragma once

#include "lib/code/machine.h"

struct form {
    uint8_t size, flow;
    uint8_t operands;                          /* where the displacement and the immediate start */
    uint8_t displacement_size, immediate_size; /* in bytes */
    uint8_t call_modrm_at;                     /* of an indirect call */
    uint8_t long_branch;                       /* the opcode of a branch's long form, or 0 */
    bool movable, is_rip_relative, is_lea, is_branch, is_signed;
    bool follows_from_start; /* no byte after `operands` can change it */
};

/* Needs machine_prepare. */
bool form_read(struct elf_bytes code, struct form *form);
