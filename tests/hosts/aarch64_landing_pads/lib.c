// Without the start files, which may lack landing pads, the linker has this code guarded.
__attribute__((noinline)) long case_leaf(long n) {
    return n * 5 + 1;
}

__attribute__((noinline)) long case_tail(long n) {
    return case_leaf(n ^ 3);
}

long case_signed(long n) {
    return case_tail(n) % 11;
}

__asm__(".pushsection .text\n"
        ".globl without_pad; .type without_pad, %function\n"
        "without_pad: ret\n"
        ".popsection");
