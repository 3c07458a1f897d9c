#include "tools/phprof/sampler/unwind_rule.h"

#include <dwarf.h>
#include <stdlib.h>

enum { FRAME = REGISTER_COUNT, MOST_OPERANDS = 16, JUMP_SIZE = 3 };

static bool set_base(struct location *location, uint64_t number) {
    location->base = (uint8_t)number;
    return number < REGISTER_COUNT;
}

static bool read_frame(Dwarf_Frame *row, struct location *frame) {
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(row, &operations, &count) || !count)
        return false;
    if (count == 1 && operations->atom == DW_OP_bregx) {
        frame->offset = (int32_t)operations->number2;
        return set_base(frame, operations->number);
    }
    *frame = (struct location){operations, (uint16_t)count, .is_value = true};
    return true;
}

enum keeping { UNCHANGED, UNDEFINED, ELSEWHERE };

/* libdw spells the simple rules into `simple`: a register, or the frame's address, perhaps with an
 * offset, and perhaps marked as a value. */
static enum keeping read_register(Dwarf_Frame *row, int number, struct location *location) {
    Dwarf_Op simple[3], *operations;
    size_t count;
    if (dwarf_frame_register(row, number, simple, &operations, &count) || !count)
        return operations ? UNDEFINED : UNCHANGED;
    *location = (struct location){.base = FRAME, .target = (uint8_t)number};
    location->is_value = operations[count - 1].atom == DW_OP_stack_value;
    count -= location->is_value;
    if (operations != simple) {
        location->operations = operations;
        location->operation_count = (uint16_t)count;
    } else if (simple->atom == DW_OP_regx) {
        location->is_value = true;
        return set_base(location, simple->number) ? ELSEWHERE : UNDEFINED;
    } else if (count > 1) {
        location->offset = (int32_t)simple[1].number;
    }
    return ELSEWHERE;
}

static struct unwind_rule *rule_of(Dwarf_Frame *row) {
    struct unwind_rule rule = {.frame.is_value = true};
    struct location registers[REGISTER_COUNT];
    int returns = dwarf_frame_info(row, NULL, NULL, &rule.is_signal_frame);
    if (returns < 0 || returns >= REGISTER_COUNT || !read_frame(row, &rule.frame))
        return NULL;
    rule.return_register = (uint8_t)returns;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        enum keeping keeping = read_register(row, number, &registers[rule.count]);
        rule.is_outermost |= number == returns && keeping == UNDEFINED;
        if (keeping == ELSEWHERE && number == returns)
            rule.computes_return = registers[rule.count].operations;
        rule.count += keeping == ELSEWHERE && number != REGISTER_SP;
    }
    struct unwind_rule *whole = mem_resize(NULL, sizeof rule + rule.count * sizeof *registers);
    *whole = rule;
    memcpy(whole->registers, registers, rule.count * sizeof *registers);
    return whole;
}

struct unwind_rule *unwind_rule_at(Dwarf_CFI *table, uint64_t address) {
    Dwarf_Frame *row;
    if (!table || dwarf_cfi_addrframe(table, address, &row))
        return NULL;
    struct unwind_rule *rule = rule_of(row);
    free(row);
    return rule;
}

bool unwinding_read(const struct unwinding *unwinding, uint64_t address, uint64_t *word) {
    const struct sample *sample = unwinding->sample;
    uint64_t offset = address - sample->registers[REGISTER_SP];
    if (offset >= sample->stack_size || sample->stack_size - offset < sizeof *word)
        return false;
    memcpy(word, sample->stack + offset, sizeof *word);
    return true;
}

/* The operations that compilers, linkers and hand-written assembly use in unwind tables. */
static bool operand_of(const struct unwinding *unwinding, const Dwarf_Op *operation, uint64_t frame,
                       uint64_t *operand) {
    unsigned code = operation->atom;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        *operand = code - DW_OP_lit0;
    else if (code >= DW_OP_const1u && code <= DW_OP_consts)
        *operand = operation->number;
    else if (code >= DW_OP_breg0 && code <= DW_OP_breg31 && code - DW_OP_breg0 < REGISTER_COUNT)
        *operand = unwinding->registers[code - DW_OP_breg0] + operation->number;
    else if (code == DW_OP_call_frame_cfa)
        *operand = frame;
    else
        return false;
    return true;
}

static bool calculate(unsigned code, uint64_t *left, uint64_t right) {
    switch (code) {
    case DW_OP_plus:
        return *left += right, true;
    case DW_OP_minus:
        return *left -= right, true;
    case DW_OP_mul:
        return *left *= right, true;
    case DW_OP_and:
        return *left &= right, true;
    case DW_OP_shl:
        return *left <<= right % 64, true;
    case DW_OP_ge:
        return *left = (int64_t)*left >= (int64_t)right, true;
    default:
        return code == DW_OP_drop;
    }
}

static bool evaluate(const struct unwinding *unwinding, const struct location *location,
                     uint64_t frame, uint64_t *result) {
    uint64_t operands[MOST_OPERANDS + 1] = {0}, *top = operands;
    uint64_t goes_on_at = 0; /* a jump back fails */
    for (size_t i = 0; i < location->operation_count; i++) {
        const Dwarf_Op *operation = &location->operations[i];
        bool done = true, is_branch = operation->atom == DW_OP_bra && top > operands;
        if (operation->offset < goes_on_at)
            continue;
        if (is_branch || operation->atom == DW_OP_skip) {
            done = (int16_t)operation->number >= 0;
            if (!is_branch || *top--)
                goes_on_at = operation->offset + JUMP_SIZE + (uint16_t)operation->number;
        } else if (top < operands + MOST_OPERANDS &&
                   operand_of(unwinding, operation, frame, top + 1))
            top++;
        else if (operation->atom == DW_OP_plus_uconst)
            *top += operation->number;
        else if (operation->atom == DW_OP_deref)
            done = unwinding_read(unwinding, *top, top);
        else if ((done = top > operands && calculate(operation->atom, top - 1, *top)))
            top--;
        if (!done)
            return false;
    }
    *result = *top;
    return true;
}

static bool fetch(const struct unwinding *unwinding, const struct location *location,
                  uint64_t frame, uint64_t *value) {
    uint64_t found =
        (location->base == FRAME ? frame : unwinding->registers[location->base]) + location->offset;
    if (location->operations && !evaluate(unwinding, location, frame, &found))
        return false;
    if (!location->is_value)
        return unwinding_read(unwinding, found, value);
    *value = found;
    return true;
}

bool unwinding_frame(const struct unwinding *unwinding, const struct unwind_rule *rule,
                     uint64_t *frame) {
    return fetch(unwinding, &rule->frame, 0, frame);
}

/* In an epilogue a register's place can be below the copy, but then it has its value back. */
bool unwinding_step(struct unwinding *unwinding, const struct unwind_rule *rule) {
    struct unwinding caller = *unwinding;
    uint64_t frame;
    if (!unwinding_frame(unwinding, rule, &frame))
        return false;
    for (const struct location *one = rule->registers; one < rule->registers + rule->count; one++)
        if (!fetch(unwinding, one, frame, &caller.registers[one->target]) &&
            one->target == rule->return_register)
            return false;
    caller.registers[REGISTER_SP] = frame;
    caller.registers[REGISTER_PC] = caller.registers[rule->return_register];
    *unwinding = caller;
    return true;
}
