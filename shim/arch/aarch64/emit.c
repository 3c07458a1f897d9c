#include "shim/arch/emit.h"
#include "lib/arch/aarch64/encoding.h"

#define WORD_BR_X16 0xd61f0200U
#define SIGN_TO_AUTHENTICATE 0x80U /* turns paciasp into autiasp, and pacibsp into autibsp */

enum { X16 = 16, X17 = 17, VALUE_SIZE = 8 };

static const struct distance_field literal_field = {5, 19};

static uint32_t aimed(uint32_t word, struct distance_field field, int64_t distance) {
    uint32_t mask = ((1U << field.bits) - 1) << field.shift;
    return (word & ~mask) | ((uint32_t)(distance / INSTRUCTION_SIZE) << field.shift & mask);
}

static uint32_t branch_by(uint32_t word, int64_t distance) {
    return aimed(word, branch_field(word), distance);
}

static struct edit edit_word(uintptr_t address, uint32_t word) {
    struct edit edit = {address, INSTRUCTION_SIZE, {0}};
    memcpy(edit.bytes, &word, sizeof word);
    return edit;
}

struct edit edit_jump(uintptr_t address, uintptr_t target) {
    return edit_word(address, branch_by(WORD_B, (int64_t)(target - address)));
}

struct edit edit_hop(uintptr_t address, uintptr_t target) {
    return edit_jump(address, target);
}

struct edit edit_branch(const struct instruction *branch, uintptr_t target) {
    return edit_word(branch->address,
                     branch_by(read_word(branch->bytes), (int64_t)(target - branch->address)));
}

static uint8_t *emit_word(uint8_t *out, uint32_t word) {
    return mempcpy(out, &word, sizeof word);
}

uint8_t *emit_jump(uint8_t *out, uintptr_t target) {
    return mempcpy(out, edit_jump((uintptr_t)out, target).bytes, INSTRUCTION_SIZE);
}

/* Loads a register with a value that is stored at `place`. */
static uint8_t *emit_load(uint8_t *out, unsigned number, uint8_t *place, uintptr_t value) {
    memcpy(place, &value, VALUE_SIZE);
    return emit_word(out, aimed(WORD_LDR_LITERAL | number, literal_field, place - out));
}

uint8_t *emit_thunk(uint8_t *out, const struct detour *detour, const struct instruction *first) {
    enum { CODE_SIZE = 4 * INSTRUCTION_SIZE };
    uint8_t *values = out + CODE_SIZE;
    uint32_t word = read_word(first->bytes);
    if (word == WORD_PACIASP || word == WORD_PACIBSP)
        out = emit_word(out, word | SIGN_TO_AUTHENTICATE);
    out = emit_load(out, X17, values, (uintptr_t)detour);
    out = emit_load(out, X16, values + VALUE_SIZE, (uintptr_t)timed_entry);
    emit_word(out, WORD_BR_X16);
    return values + VALUE_SIZE + VALUE_SIZE;
}

uint8_t *emit_counting(uint8_t *out, const struct counting *counting, const uint8_t *thunk,
                       uintptr_t *entry) {
    (void)counting, (void)thunk, (void)entry;
    return out;
}

bool emit_has_pushed(size_t offset) {
    (void)offset;
    return false;
}

size_t emit_marker_in_force(const uint8_t *thunk, size_t offset) {
    uint32_t signing = read_word(thunk) ^ SIGN_TO_AUTHENTICATE;
    return !offset && (signing == WORD_PACIASP || signing == WORD_PACIBSP) ? INSTRUCTION_SIZE : 0;
}

/* adr and adrp become a load, since the copy may be too far from what they point at. */
static uint8_t *emit_address(uint8_t *out, uint32_t word, uintptr_t address) {
    uint8_t *place = out + INSTRUCTION_SIZE + INSTRUCTION_SIZE, *end = place + VALUE_SIZE;
    out = emit_load(out, word & REGISTER_MASK, place, formed_address(word, address));
    emit_jump(out, (uintptr_t)end);
    return end;
}

/* A condition has a short reach: it branches to a jump, which the other way hops over. */
static uint8_t *emit_branch(uint8_t *out, uint32_t word, uintptr_t target) {
    enum { TWO_ON = 2 * INSTRUCTION_SIZE };
    out = emit_word(out, branch_by(word, TWO_ON));
    out = emit_word(out, branch_by(WORD_B, TWO_ON));
    return emit_jump(out, target);
}

uint8_t *emit_moved(uint8_t *out, const struct instruction *instruction) {
    uint32_t word = read_word(instruction->bytes);
    if (instruction->flow == FLOW_BRANCH)
        return emit_branch(out, word, instruction->target);
    if (instruction->target)
        return emit_jump(out, instruction->target);
    return is_address_form(word) ? emit_address(out, word, instruction->address)
                                 : emit_word(out, word);
}
