/* Starts a program in the way that is named first, and ends with its status, or with 99 if it could
 * not be started. With a third argument the program gets an environment without LD_PRELOAD. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_STARTED = 99 };

static int replace(const char *way, char *const *words, char *const *environment) {
    char *name = *words;
    if (!strcmp(way, "execle"))
        execle(name, name, "1", "2", "3", "4", "5", "6", "7", "8", NULL, environment);
    else if (!strcmp(way, "execve"))
        execve(name, words, environment);
    else if (!strcmp(way, "execvpe"))
        execvpe(name, words, environment);
    else if (!strcmp(way, "execveat"))
        syscall(SYS_execveat, open(".", O_PATH), name, words, environment, 0);
    else if (!strcmp(way, "fexecve"))
        fexecve(open(name, O_RDONLY), words, environment);
    environ = (char **)environment;
    if (!strcmp(way, "execl"))
        execl(name, name, NULL);
    else if (!strcmp(way, "execlp"))
        execlp(name, name, NULL);
    else if (!strcmp(way, "execv"))
        execv(name, words);
    else if (!strcmp(way, "execvp"))
        execvp(name, words);
    return NOT_STARTED;
}

static int status_of_child(void) {
    int status;
    return wait(&status) > 0 ? WEXITSTATUS(status) : NOT_STARTED;
}

int main(int argc, char **argv) {
    const char *way = argv[1];
    char *words[] = {argv[2], NULL};
    static char *bare[] = {"PATH=/absent:.", NULL};
    char **environment = argc > 3 ? bare : environ;
    pid_t pid;
    if (!strcmp(way, "posix_spawn"))
        posix_spawn(&pid, *words, NULL, NULL, words, environment);
    else if (!strcmp(way, "posix_spawnp"))
        posix_spawnp(&pid, *words, NULL, NULL, words, environment);
    else if (strstr(way, "fork") && !(*way == 'v' ? vfork() : fork())) /* NOLINT */
        _exit(replace("execve", words, environment));                  /* NOLINT */
    else if (strstr(way, "exec"))
        return replace(way, words, environment);
    environ = environment;
    if (!strcmp(way, "system"))
        return WEXITSTATUS(system(*words));
    if (!strcmp(way, "popen"))
        return WEXITSTATUS(pclose(popen(*words, "r")));
    return status_of_child();
}
