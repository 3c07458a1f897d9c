/* Prints constants that hand-written code keeps among its instructions. */
#include <stdio.h>

#ifdef __x86_64__
#define WORK "inc %eax; inc %eax; inc %eax; "
#define JUMP "jmp "
#define CALL "call "
#define FILLER ".balign 16, 0xcc"
#else
#define WORK "add x0, x0, 1; "
#define JUMP "b "
#define CALL "bl "
#define FILLER ".balign 16"
#endif

#define FUNCTION(name, body)                                                                       \
    ".balign 16; .type " name ", %function; " name ": .cfi_startproc; 1: " body "; .cfi_endproc; " \
    ".size " name ", . - " name "\n"
/* Reads as a loop back to the function's first instruction. */
#define LOOP(name) ".fill 40, 4, 0; " name ": " JUMP "1b; .fill 8, 1, 0; "

// clang-format off
__asm__(".text\n"
        FUNCTION("before_table", WORK "ret") "after: " JUMP "1b; .fill 8, 1, 0\n"
        FUNCTION("around_table", WORK JUMP "2f; " LOOP("inside") "2: ret")
        FUNCTION("never_returns", WORK CALL "abort; after_call: " JUMP "1b; .fill 8, 1, 0")
        FUNCTION("tiny", "ret") "like_padding: " FILLER "\n"
        ".globl table_as_function; .type table_as_function, %function\n"
        "table_as_function: .long 0x01010101, 0x02020202, 3, 4; .size table_as_function, 16\n");
// clang-format on

#define HIDDEN __attribute__((visibility("hidden")))
extern const unsigned char after[] HIDDEN, inside[] HIDDEN, after_call[] HIDDEN;
extern const unsigned char like_padding[] HIDDEN, table_as_function[] HIDDEN;

__attribute__((noinline)) void print_bytes(const unsigned char *bytes) {
    for (int i = 0; i < 12; i++)
        printf("%02x", bytes[i]);
    puts("");
}

int main(void) {
    print_bytes(after);
    print_bytes(inside);
    print_bytes(after_call);
    print_bytes(like_padding);
    print_bytes(table_as_function);
}
