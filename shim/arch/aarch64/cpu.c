#include "cpu.h"
#include "lib/arch/aarch64/encoding.h"
#include "lib/code/machine.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/ifunc.h>
#include <sys/mman.h>

bool cpu_has_sve; /* for the assembly */

void cpu_prepare(void) {
    cpu_has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
    jump_buffer_prepare();
}

/* The room is small enough for each distance to fit its field, as in the model. */
void cpu_copy_stub(char *stub, const char *model, const uintptr_t *site) {
    enum { ADRP = 3, LDR, BRANCH, TO_SITE, TO_SECOND_FRAME, WORDS };
    const uint32_t page_bits = 3U << 29 | 0x7ffffU << 5, offset_bits = 0xfffU << 10,
                   branch_bits = (1U << 26) - 1;
    uintptr_t at = (uintptr_t)stub, kept_at = (uintptr_t)site;
    uint32_t words[WORDS], moved = (uint32_t)(at - (uintptr_t)model),
                           pages = (uint32_t)((kept_at >> 12) - (at >> 12));
    memcpy(words, model, sizeof words);
    words[ADRP] = (words[ADRP] & ~page_bits) | (pages & 3) << 29 | pages >> 2 << 5;
    words[LDR] = (words[LDR] & ~offset_bits) | (uint32_t)(kept_at & 0xfff) / 8 << 10;
    words[BRANCH] = WORD_B | ((words[BRANCH] - moved / INSTRUCTION_SIZE) & branch_bits);
    words[TO_SITE] = (uint32_t)(kept_at - at);
    words[TO_SECOND_FRAME] -= moved;
    memcpy(stub, words, sizeof words);
}

uintptr_t call_resolver(uintptr_t resolver) {
    struct __ifunc_arg_t features = {._size = offsetof(struct __ifunc_arg_t, _hwcap2) + 8,
                                     ._hwcap = getauxval(AT_HWCAP),
                                     ._hwcap2 = getauxval(AT_HWCAP2)};
    uintptr_t (*resolve)(uint64_t, const struct __ifunc_arg_t *) = (void *)resolver;
    return resolve(features._hwcap | _IFUNC_ARG_HWCAP, &features);
}

/* The architecture demands it, and the kernel traps and mends the reads where a CPU falls short. */
bool cpu_counter_is_trusted(void) {
    return true;
}

/* The stubs' unwind rules take a signature to lie above bit 47. */
bool cpu_allows_stubs(void) {
    const uintptr_t highest = (1ULL << 48) - 1;
    return unsigned_address(highest) == highest;
}

/* The segment is one note, named "GNU". Each property is a type, a size, and data padded to 8. */
static bool asks_for_landing_pads(const uint32_t *words, size_t size) {
    enum { HEADER_WORDS = 4 };
    for (size_t at = HEADER_WORDS; at + 3 <= size / sizeof *words;
         at += 2 + (words[at + 1] + 7UL) / 8 * 2)
        if (words[at] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
            return words[at + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
    return false;
}

int cpu_code_protection(const uint32_t *properties, size_t size) {
    bool guarded = getauxval(AT_HWCAP2) & HWCAP2_BTI && asks_for_landing_pads(properties, size);
    return PROT_EXEC | (guarded ? PROT_BTI : 0);
}

void cpu_find_taken_addresses(const uint8_t *code, size_t size,
                              void (*found)(uintptr_t address, void *context), void *context) {
    for (size_t at = 0; at + INSTRUCTION_SIZE <= size; at += INSTRUCTION_SIZE) {
        struct instruction next;
        if (is_address_form(read_word(code + at)) &&
            machine_decode((struct elf_bytes){code + at, size - at}, (uintptr_t)code + at, &next))
            found(next.mentions, context);
    }
}

/* No instruction does that here, and linkers give every PLT entry a slot of its own. */
void cpu_find_slot_calls(const uint8_t *code, size_t size,
                         void (*found)(const uint8_t *displacement, uintptr_t slot, void *context),
                         void *context) {
    (void)code, (void)size, (void)found, (void)context;
}
