#define FUNCTION(name, code)                                                                       \
    __asm__(".pushsection .text; .globl " #name "; .type " #name ", %function\n" #name             \
            ": .cfi_startproc\n" code "\n.cfi_endproc; .size " #name ", . - " #name                \
            "\n.popsection")

__attribute__((used)) static long number = 1234;

FUNCTION(case_near, "adr x1, number; ldr x1, [x1]; add x0, x0, x1; ret");
FUNCTION(case_page, "adrp x1, number; ldr x1, [x1, :lo12:number]; eor x0, x0, x1; ret");
FUNCTION(case_zero, "cbz x0, 1f; ret; 1: mov x0, 77; ret");
FUNCTION(case_odd, "tbnz x0, 0, 1f; ret; 1: neg x0, x0; ret");
FUNCTION(case_jump, "b 1f; udf 0; 1: add x0, x0, 3; ret");
FUNCTION(case_loop, "1: lsr x0, x0, 1; cmp x0, 5; b.hi 1b; ret");
// pacibsp, then autibsp, which fails unless the address is signed once, with that key.
FUNCTION(case_key_b, "hint 27; add x0, x0, 9; hint 31; ret");

// Hand-written code may pass values in the registers that compilers leave to the linker.
FUNCTION(case_scratch, "mov x9, x30; mov x16, x0; mov x17, 6; bl own_rules; ret x9");
__asm__(".pushsection .text; .type own_rules, %function\n"
        "own_rules: mul x0, x16, x17; ret; .size own_rules, . - own_rules\n"
        ".popsection");
