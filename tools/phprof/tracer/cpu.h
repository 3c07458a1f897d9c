/* What the tracer must know of a CPU. x86_64.c and aarch64.c define it. */
#pragma once

#include "lib/base/buffer.h"
#include "sampled_cpu.h"
#include "tools/phprof/tracer/threads.h"

#include <linux/audit.h>
#include <ucontext.h>

/* The two strings are code that libc or the vDSO has: a system call and a return, and a call of
 * rt_sigreturn. */
#ifdef __x86_64__
#define PC(registers) (registers).rip
#define SP(registers) (registers).rsp
#define RESULT(registers) (registers).rax
#define SAVED_PC(context) (context)->uc_mcontext.gregs[REG_RIP]
#define SAVED_SP(context) (context)->uc_mcontext.gregs[REG_RSP]
#define CALL_AND_RETURN "\x0f\x05\xc3"
#define SIGNAL_RETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64
enum { RED_ZONE = 128, CALL_SIZE = 2, CODE_ALIGNMENT = 1 };
#else
#define PC(registers) (registers).pc
#define SP(registers) (registers).sp
#define RESULT(registers) (registers).regs[0]
#define SAVED_PC(context) (context)->uc_mcontext.pc
#define SAVED_SP(context) (context)->uc_mcontext.sp
#define CALL_AND_RETURN "\x01\x00\x00\xd4\xc0\x03\x5f\xd6"
#define SIGNAL_RETURN "\x68\x11\x80\xd2\x01\x00\x00\xd4"
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_AARCH64
enum { RED_ZONE = 0, CALL_SIZE = 4, CODE_ALIGNMENT = 4 };
#endif

/* Sets `state`, `call` and `result` of a thread that has just stopped. */
void cpu_find_call(struct tracer *tracer, struct tracee *thread);
/* Makes a call that has returned one that restarts, unless a signal has really ended it. */
void cpu_restart_call(struct tracee *thread);
/* Call it before the thread runs anything else: it may learn how the kernel would restart. */
bool cpu_before_borrowing(struct tracer *tracer, struct tracee *thread);
void cpu_before_release(struct tracer *tracer, struct tracee *thread);

uint64_t cpu_place(const struct tracee *thread); /* the next instruction that it will run */
uint64_t cpu_thread_pointer(const struct tracee *thread);
void cpu_dwarf_registers(const struct tracee *thread, uint64_t registers[REGISTER_COUNT]);
unsigned long long *cpu_argument(struct user_regs_struct *registers, size_t index); /* of a call */

/* Sends the registers to other code. They hold `call`, and where there is a link register, `back`.
 */
void cpu_divert(struct user_regs_struct *registers, uint64_t pc, uint64_t sp, uint64_t back,
                const struct system_call *call);

/* False if a signal frame could not hold the thread's state. */
bool cpu_save_vectors(const struct tracee *thread, struct buffer *vectors);
void cpu_restore_vectors(const struct tracee *thread, const struct buffer *vectors);

/* Makes a signal frame that ends below `top`, and returns its address. With that as the stack
 * pointer, a function can return to `back`, which calls rt_sigreturn. The thread then goes on. */
uint64_t cpu_signal_frame(const struct tracer *tracer, const struct tracee *thread, uint64_t mask,
                          const struct buffer *vectors, uint64_t back, uint64_t top,
                          struct buffer *frame);
/* Whether a copy of sizeof(ucontext_t) bytes from `address` looks like a signal frame's context. */
bool cpu_is_signal_context(const ucontext_t *context, uint64_t address);

/* The stub: code that is copied into the process. It can lie at any address. */
extern const char stub_start[], stub_end[];
/* Runs the `struct step`s at the first argument of a system call, on the stack that ends at the
 * second, and returns. */
extern const char stub_run_steps[];
extern const char stub_signal_return[];
/* long (long number, five arguments) */
extern const char stub_system_call[];
extern const char stub_call_and_return[];
/* void (uint32_t *one, char *other, long offset_of_other) */
extern const char stub_swap[];
/* Is not called: it takes a `struct continuation` from the stack. */
extern const char stub_continue[];

/* The stub has the offsets in these two as numbers. */
struct step {
    uint64_t function; /* 0 after the last step */
    uint64_t from[6];  /* where its arguments are */
    uint64_t when;     /* it is skipped unless the 32 bits there are `equals` */
    uint64_t equals;
    uint64_t result;
    uint64_t values[6];
};

struct continuation {
    struct system_call first, second; /* made only if it has a number, and the first moved `all` */
    uint64_t all;
    uint64_t done;          /* the result so far */
    struct system_call cut; /* for its registers */
    uint64_t pc, sp;
};

_Static_assert(offsetof(struct step, when) == 56 && sizeof(struct step) == 128, "");
_Static_assert(offsetof(struct continuation, cut) == 128 && sizeof(struct continuation) == 200, "");
