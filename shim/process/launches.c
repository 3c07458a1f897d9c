#include "shim/process/launches.h"

#include "collector/settings/settings.h"
#include "lib/base/files.h"
#include "lib/elf/elf_file.h"
#include "lib/elf/runnable.h"
#include "shim/detours/role.h"
#include "shim/process/process.h"
#include "shim/record/recorder.h"
#include "shim/runtime/attached.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY_NAME "libphprof.so"

/* Arguments by their place from 1; 0 where there is none. */
struct signature {
    uint8_t folder, name, environment;
    bool searches_path, is_variadic, is_command, keeps_caller;
};

enum { AFTER_THE_LIST = UINT8_MAX };

static const struct signature signatures[] = {
    [LIKE_EXECL] = {.name = 1, .is_variadic = true},
    [LIKE_EXECLE] = {.name = 1, .environment = AFTER_THE_LIST, .is_variadic = true},
    [LIKE_EXECLP] = {.name = 1, .searches_path = true, .is_variadic = true},
    [LIKE_EXECV] = {.name = 1},
    [LIKE_EXECVE] = {.name = 1, .environment = 3},
    [LIKE_EXECVEAT] = {.folder = 1, .name = 2, .environment = 4},
    [LIKE_EXECVP] = {.name = 1, .searches_path = true},
    [LIKE_EXECVPE] = {.name = 1, .environment = 3, .searches_path = true},
    [LIKE_FEXECVE] = {.folder = 1, .environment = 3},
    [LIKE_POSIX_SPAWN] = {.name = 2, .environment = 6, .keeps_caller = true},
    [LIKE_POSIX_SPAWNP] = {.name = 2,
                           .environment = 6,
                           .searches_path = true,
                           .keeps_caller = true},
    [LIKE_SYSTEM] = {.name = 1, .is_command = true, .keeps_caller = true},
};

struct launch {
    const struct signature *signature;
    int folder;
    const char *name;
    char *const *environment;
    uint64_t *noted; /* the count of its note, or NULL */
};

/* Those that find no register follow the return address. */
static uintptr_t variadic_argument(const struct saved_registers *call, size_t index) {
    size_t registers = COUNT_OF(call->arguments);
    return index < registers ? call->arguments[index]
                             : ((const uintptr_t *)(call + 1))[index - registers];
}

static char *const *environment_of(const struct signature *signature,
                                   const struct saved_registers *call, const uintptr_t *arguments) {
    if (signature->environment != AFTER_THE_LIST)
        return signature->environment ? (char **)arguments[signature->environment - 1] : environ;
    size_t end = 2;
    while (variadic_argument(call, end))
        end++;
    return (char **)variadic_argument(call, end + 1);
}

/* The loader takes the last of several. */
static const char *preloads_in(char *const *environment) {
    const char *list = "";
    for (; environment && *environment; environment++) {
        const char *value = environment_value((char *[]){*environment, NULL}, "LD_PRELOAD");
        list = value ? value : list;
    }
    return list;
}

static const char *environment_obstacle(char *const *environment) {
    if (is_attached)
        return "is a new program, which attaching reaches only after its first half second";
    const char *obstacle = "has no " LIBRARY_NAME " in its LD_PRELOAD";
    char *list = mem_string(preloads_in(environment));
    for (char *rest = list, *entry; obstacle && (entry = strsep(&rest, " :"));) {
        if (strncmp(path_name(entry), LIBRARY_NAME, strlen(LIBRARY_NAME)) != 0)
            continue;
        bool is_hidden =
            *entry == '/' && !strchr(entry, '$') && !gate_is_closed() && access(entry, R_OK);
        obstacle = is_hidden ? "may not read " LIBRARY_NAME ", or does not see it" : NULL;
    }
    mem_free(list);
    return obstacle;
}

static bool needs_library(const char *path) {
    struct elf_file *elf = elf_file_open(path);
    struct elf_bytes names = elf ? elf_file_symbols(elf, SHT_DYNSYM).names : (struct elf_bytes){0};
    bool needs = names.size && memmem(names.bytes, names.size, LIBRARY_NAME, sizeof LIBRARY_NAME);
    elf_file_close(elf);
    return needs;
}

