/* What the rest of the library needs to know about this CPU and its ABI. */
#pragma once

#include "stub_layout.h"

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    RELOCATION_GOT = R_X86_64_GLOB_DAT,
    RELOCATION_DATA = R_X86_64_64,
    RELOCATION_COPY = R_X86_64_COPY,
    RELOCATION_RELATIVE = R_X86_64_RELATIVE,
};

/* What timed_entry keeps on the stack, ending with the slot of the return address. */
struct saved_registers {
    uintptr_t arguments[6], result, r10, r11;
    uintptr_t stub, target, return_address;
};

static inline struct saved_registers *registers_at(uintptr_t *return_slot) {
    return (struct saved_registers *)(return_slot + 1) - 1;
}

static inline void registers_set_result(struct saved_registers *registers, uintptr_t result) {
    registers->result = result;
}

/* Leaves errno and libc alone. Returns a negated error number on failure. */
static inline long raw_syscall(long number, long first, long second, long third, long fourth) {
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

/* The stack pointer that longjmp will restore. glibc keeps it scrambled with the pointer guard. */
static inline uintptr_t jump_buffer_stack_pointer(const uintptr_t *buffer) {
    uintptr_t guard, scrambled = buffer[6];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (scrambled >> 17 | scrambled << 47) ^ guard;
}

static inline uintptr_t call_resolver(uintptr_t resolver) {
    return ((uintptr_t(*)(void))resolver)();
}

#define VDSO_CLOCK_GETTIME "__vdso_clock_gettime"
enum { DWARF_FRAME_POINTER = 6 };

/* Runs `function` on the stack below `top`, keeping vector and floating-point state in the 4 KiB
 * above it. `extended_state` is cpu_has_extended_state's answer. */
void call_on_stack(void (*function)(void *), void *argument, void *top, bool extended_state);
bool cpu_has_extended_state(void);

/* Whether the counter runs at one rate, and agrees between CPUs. */
bool cpu_counter_is_trusted(void);

/* Calls `found` for each address that the code may compute for itself. It may find too many. */
void cpu_find_taken_addresses(const uint8_t *code, size_t size,
                              void (*found)(uintptr_t address, void *context), void *context);
