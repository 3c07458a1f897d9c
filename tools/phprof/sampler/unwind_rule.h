/* How to get from the registers at one instruction to those of its caller. libdw reads that from a
 * file's .eh_frame, once for each address. */
#pragma once

#include "tools/phprof/sampler/events.h"

#include <elfutils/libdw.h>

/* Where a frame or a register is: at an expression's result, or else at a base plus `offset`. */
struct location {
    const Dwarf_Op *operations; /* they belong to libdw */
    uint16_t operation_count;
    uint8_t base;   /* a register, or REGISTER_COUNT for the frame's address */
    uint8_t target; /* the register that is described */
    bool is_value;  /* and not the address of one */
    int32_t offset;
};

struct unwind_rule {
    bool is_outermost, is_signal_frame, computes_return;
    uint8_t return_register, count;
    struct location frame, registers[];
};

/* NULL if the table does not cover the address. The caller frees the rule. */
struct unwind_rule *unwind_rule_at(Dwarf_CFI *table, uint64_t address);

/* The state of a walk up a sample's stack. */
struct unwinding {
    const struct sample *sample;
    uint64_t registers[REGISTER_COUNT];
};

/* These fail where the copy of the stack ends. */
bool unwinding_read(const struct unwinding *unwinding, uint64_t address, uint64_t *word);
bool unwinding_frame(const struct unwinding *unwinding, const struct unwind_rule *rule,
                     uint64_t *frame);
bool unwinding_step(struct unwinding *unwinding, const struct unwind_rule *rule);
