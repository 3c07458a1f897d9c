/* What a borrowed thread is asked to do. */
#include "tools/phprof/tracer/borrow.h"
#include "tools/phprof/tracer/script.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>

bool tracer_call(struct tracer *tracer, enum demand demand, uint64_t function, const void *block,
                 size_t size, long *result) {
    if (!stub_provide(tracer))
        return false;
    struct script script = script_begin(tracer);
    struct operand answer = SCRIPT_CALL(&script, function, script_data(&script, block, size));
    bool was_called = script_run(&script, demand, &answer, 1);
    *result = (long)answer.value;
    return was_called;
}

enum { HANDLE, MESSAGE, OUTCOME_COUNT };

/* Before glibc 2.34 the program may have no dlopen, but libc has one for itself. */
static void add_dlopen(struct script *script, struct operand name,
                       struct operand outcome[OUTCOME_COUNT]) {
    const uint64_t as_dlopen = 0x80000000;
    uint64_t inner = modules_libc_symbol(&script->tracer->modules, "__libc_dlopen_mode");
    outcome[HANDLE] = inner ? SCRIPT_CALL(script, inner, name, number(RTLD_NOW | as_dlopen))
                            : SCRIPT_LIBC(script, "dlopen", name, number(RTLD_NOW));
    outcome[MESSAGE] = inner ? number(0) : SCRIPT_LIBC(script, "dlerror", number(0));
}

static bool run_dlopen(struct script *script, struct operand outcome[OUTCOME_COUNT]) {
    struct tracer *tracer = script->tracer;
    if (!script_run(script, AS_FOR_MALLOC, outcome, OUTCOME_COUNT))
        return false;
    if (outcome[HANDLE].value)
        return tracer_look(tracer);
    struct buffer message = {0};
    memory_read_some(tracer, outcome[MESSAGE].value, PATH_MAX, &message);
    tracer_fail(tracer, TROUBLE_REFUSED, "cannot load a library%s%s", message.size ? ": " : "",
                buffer_text(&message));
    buffer_free(&message);
    return false;
}

bool tracer_load(struct tracer *tracer, const char *name) {
    struct operand outcome[OUTCOME_COUNT];
    if (!stub_provide(tracer))
        return false;
    struct script script = script_begin(tracer);
    add_dlopen(&script, script_text(&script, name), outcome);
    return run_dlopen(&script, outcome);
}

/* The loader would take a name that it knows for the library that it has, so each copy gets more
 * slashes than the last. */
static struct operand add_name(struct script *script, const char *prefix, struct operand fd) {
    struct buffer format = {0};
    buffer_printf(&format, "%sproc/self/fd", prefix);
    for (size_t i = 0; i < script->tracer->modules.loaded.count && format.size < NAME_MAX; i++)
        buffer_add_text(&format, "/");
    buffer_add_text(&format, "%d");
    struct operand name = script_data(script, NULL, PATH_MAX);
    SCRIPT_LIBC(script, "snprintf", name, number(PATH_MAX), script_text(script, format.bytes), fd);
    buffer_free(&format);
    return name;
}

bool tracer_load_copy(struct tracer *tracer, const char *path, const char *prefix) {
    struct operand outcome[OUTCOME_COUNT];
    if (!stub_provide(tracer))
        return false;
    struct mapping file = file_map(path, PROT_READ, MAP_PRIVATE, SIZE_MAX);
    if (!file.bytes)
        return tracer_fail(tracer, TROUBLE_REFUSED, "needs %s: %s", path, file_error(errno));
    struct script script = script_begin(tracer);
    struct operand fd = SCRIPT_SYSTEM(&script, SYS_memfd_create,
                                      script_text(&script, path_name(path)), number(MFD_CLOEXEC));
    SCRIPT_SYSTEM(&script, SYS_write, fd, script_data(&script, file.bytes, file.size),
                  number(file.size));
    add_dlopen(&script, add_name(&script, prefix, fd), outcome);
    SCRIPT_SYSTEM(&script, SYS_close, fd);
    file_unmap(file);
    return run_dlopen(&script, outcome);
}
