/* Zydis takes 50 ns for an instruction, and large programs need millions decoded. But the bytes
 * before an instruction's operands decide its form, and few of them are in use. So each answer is
 * kept in a tree, with a level for each of those bytes. */
#include "lib/arch/x86_64/encoding.h"
#include "lib/arch/x86_64/form.h"

#include <string.h>

enum { NODES_MOST = 2048, FORMS_MOST = 512 };

/* For each value of the next byte: 0 if it is new, a node, or NODES_MOST more than a form. */
static uint16_t nodes[NODES_MOST][256];
static struct form forms[FORMS_MOST];
static unsigned node_count = 1, form_count;

/* Links come last, since another thread may fork at any instruction. */
static void remember(const uint8_t *bytes, const struct form *form) {
    unsigned index = 0, node = 0;
    while (index < form_count && memcmp(&forms[index], form, sizeof *form) != 0)
        index++;
    if (index == FORMS_MOST || node_count + form->operands > NODES_MOST)
        return;
    forms[index] = *form;
    form_count += index == form_count;
    for (const uint8_t *last = bytes + form->operands - 1; bytes < last; bytes++) {
        if (!nodes[node][*bytes])
            __atomic_store_n(&nodes[node][*bytes], node_count++, __ATOMIC_RELEASE);
        node = nodes[node][*bytes];
    }
    __atomic_store_n(&nodes[node][*bytes], NODES_MOST + index, __ATOMIC_RELEASE);
}

static const struct form *known_form(struct elf_bytes code) {
    unsigned node = 0;
    for (size_t at = 0; at < code.size && (node = nodes[node][code.bytes[at]]); at++)
        if (node >= NODES_MOST)
            return &forms[node - NODES_MOST];
    return NULL;
}

static const struct form *learn_form(struct elf_bytes code, struct form *form) {
    if (!form_read(code, form))
        return NULL;
    if (form->follows_from_start)
        remember(code.bytes, form);
    return form;
}

/* Reads eight bytes and drops some, since branches on the size would often be mispredicted. */
static inline uint64_t read_operand(const uint8_t *bytes, unsigned size, bool is_signed) {
    uint64_t number, mask = (1ULL << 4 * size << 4 * size) - 1,
                     sign = (mask - mask / 2) * is_signed;
    memcpy(&number, bytes, sizeof number);
    return ((number & mask) ^ sign) - sign;
}

static inline uint64_t only_if(bool condition, uint64_t value) {
    return value & -(uint64_t)condition;
}

bool machine_decode(struct elf_bytes code, uint64_t address, struct instruction *instruction) {
    struct form fresh;
    const struct form *form = known_form(code);
    form = form ? form : learn_form(code, &fresh);
    if (!form || form->size > code.size)
        return false;
    uint8_t spare[LONGEST_INSTRUCTION + sizeof(uint64_t)] = {0};
    const uint8_t *operands =
        (code.size < sizeof spare ? (const uint8_t *)memcpy(spare, code.bytes, form->size)
                                  : code.bytes) +
        form->operands;
    uint64_t end = address + form->size;
    uint64_t displaced = only_if(form->is_rip_relative, end) +
                         only_if(form->displacement_size >= sizeof(int32_t),
                                 read_operand(operands, form->displacement_size, true));
    uint64_t immediate =
        read_operand(operands + form->displacement_size, form->immediate_size, form->is_signed);
    bool fetches_own_address = form->is_branch & (form->flow == FLOW_CALL) & !immediate;
    *instruction = (struct instruction){
        .address = address,
        .bytes = code.bytes,
        .size = form->size,
        .flow = form->flow,
        .movable = form->movable & !fetches_own_address,
        .distance_at = only_if(form->is_rip_relative, form->operands),
        .target = only_if(form->is_branch, end + immediate),
        .reach = only_if(form->is_branch,
                         form->immediate_size == sizeof(int32_t) ? NEAR_REACH : SHORT_REACH - 2),
        .accesses = only_if(!form->is_lea, displaced),
        .mentions = only_if(form->is_lea, displaced) | only_if(!form->is_branch, immediate),
    };
    return true;
}
