#include "tools/phprof/tracer/script.h"

#include "tools/phprof/tracer/borrow.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/syscall.h>

#define LOCK_PATIENCE (2 * MS)
#define TRACER_PATIENCE (100 * MS)

enum { STACK_SIZE = 256 << 10, ALIGNMENT = 16 };

struct planned_step {
    uint64_t function;
    struct operand operands[6], condition;
};

struct operand script_data(struct script *script, const void *bytes, size_t size) {
    size_t start = script->data.size, room = roundup(size, ALIGNMENT);
    char *place = memset(buffer_reserve(&script->data, room), 0, room);
    if (bytes)
        memcpy(place, bytes, size);
    script->data.size += room;
    return (struct operand){ADDRESS_OF_DATA, start};
}

struct operand script_text(struct script *script, const char *text) {
    return script_data(script, text, strlen(text) + 1);
}

struct operand script_call(struct script *script, uint64_t function,
                           const struct operand *operands) {
    struct planned_step step = {function, .condition = script->condition};
    memcpy(step.operands, operands, sizeof step.operands);
    ARRAY_PUSH(script->steps, step);
    return (struct operand){RESULT_OF_STEP, script->steps.count - 1};
}

uint64_t script_libc(struct script *script, const char *name) {
    uint64_t address = modules_libc_symbol(&script->tracer->modules, name);
    script->missing = address ? script->missing : name;
    return address;
}

/* The words of `saved`. */
enum { SAVED_ERRNO, SAVED_DLERROR, SAVED_CANCEL_STATE = SAVED_DLERROR + 2, SAVED_COUNT };

static struct operand saved_word(const struct script *script, size_t index) {
    return (struct operand){ADDRESS_OF_DATA, script->saved.value + index * sizeof(uint32_t)};
}

/* The first time this clears the thread's own words. Before glibc 2.34 it leaves dlerror's. */
static void swap_errors(struct script *script) {
    uint64_t swap = stub_address(script->tracer, stub_swap);
    int64_t dlerror = modules_after_errno(&script->tracer->modules, "__libc_dlerror_result");
    SCRIPT_CALL(script, swap, saved_word(script, SAVED_ERRNO), script->errno_address);
    for (size_t half = 0; dlerror && half < 2; half++)
        SCRIPT_CALL(script, swap, saved_word(script, SAVED_DLERROR + half), script->errno_address,
                    number(dlerror + half * sizeof(uint32_t)));
}

/* Before glibc 2.34, a process without libpthread has one thread, and no such function. */
static bool has_threads(const struct script *script) {
    return modules_libc_symbol(&script->tracer->modules, "pthread_mutex_timedlock");
}

/* The loader's lock may be held by a thread that waits for the borrowed one. */
struct script script_begin(struct tracer *tracer) {
    struct script script = {.tracer = tracer};
    script.saved = script_data(&script, NULL, SAVED_COUNT * sizeof(uint32_t));
    script.deadline = script_data(&script, NULL, sizeof(struct timespec));
    script.errno_address = SCRIPT_LIBC(&script, "__errno_location", number(0));
    swap_errors(&script);
    if (has_threads(&script)) {
        SCRIPT_LIBC(&script, "pthread_setcancelstate", number(PTHREAD_CANCEL_DISABLE),
                    saved_word(&script, SAVED_CANCEL_STATE));
        script.condition = script.lock =
            SCRIPT_LIBC(&script, "pthread_mutex_timedlock", number(tracer->modules.loader_locks),
                        script.deadline);
    }
    return script;
}

static void add_end(struct script *script) {
    struct operand cancel_state = {FROM_DATA, saved_word(script, SAVED_CANCEL_STATE).value};
    bool has_lock = script->lock.kind == RESULT_OF_STEP;
    if (has_lock)
        SCRIPT_LIBC(script, "pthread_mutex_unlock", number(script->tracer->modules.loader_locks));
    script->condition = number(0);
    swap_errors(script);
    if (has_lock)
        SCRIPT_LIBC(script, "pthread_setcancelstate", cancel_state);
    script->done = script_data(script, NULL, sizeof(uint32_t));
    SCRIPT_CALL(script, stub_address(script->tracer, stub_swap),
                script_data(script, &(uint32_t){true}, sizeof(uint32_t)), script->done);
    SCRIPT_SYSTEM(
        script, SYS_ppoll, number(0), number(0),
        script_data(script, &(struct timespec){0, TRACER_PATIENCE}, sizeof(struct timespec)));
}

