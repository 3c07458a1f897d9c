/* The remembered forms of instructions, against what Zydis says of each. */
#include "lib/code/machine.h"
#include "tests/unit/suite.h"

#ifdef __x86_64__
#include "lib/arch/x86_64/zydis.h"
#endif

#ifdef HAS_ZYDIS
#include <stdlib.h>

enum { ADDRESS = 0x400000 };

static bool agrees(struct elf_bytes code) {
    ZydisDecodedInstruction theirs;
    struct instruction ours;
    if (!zydis_decode(code, &theirs))
        return !machine_decode(code, ADDRESS, &ours);
    if (!machine_decode(code, ADDRESS, &ours) || ours.size != theirs.length)
        return false;
    uint64_t end = ADDRESS + theirs.length, immediate = theirs.raw.imm[0].value.u;
    bool is_relative = zydis_is_rip_relative(&theirs);
    uint64_t operand = theirs.raw.disp.size < 32 ? 0 : theirs.raw.disp.value + is_relative * end;
    if (theirs.raw.imm[0].is_relative)
        return ours.target == end + immediate && !ours.accesses && !ours.mentions;
    return !ours.target && ours.distance_at == is_relative * theirs.raw.disp.offset &&
           (ours.flow == FLOW_NOTHING) == (theirs.mnemonic == ZYDIS_MNEMONIC_NOP) &&
           (theirs.mnemonic == ZYDIS_MNEMONIC_LEA
                ? ours.mentions == operand && !ours.accesses
                : ours.accesses == operand && ours.mentions == immediate);
}

/* From every byte on, and sometimes cut short. */
static void compare_all(struct elf_bytes code) {
    ck_assert_pstr_eq(machine_prepare(), NULL);
    ck_assert_uint_gt(code.size, 10000);
    for (size_t at = 0; at < code.size; at++)
        if (!agrees((struct elf_bytes){code.bytes + at, code.size - at}) ||
            !agrees((struct elf_bytes){code.bytes + at, at % 12 % (code.size - at)}))
            ck_abort_msg("differs at %zu", at);
}

START_TEST(compiled_code_decodes_as_with_zydis) {
    struct elf_file *elf = elf_file_open("/proc/self/exe");
    compare_all(elf_file_contents(elf, elf_file_section(elf, ".text")));
    elf_file_close(elf);
}

/* These have more forms than can be remembered. */
START_TEST(random_bytes_decode_as_with_zydis) {
    static uint8_t bytes[1 << 19];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = random();
    compare_all((struct elf_bytes){bytes, sizeof bytes});
}
#endif

void add_tests(TCase *tests) {
    (void)tests;
#ifdef HAS_ZYDIS
    tcase_add_test(tests, compiled_code_decodes_as_with_zydis);
    tcase_add_test(tests, random_bytes_decode_as_with_zydis);
#endif
}
