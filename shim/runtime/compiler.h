/* Hints to the compiler. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Keeps stores in program order, which is all that a signal handler or a kill can tell apart. */
#define IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)
