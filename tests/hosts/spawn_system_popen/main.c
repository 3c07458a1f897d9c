// Starts itself by posix_spawn, system and popen.
#define _GNU_SOURCE
#include "../work.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    printf("sum %ld\n", work(100));
    if (argc > 1)
        return 3;
    fflush(stdout);
    pid_t child;
    int spawned;
    posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL}, environ);
    waitpid(child, &spawned, 0);
    setenv("SELF", argv[0], 1);
    int waited = system("\"$SELF\" child");
    char line[64];
    FILE *pipe = popen("\"$SELF\" child", "r");
    printf("read %s", fgets(line, sizeof line, pipe));
    printf("statuses %d %d %d\n", spawned, waited, pclose(pipe));
}
