// A call changes no register but x16, x17 and x30, nor the floating-point modes and flags.
#include <stdio.h>
#include <string.h>

struct registers {
    unsigned long general[16], x18, fpcr, fpsr, padding, vectors[32][2];
};

// Loads the registers, calls case_nothing, and stores them again.
void call_with(struct registers *registers);
__asm__(".macro each operation\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "  \\operation x\\n, [x19, 8 * \\n]\n"
        "  \\operation q\\n, [x19, 160 + 16 * \\n]\n"
        ".endr\n"
        ".irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "  \\operation q\\n, [x19, 160 + 16 * \\n]\n"
        ".endr\n"
        "  \\operation x18, [x19, 128]\n"
        ".endm\n"
        ".pushsection .text\n"
        "call_with: .cfi_startproc\n"
        "  stp x19, x30, [sp, -16]!\n"
        "  .cfi_def_cfa_offset 16; .cfi_offset x19, -16; .cfi_offset x30, -8\n"
        "  mov x19, x0\n"
        "  ldp x0, x1, [x19, 136]; msr fpcr, x0; msr fpsr, x1\n"
        "  each ldr\n"
        "  bl case_nothing\n"
        "  each str\n"
        "  mrs x0, fpcr; mrs x1, fpsr; stp x0, x1, [x19, 136]\n"
        "  ldp x19, x30, [sp], 16\n"
        "  ret; .cfi_endproc\n"
        ".popsection");

int main(void) {
    enum { ROUND_TO_ZERO_AND_FLUSH = 7 << 22, DIVIDED_BY_ZERO = 2 };
    int changed = 0;
    for (int i = 0; i < 1000; i++) {
        struct registers before, after;
        for (size_t byte = 0; byte < sizeof before; byte++)
            ((unsigned char *)&before)[byte] = byte * 7 + byte / 256 + i;
        before.fpcr = ROUND_TO_ZERO_AND_FLUSH;
        before.fpsr = DIVIDED_BY_ZERO;
        after = before;
        call_with(&after);
        changed += memcmp(&before, &after, sizeof before) != 0;
    }
    printf("%d calls changed a register\n", changed);
    return changed != 0;
}
