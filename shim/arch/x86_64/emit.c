#include "shim/arch/emit.h"
#include "cpu.h"
#include "lib/arch/x86_64/form.h"

#include <string.h>

enum {
    JUMP_NEAR = 0xe9,
    JUMP_SHORT = 0xeb,
    TWO_BYTE_OPCODE = 0x0f,
    BREAKPOINT = 0xcc,
    GROUP_5 = 0xff
};
enum operation { GROUP_5_JUMP = 4, GROUP_5_PUSH = 6 }; /* in the ModRM byte's middle field */
enum {
    MODRM_OPERATION = 7 << 3,
    MODRM_RIP = 5,
    RIP_OPERATION_SIZE = 6,
    LONG_BRANCH_SIZE = 6,
    THUNK_BYTES = 32
};

/* Sets the distance that ends a branch. */
static struct edit aimed(struct edit edit, size_t distance_size, uintptr_t target) {
    int64_t distance = target - (edit.address + edit.size);
    memcpy(edit.bytes + edit.size - distance_size, &distance, distance_size);
    return edit;
}

struct edit edit_jump(uintptr_t address, uintptr_t target) {
    return aimed((struct edit){address, machine.jump_size, {JUMP_NEAR}}, 4, target);
}

struct edit edit_hop(uintptr_t address, uintptr_t target) {
    return aimed((struct edit){address, machine.hop_size, {JUMP_SHORT}}, 1, target);
}

struct edit edit_branch(const struct instruction *branch, uintptr_t target) {
    struct edit edit = {branch->address, branch->size, {0}};
    memcpy(edit.bytes, branch->bytes, branch->size);
    return aimed(edit, branch->reach < machine.jump_reach ? 1 : 4, target);
}

static uint8_t *emit_edit(uint8_t *out, struct edit edit) {
    return mempcpy(out, edit.bytes, edit.size);
}

uint8_t *emit_jump(uint8_t *out, uintptr_t target) {
    return emit_edit(out, edit_jump((uintptr_t)out, target));
}

/* Pushes, or jumps to, a value that is stored at `place`. No register changes. */
static uint8_t *emit_with_value(uint8_t *out, enum operation operation, uint8_t *place,
                                uintptr_t value) {
    struct edit edit = {(uintptr_t)out, RIP_OPERATION_SIZE, {GROUP_5, operation << 3 | MODRM_RIP}};
    memcpy(place, &value, sizeof value);
    return emit_edit(out, aimed(edit, 4, (uintptr_t)place));
}

uint8_t *emit_thunk(uint8_t *out, const struct detour *detour, const struct instruction *first) {
    (void)first;
    uint8_t *values = out + THUNK_BYTES / 2;
    out = emit_with_value(out, GROUP_5_PUSH, values, (uintptr_t)detour);
    out = emit_with_value(out, GROUP_5_JUMP, values + 8, (uintptr_t)timed_entry);
    memset(out, BREAKPOINT, values - out);
    return values + THUNK_BYTES / 2;
}

#pragma GCC visibility push(hidden)
extern const uint8_t counting_model[], counting_model_entry[], counting_model_end[];
extern const uint8_t after_thunk_distance[], after_ticket[], after_counters[], after_counting[],
    after_counter[];
#pragma GCC visibility pop

/* Each label of the model follows the value that it marks. */
static void fill_in(uint8_t *out, const uint8_t *label, size_t size, uint64_t value) {
    memcpy(out + (label - counting_model) - size, &value, size);
}

uint8_t *emit_counting(uint8_t *out, const struct counting *counting, const uint8_t *thunk,
                       uintptr_t *entry) {
    size_t cold = counting_model_entry - counting_model;
    uint8_t *end = mempcpy(out, counting_model, counting_model_end - counting_model);
    uintptr_t state = (uintptr_t)counting->thread - cpu_thread_pointer();
    fill_in(out, after_thunk_distance, 1, thunk - (out + (after_thunk_distance - counting_model)));
    fill_in(out, after_ticket, 4, state + THREAD_TICKET);
    fill_in(out, after_counters, 4, state + THREAD_COUNTERS);
    fill_in(out, after_counting, 4, state + THREAD_COUNTING);
    fill_in(out, after_counter, 4, counting->counter);
    *entry = (uintptr_t)out + cold;
    return end;
}

size_t emit_marker_in_force(const uint8_t *thunk, size_t offset) {
    (void)thunk, (void)offset;
    return 0;
}

bool emit_has_pushed(size_t offset) {
    if (offset < THUNK_BYTES)
        return offset;
    const uint8_t *place = counting_model + (offset - THUNK_BYTES);
    return place != counting_model_entry && place + machine.hop_size != counting_model_entry;
}

static uint8_t *emit_copy(uint8_t *out, const struct instruction *instruction) {
    uint8_t *end = mempcpy(out, instruction->bytes, instruction->size);
    if (!instruction->distance_at)
        return end;
    int32_t old;
    memcpy(&old, out + instruction->distance_at, sizeof old);
    int64_t distance = old + (instruction->address - (uintptr_t)out);
    memcpy(out + instruction->distance_at, &distance, sizeof old);
    return distance == (int32_t)distance ? end : NULL;
}

/* A push and a jump: the callee sees its caller's own return address, and unwinders can use it. */
static uint8_t *emit_call(uint8_t *out, const struct instruction *call, const struct form *form) {
    uint8_t *jump = out + RIP_OPERATION_SIZE;
    uint8_t *end = call->target ? emit_jump(jump, call->target) : emit_copy(jump, call);
    if (!end)
        return NULL;
    if (!call->target) {
        uint8_t *modrm = jump + form->call_modrm_at;
        *modrm = (*modrm & ~MODRM_OPERATION) | GROUP_5_JUMP << 3;
    }
    emit_with_value(out, GROUP_5_PUSH, end, call->address + call->size);
    return end + sizeof(uintptr_t);
}

static uint8_t *emit_branch(uint8_t *out, const struct instruction *branch,
                            const struct form *form) {
    if (branch->flow == FLOW_JUMP)
        return emit_jump(out, branch->target);
    struct edit edit = {(uintptr_t)out, LONG_BRANCH_SIZE, {TWO_BYTE_OPCODE, form->long_branch}};
    if (form->long_branch)
        return emit_edit(out, aimed(edit, 4, branch->target));

    /* jrcxz and loop have no long form: they branch to a jump, which the other way hops over. */
    struct instruction copy = *branch;
    copy.address = (uintptr_t)out;
    uintptr_t jump = copy.address + copy.size + machine.hop_size;
    out = emit_edit(out, edit_branch(&copy, jump));
    out = emit_edit(out, edit_hop((uintptr_t)out, jump + machine.jump_size));
    return emit_jump(out, branch->target);
}

uint8_t *emit_moved(uint8_t *out, const struct instruction *instruction) {
    if (instruction->flow != FLOW_CALL && !instruction->target)
        return emit_copy(out, instruction);
    struct form form;
    if (!form_read((struct elf_bytes){instruction->bytes, instruction->size}, &form))
        return NULL;
    return (instruction->flow == FLOW_CALL ? emit_call : emit_branch)(out, instruction, &form);
}
