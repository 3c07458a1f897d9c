#include "tools/phprof/common/libraries.h"

#include "lib/base/strings.h"
#include "lib/elf/elf_file.h"
#include "tools/phprof/common/command.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char **tracing_environment(void) {
    ARRAY(char *) entries = {0};
    for (char **entry = environ; *entry; entry++)
        if (!starts_with(*entry, "LD_PRELOAD="))
            ARRAY_PUSH(entries, *entry);
    ARRAY_PUSH(entries, (char *)"LD_TRACE_LOADED_OBJECTS=1");
    ARRAY_PUSH(entries, NULL);
    return entries.items;
}

/* As ldd does, but with this command's loader: the one that a program names could be any code. */
static FILE *start_loader(const char *program, pid_t *child) {
    struct elf_file *own = elf_file_open("/proc/self/exe");
    int ends[2];
    if (!own || pipe2(ends, O_CLOEXEC))
        fail("cannot look for the libraries of %s: %s", program, strerror(errno));
    char *arguments[] = {(char *)elf_file_interpreter(own), (char *)program, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char **environment = tracing_environment();
    int error = posix_spawn(child, arguments[0], &actions, NULL, arguments, environment);
    mem_free(environment);
    if (error)
        fail("cannot run %s: %s", arguments[0], strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    elf_file_close(own);
    close(ends[1]);
    return fdopen(ends[0], "r");
}

/* A line reads "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found". */
static void read_line(char *line, const char *program, struct paths *libraries) {
    char *name = line + strspn(line, "\t"), *arrow = strstr(name, " => ");
    char *path = arrow ? arrow + strlen(" => ") : name, *address = strrchr(path, '(');
    if (address && address > path) {
        address[-1] = '\0';
        if (strchr(path, '/'))
            paths_add(libraries, path);
    } else if (arrow) {
        warn_user("%s needs %.*s, which was not found", program, (int)(arrow - name), name);
    }
}

void libraries_of(const char *program, struct paths *libraries) {
    pid_t child;
    FILE *lines = start_loader(program, &child);
    char *line = NULL;
    for (size_t capacity = 0; lines && getline(&line, &capacity, lines) > 0;)
        read_line(line, program, libraries);
    free(line);
    int status = 0;
    if (!lines || fclose(lines) || (waitpid(child, &status, 0) == child && status))
        warn_user("the dynamic loader could not list the libraries of %s", program);
}