/* The script's place in the process. The stack comes first, so that it cannot run into the rest. */
struct layout {
    uint64_t start, steps, data, size;
};

static struct layout layout_at(const struct script *script, uint64_t start) {
    uint64_t steps = start + STACK_SIZE;
    uint64_t data = steps + (script->steps.count + 1) * sizeof(struct step);
    return (struct layout){start, steps, data, data + script->data.size - start};
}

/* Where the operand can be read. One that is in no other place goes into `own`. */
static uint64_t place_of(struct operand operand, struct layout layout, uint64_t *own,
                         uint64_t own_address) {
    if (operand.kind == RESULT_OF_STEP)
        return layout.steps + operand.value * sizeof(struct step) + offsetof(struct step, result);
    if (operand.kind == FROM_DATA)
        return layout.data + operand.value;
    *own = operand.value + (operand.kind == ADDRESS_OF_DATA ? layout.data : 0);
    return own_address;
}

static bool write_script(struct script *script, struct layout layout) {
    size_t size = script->steps.count * sizeof(struct step);
    struct step *steps = mem_zeroed(1, size);
    for (size_t i = 0; i < script->steps.count; i++) {
        const struct planned_step *planned = &script->steps.items[i];
        struct step *step = &steps[i];
        uint64_t address = layout.steps + i * sizeof *step;
        step->function = planned->function;
        step->when = place_of(planned->condition, layout, &step->equals,
                              address + offsetof(struct step, equals));
        for (size_t n = 0; n < COUNT_OF(step->from); n++)
            step->from[n] =
                place_of(planned->operands[n], layout, &step->values[n],
                         address + offsetof(struct step, values) + n * sizeof(uint64_t));
    }
    uint64_t until = system_ns(CLOCK_REALTIME) + LOCK_PATIENCE;
    struct timespec deadline = {(time_t)(until / SECOND), (long)(until % SECOND)};
    memcpy(script->data.bytes + script->deadline.value, &deadline, sizeof deadline);
    bool is_written =
        tracer_write(script->tracer, layout.steps, steps, size) &&
        tracer_write(script->tracer, layout.data, script->data.bytes, script->data.size);
    mem_free(steps);
    return is_written;
}

static uint64_t value_of(const struct script *script, struct operand operand,
                         struct layout layout) {
    uint64_t value = 0;
    memory_read(script->tracer, place_of(operand, layout, &value, 0), &value, sizeof value);
    return value;
}

struct performance {
    struct script *script;
    struct operand *results;
    size_t count;
};

/* Memory that a thread may still be running on stays. */
static bool perform(struct loan *loan, void *argument) {
    const struct performance *performance = argument;
    struct script *script = performance->script;
    uint64_t size = layout_at(script, 0).size;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    long start = loan_call(
        loan, (struct system_call){SYS_mmap, {0, size, PROT_READ | PROT_WRITE, flags, -1}});
    if (start < 0)
        return start != -ESRCH && tracer_fail(script->tracer, TROUBLE_REFUSED,
                                              "cannot map memory: %s", strerror((int)-start));
    struct layout layout = layout_at(script, start);
    bool has_run =
        write_script(script, layout) &&
        loan_run_steps(loan, layout.steps, layout.steps, layout.data + script->done.value) &&
        !(int)value_of(script, script->lock, layout);
    for (size_t i = 0; has_run && i < performance->count; i++)
        performance->results[i] = number(value_of(script, performance->results[i], layout));
    loan_call(loan, (struct system_call){SYS_munmap, {start, size}});
    return has_run;
}

bool script_run(struct script *script, enum demand demand, struct operand *results, size_t count) {
    add_end(script);
    bool has_run =
        script->missing
            ? tracer_fail(script->tracer, TROUBLE_REFUSED, "has a libc without %s", script->missing)
            : borrow_some_thread(script->tracer, demand, perform,
                                 &(struct performance){script, results, count});
    mem_free(script->steps.items);
    buffer_free(&script->data);
    return has_run;
}
