/* What the library needs to know about this CPU and its ABI, besides shim/arch/arch.h. */
#pragma once

#include "shim/arch/arch.h"
#include "stub_layout.h"

#include <sys/syscall.h>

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

static inline void registers_set_result(struct saved_registers *registers, uintptr_t result) {
    registers->result = result;
}

/* During detour_return: what the call returned. timed_exit has pushed r11, r10 and rax. */
static inline uintptr_t returned_word(uintptr_t slot) {
    return ((const uintptr_t *)slot)[-3];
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

/* One step, which no signal comes into. Returns whether the count is still at least zero. */
static inline bool cpu_count_down(int16_t *count) {
    bool is_negative;
    __asm__("decw %0" : "+m"(*count), "=@ccs"(is_negative));
    return !is_negative;
}

/* Return addresses are not signed here. */
static inline uintptr_t unsigned_address(uintptr_t address) {
    return address;
}

static inline __attribute__((always_inline)) uintptr_t cpu_stack_pointer(void) {
    uintptr_t stack_pointer;
    __asm__ volatile("mov %%rsp, %0" : "=r"(stack_pointer));
    return stack_pointer;
}

static inline uintptr_t cpu_thread_pointer(void) {
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* glibc keeps this word of the thread's header for -fsplit-stack. It is 0 in other programs. */
static inline uintptr_t cpu_stack_segment_limit(void) {
    uintptr_t limit;
    __asm__ volatile("mov %%fs:0x70, %0" : "=r"(limit));
    return limit;
}

#define VDSO_CLOCK_GETTIME "__vdso_clock_gettime"
enum {
    DWARF_FRAME_POINTER = 6,
    DWARF_STACK_POINTER = 7,
    DWARF_RETURN_SLOT = 10, /* in which a stub gives unwinders the address of its return slot */
    KEEPS_FRAME_RECORDS = false,
    JUMP_BUFFER_SP = 6,
    LIBGCC_CONTEXT_REGISTERS = 18,
    SYSCALL_FORK = SYS_fork,
    VECTOR_STATE_SIZE = 4096,
};
