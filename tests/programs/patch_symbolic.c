/* With LIBRARY, a library that takes its function's address for itself. Without, one that both
 * calls that function and takes its address, through one slot. */
#include <stdio.h>

int kept(int number);
void *address_of_kept(void);

#ifdef LIBRARY

int kept(int number) {
    return number + 1;
}

void *address_of_kept(void) {
    return kept;
}

#else

#ifdef WITH_DATA
#define LIKE_A_CALL "call *kept@GOTPCREL(%rip)"
__asm__(".text; .cfi_startproc; ret; inside: " LIKE_A_CALL "; .cfi_endproc; between: " LIKE_A_CALL);
extern const unsigned char inside[] __attribute__((visibility("hidden")));
extern const unsigned char between[] __attribute__((visibility("hidden")));
#endif

void own_init(void) {
}

/* Its first instruction is the jump through the slot. */
// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): only gcc builds this
__attribute__((noipa)) static int pass_on(int number) {
    return kept(number);
}

void use_slot(void) {
    int sum = 0;
    for (int i = 0; i < 10; i++)
        sum += i % 2 ? kept(i) : pass_on(i);
    printf("%d %d\n", sum, address_of_kept() == (void *)kept);
#ifdef WITH_DATA
    for (int i = 0; i < 6; i++)
        printf("%02x %02x\n", inside[i], between[i]);
#endif
}

#endif
