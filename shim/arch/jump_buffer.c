/* glibc scrambles the stack pointer in a jmp_buf: it adds a secret by exclusive or, and may rotate
 * the result. Where the secret is kept, and the angle, differ between CPUs and versions. So both
 * are learnt from two samples. */
#include "cpu.h"

#include <setjmp.h>

static uintptr_t secret;
static unsigned angle;

static uintptr_t rotated_right(uintptr_t word, unsigned bits) {
    return word >> bits | word << (-bits & 63);
}

struct sample {
    uintptr_t plain, scrambled;
};

__attribute__((noinline)) static struct sample take_sample(void) {
    jmp_buf buffer;
    (void)_setjmp(buffer);
    return (struct sample){cpu_stack_pointer(), (uintptr_t)buffer->__jmpbuf[JUMP_BUFFER_SP]};
}

__attribute__((noinline)) static struct sample take_deeper_sample(void) {
    struct sample sample = take_sample();
    __asm__ volatile("" ::: "memory"); /* so that it is no tail call */
    return sample;
}

void jump_buffer_prepare(void) {
    struct sample one = take_sample(), other = take_deeper_sample();
    while (angle < 63 &&
           rotated_right(one.scrambled ^ other.scrambled, angle) != (one.plain ^ other.plain))
        angle++;
    secret = rotated_right(one.scrambled, angle) ^ one.plain;
}

uintptr_t jump_buffer_stack_pointer(const uintptr_t *buffer) {
    return rotated_right(buffer[JUMP_BUFFER_SP], angle) ^ secret;
}
