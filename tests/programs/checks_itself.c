/* Adds up its own code between the two symbols by which BoringSSL's FIPS module does. */
#include <stdio.h>

__asm__(".section .text.checked, \"ax\"\nBORINGSSL_bcm_text_start:\n.text");
extern const unsigned char BORINGSSL_bcm_text_start[];

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): only gcc builds this
__attribute__((noipa, section(".text.checked"))) static unsigned add_up(const unsigned char *code) {
    unsigned sum = 0;
    for (int i = 0; i < 32; i++)
        sum = sum * 31 + code[i];
    return sum;
}

int main(void) {
    printf("%u\n", add_up(BORINGSSL_bcm_text_start));
}
