/* A list of calls for a borrowed thread. It runs to its end without the tracer, so a script that
 * takes a lock or a descriptor always gives it back. */
#pragma once

#include "tools/phprof/tracer/internal.h"

struct operand {
    enum { NUMBER, ADDRESS_OF_DATA, FROM_DATA, RESULT_OF_STEP } kind;
    uint64_t value;
};

struct script {
    struct tracer *tracer;
    ARRAY(struct planned_step) steps;
    struct buffer data;
    struct operand condition; /* steps are skipped unless it is 0 */
    const char *missing;      /* a function that libc lacks */
    /* What the start has saved. */
    struct operand errno_address, saved, deadline, lock, done;
};

static inline struct operand number(uint64_t value) {
    return (struct operand){NUMBER, value};
}

/* The steps that follow have what tracer_call promises. */
struct script script_begin(struct tracer *tracer);
/* Returns the copy's address. With NULL the data are zeros. */
struct operand script_data(struct script *script, const void *bytes, size_t size);
struct operand script_text(struct script *script, const char *text);

/* These return the function's result. */
#define SCRIPT_CALL(script, function, ...)                                                         \
    script_call(script, function, (struct operand[6]){__VA_ARGS__})
#define SCRIPT_LIBC(script, name, ...) SCRIPT_CALL(script, script_libc(script, name), __VA_ARGS__)
#define SCRIPT_SYSTEM(script, call, ...)                                                           \
    SCRIPT_CALL(script, stub_address((script)->tracer, stub_system_call), number(call), __VA_ARGS__)

struct operand script_call(struct script *script, uint64_t function,
                           const struct operand *operands);
uint64_t script_libc(struct script *script, const char *name);

/* Runs and frees the script, and replaces each of the `results` by its number. */
bool script_run(struct script *script, enum demand demand, struct operand *results, size_t count);
