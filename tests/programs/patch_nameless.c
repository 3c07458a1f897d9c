/* To be stripped. `rare` stands for a cold part, which keeps its value in its function's red zone.
 */
#include <stdio.h>

#ifdef __x86_64__
__asm__(".text\n"
        ".type split, @function; split: .cfi_startproc\n"
        "mov %rdi, -8(%rsp); test %rdi, %rdi; jnz rare; xor %eax, %eax; ret; .cfi_endproc\n"
        ".balign 16; .type rare, @function; rare: .cfi_startproc\n"
        "mov -8(%rsp), %rax; ret; .cfi_endproc");
long split(long value);
#else
#define split(value) (value)
#endif

static volatile long sum;

__attribute__((noinline)) static void first(long value) {
    sum += value;
}

__attribute__((noinline)) static void second(long value) {
    sum ^= value * sum;
}

int main(void) {
    for (long i = 0; i < 100; i++) {
        first(split(i));
        first(i);
        second(i);
    }
    printf("%ld\n", sum);
}
