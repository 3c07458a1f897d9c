#include "tools/phprof/parameters/convention.h"

#include <sys/param.h>

enum { WORD = 8, LARGEST_IN_REGISTERS = 16, FLOAT_REGISTERS = 8 };
enum { X86_INTEGERS = 6, ARM_INTEGERS = 8, MOST_HOMOGENEOUS = 4 };

/* The registers that an argument asks for. */
struct demand {
    unsigned integers, floats;
    bool is_in_memory;
};

static uint64_t words_in(const struct shape *shape) {
    return (shape->size + WORD - 1) / WORD;
}

/* A word goes in an integer register if any of its scalars is an integer. */
static struct demand x86_demand(const struct shape *shape) {
    bool is_integer[2] = {0}, is_float[2] = {0};
    if (shape->size > LARGEST_IN_REGISTERS || shape->is_packed)
        return (struct demand){.is_in_memory = true};
    for (const struct leaf *leaf = shape->leaves;
         leaf < shape->leaves + MIN(shape->leaf_count, MOST_LEAVES); leaf++) {
        if (leaf->kind == LEAF_LONG_DOUBLE)
            return (struct demand){.is_in_memory = true};
        (leaf->kind == LEAF_INTEGER ? is_integer : is_float)[leaf->offset >= WORD] = true;
        is_integer[1] |= leaf->kind == LEAF_INTEGER && leaf->size > WORD;
    }
    return (struct demand){is_integer[0] + is_integer[1],
                           (is_float[0] && !is_integer[0]) + (is_float[1] && !is_integer[1]),
                           false};
}

/* How many floating-point numbers or vectors of one kind make it up, or 0. */
static unsigned homogeneous_members(const struct shape *shape) {
    const struct leaf *first = shape->leaves;
    uint64_t covered = 0;
    for (const struct leaf *leaf = first; leaf < first + MIN(shape->leaf_count, MOST_LEAVES);
         leaf++) {
        if (leaf->kind == LEAF_INTEGER || leaf->kind != first->kind || leaf->size != first->size ||
            leaf->offset > covered)
            return 0;
        covered = MAX(covered, leaf->offset + leaf->size);
    }
    bool fits = covered && covered == shape->size && covered <= MOST_HOMOGENEOUS * first->size;
    return fits && first->size <= LARGEST_IN_REGISTERS ? (unsigned)(covered / first->size) : 0;
}

static int take_stack(struct passing *passing, const struct shape *shape) {
    uint64_t alignment = MAX(shape->alignment / WORD, 1);
    passing->stack_words =
        roundup(passing->stack_words, passing->is_arm ? MIN(alignment, 2) : alignment);
    uint64_t word = FIRST_STACK_WORD + passing->stack_words;
    passing->stack_words += words_in(shape);
    return word < MOST_WORDS ? (int)word : NO_WORD;
}

static int take_registers(struct passing *passing, struct demand demand) {
    int word = demand.integers ? (int)passing->integers : NO_WORD;
    passing->integers += demand.integers;
    passing->floats += demand.floats;
    return word;
}

static int x86_next(struct passing *passing, const struct shape *argument) {
    struct demand demand = x86_demand(argument);
    bool fits = !demand.is_in_memory && passing->integers + demand.integers <= X86_INTEGERS &&
                passing->floats + demand.floats <= FLOAT_REGISTERS;
    return fits ? take_registers(passing, demand) : take_stack(passing, argument);
}

/* An argument that does not fit closes its registers to later ones. */
static int arm_next(struct passing *passing, const struct shape *argument) {
    unsigned floats = homogeneous_members(argument), words = (unsigned)words_in(argument);
    if (floats && passing->floats + floats <= FLOAT_REGISTERS)
        return take_registers(passing, (struct demand){.floats = floats});
    if (!floats && argument->alignment >= LARGEST_IN_REGISTERS)
        passing->integers = roundup(passing->integers, 2);
    if (!floats && passing->integers + words <= ARM_INTEGERS)
        return take_registers(passing, (struct demand){.integers = words});
    *(floats ? &passing->floats : &passing->integers) = ARM_INTEGERS;
    return take_stack(passing, argument);
}

/* On x86-64, where such a vector goes depends on the compiler's flags. */
static bool is_wide_vector(const struct shape *shape) {
    return shape->leaves->kind == LEAF_VECTOR && shape->leaves->size > LARGEST_IN_REGISTERS;
}

int passing_next(struct passing *passing, const struct shape *argument) {
    static const struct shape pointer = {
        .size = WORD, .alignment = WORD, .leaf_count = 1, .leaves = {{0, WORD, LEAF_INTEGER}}};
    passing->is_lost |=
        !argument->is_by_reference && (!argument->is_known || is_wide_vector(argument));
    if (argument->is_by_reference || (passing->is_arm && argument->size > LARGEST_IN_REGISTERS &&
                                      !homogeneous_members(argument)))
        argument = &pointer;
    if (passing->is_lost)
        return NO_WORD;
    return (passing->is_arm ? arm_next : x86_next)(passing, argument);
}

/* On x86-64 the address for a large result is a hidden first argument. On aarch64 it has x8. */
struct passing passing_begin(bool is_arm, const struct shape *result) {
    struct passing passing = {.is_arm = is_arm};
    if (is_arm || !result)
        return passing;
    bool is_x87 = result->leaves->kind == LEAF_LONG_DOUBLE &&
                  (result->leaf_count == 1 || !result->is_aggregate);
    passing.is_lost = !result->is_by_reference && (!result->is_known || is_wide_vector(result));
    passing.integers = result->is_by_reference || (!is_x87 && x86_demand(result).is_in_memory);
    return passing;
}

int passing_register(bool is_arm, uint64_t dwarf_register) {
    static const uint64_t x86_registers[X86_INTEGERS] = {5, 4, 1, 2, 8, 9};
    for (int word = 0; word < (is_arm ? ARM_INTEGERS : X86_INTEGERS); word++)
        if (dwarf_register == (is_arm ? (uint64_t)word : x86_registers[word]))
            return word;
    return NO_WORD;
}