/* The kernel reads a path first, since it refuses a bad pointer where we would crash. */
static bool find_file(const struct launch *launch, struct buffer *path) {
    const char *name = launch->name;
    if (launch->signature->is_command) {
        buffer_add_text(path, _PATH_BSHELL);
        return true;
    }
    if (launch->signature->searches_path && !strchr(name, '/'))
        return runnable_search(name, path);
    if (faccessat(launch->folder, name, F_OK, 0) && errno == EFAULT)
        return false;
    if (launch->folder != AT_FDCWD && *name != '/')
        buffer_printf(path, "/proc/self/fd/%d%s", launch->folder, *name ? "/" : "");
    buffer_add_text(path, name);
    return is_runnable(buffer_text(path));
}

/* A profile holds no arguments, so a command is known by its first word, unless that is data. */
static void add_name(struct buffer *text, const struct launch *launch, const char *path) {
    const char *name = launch->name;
    if (launch->signature->is_command) {
        name += strspn(name, " \t\n(");
        size_t length = strcspn(name, " \t\n;&|<>=");
        if (length && name[length] != '=')
            return buffer_add(text, name, length);
        name = _PATH_BSHELL;
    }
    ssize_t length = *name ? 0 : readlink(path, buffer_reserve(text, PATH_MAX), PATH_MAX);
    text->size += length > 0 ? length : 0;
    buffer_add_text(text, name);
}

static void note_obstacle(struct launch *launch, const char *path, const char *obstacle) {
    struct buffer text = {0};
    add_name(&text, launch, path);
    buffer_printf(&text, NOT_PROFILED "%s", obstacle);
    launch->noted = note_text(text.bytes);
    buffer_free(&text);
}

static const char *obstacle_for_file(const char *path, const char *in_environment) {
    struct buffer file = {0};
    buffer_add_text(&file, path);
    runnable_follow_script(&file);
    const char *obstacle = program_obstacle(file.bytes);
    if (!obstacle && in_environment && is_runnable(file.bytes) && !needs_library(file.bytes))
        obstacle = in_environment;
    buffer_free(&file);
    return obstacle;
}

/* posix_spawn may find a file that we do not, in the folder that it is told to change to. */
static const char *find_obstacle(const struct launch *launch, struct buffer *path) {
    const char *in_environment = environment_obstacle(launch->environment);
    if (gate_is_closed())
        return *launch->name ? in_environment : NULL;
    if (find_file(launch, path))
        return obstacle_for_file(path->bytes, in_environment);
    return launch->signature->keeps_caller && path->size ? in_environment : NULL;
}

static void inspect(void *argument) {
    struct launch *launch = argument;
    struct buffer path = {0};
    const char *obstacle = find_obstacle(launch, &path);
    if (obstacle)
        note_obstacle(launch, buffer_text(&path), obstacle);
    buffer_free(&path);
}

/* An exec that succeeds does not return, so its note is made first and taken back on failure. */
static void watch(int like, struct saved_registers *call, const uintptr_t *arguments) {
    const struct signature *signature = &signatures[like];
    struct launch launch = {
        .signature = signature,
        .folder = signature->folder ? (int)arguments[signature->folder - 1] : AT_FDCWD,
        .name = signature->name ? (const char *)arguments[signature->name - 1] : "",
        .environment = environment_of(signature, call, arguments),
    };
    if (launch.name && !self.suspended && recorder_has_tables())
        guarded(inspect, &launch);
    if (!signature->keeps_caller)
        process_expect_replacement();
    if (!launch.noted || signature->is_variadic || signature->is_command)
        return;
    uintptr_t result = call_target(call, call->arguments[0], call->arguments[1]);
    if ((int)result)
        __atomic_sub_fetch(launch.noted, 1, __ATOMIC_RELAXED);
    call_answer(call, result);
}

void launches_watch(struct saved_registers *call, int like) {
    watch(like, call, call->arguments);
}

void launches_watch_syscall(struct saved_registers *call, int like) {
    watch(like, call, call->arguments + 1);
}
