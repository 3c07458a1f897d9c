/* What the library needs to know about this CPU and its ABI, besides shim/arch/arch.h. */
#pragma once

#include "shim/arch/arch.h"
#include "stub_layout.h"

enum {
    RELOCATION_CALL = R_AARCH64_JUMP_SLOT,
    RELOCATION_GOT = R_AARCH64_GLOB_DAT,
    RELOCATION_DATA = R_AARCH64_ABS64,
    RELOCATION_COPY = R_AARCH64_COPY,
    RELOCATION_RELATIVE = R_AARCH64_RELATIVE,
};

/* What timed_entry keeps on the stack, ending with the slot of the return address. */
struct saved_registers {
    uintptr_t arguments[8], x8_to_x16[9], x18;
    uintptr_t target, padding, frame_pointer, return_address;
};

static inline void registers_set_result(struct saved_registers *registers, uintptr_t result) {
    registers->arguments[0] = result;
}

/* During detour_return: what the call returned. */
static inline uintptr_t returned_word(uintptr_t slot) {
    return ((const struct saved_registers *)(slot + sizeof slot) - 1)->arguments[0];
}

/* Leaves errno, libc and SVE's registers alone. Returns a negated error number on failure. */
long raw_syscall(long number, long first, long second, long third, long fourth);

/* A return address without its signature. The instruction, xpaclri, does nothing on older CPUs. */
static inline uintptr_t unsigned_address(uintptr_t address) {
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint 7" : "+r"(x30));
    return x30;
}

static inline __attribute__((always_inline)) uintptr_t cpu_stack_pointer(void) {
    uintptr_t stack_pointer;
    __asm__ volatile("mov %0, sp" : "=r"(stack_pointer));
    return stack_pointer;
}

static inline uintptr_t cpu_thread_pointer(void) {
    return (uintptr_t)__builtin_thread_pointer();
}

/* There is no -fsplit-stack here. */
static inline uintptr_t cpu_stack_segment_limit(void) {
    return 0;
}

/* Returns whether the count is still at least zero. No thunk counts here, so no signal matters. */
static inline bool cpu_count_down(int16_t *count) {
    return --*count >= 0;
}

#define VDSO_CLOCK_GETTIME "__kernel_clock_gettime"
enum {
    DWARF_FRAME_POINTER = 29,
    DWARF_STACK_POINTER = 31,
    DWARF_RETURN_SLOT = 0, /* calls have none */
    KEEPS_FRAME_RECORDS = true,
    JUMP_BUFFER_SP = 13,
    LIBGCC_CONTEXT_REGISTERS = 98,
    SYSCALL_FORK = -1,                      /* there is only clone */
    VECTOR_STATE_SIZE = 32 * 256 + 17 * 32, /* SVE at its widest */
};
