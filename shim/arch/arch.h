/* What each folder here implements. Its cpu.h adds the constants and the inline functions. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Comes before everything else here, call_resolver aside. */
void cpu_prepare(void);

/* Runs `function` on the stack below `top`, in the default floating-point environment. Vector and
 * floating-point state is kept in the VECTOR_STATE_SIZE bytes above `top`, zeroed at first. */
void call_on_stack(void (*function)(void *), void *argument, void *top);

/* Makes a diverted call from C, with new first arguments and at most four more from `call`. */
struct saved_registers;
uintptr_t call_target(const struct saved_registers *call, uintptr_t first, uintptr_t second);

/* Runs an IFUNC resolver as the loader would. */
uintptr_t call_resolver(uintptr_t resolver);

/* The stack pointer that longjmp will restore. jump_buffer.c does this for every CPU. */
void jump_buffer_prepare(void);
uintptr_t jump_buffer_stack_pointer(const uintptr_t *buffer);

/* Whether the counter runs at one rate, and agrees between CPUs. */
bool cpu_counter_is_trusted(void);

/* Writes a return stub like `model`, for the call site that is kept at `site`. */
void cpu_copy_stub(char *stub, const char *model, const uintptr_t *site);

/* Whether unwinders can pass a return stub on this system. */
bool cpu_allows_stubs(void);

/* PROT_EXEC, and whatever else the loader gave the code of a module with these properties: its
 * PT_GNU_PROPERTY segment, or none. */
int cpu_code_protection(const uint32_t *properties, size_t size);

/* Calls `found` for each address that the code may compute for itself. It may find too many. */
void cpu_find_taken_addresses(const uint8_t *code, size_t size,
                              void (*found)(uintptr_t address, void *context), void *context);

/* Calls `found` for each call or jump through a slot that lies a 32-bit displacement away. */
void cpu_find_slot_calls(const uint8_t *code, size_t size,
                         void (*found)(const uint8_t *displacement, uintptr_t slot, void *context),
                         void *context);
