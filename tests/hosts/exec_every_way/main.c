// Replaces itself by each exec function in turn, each time after an exec that fails.
#define _GNU_SOURCE
#include "../work.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int turn = argc > 1 ? atoi(argv[1]) : 0;
    char *self = argv[0], next[] = {'1' + turn, 0}, *arguments[] = {self, next, NULL};
    long sum = work(100);
    execv("/nonexistent", arguments);
    int error = errno;
    printf("turn %d, errno %d, sum %ld\n", turn, error, sum + work(100));
    fflush(stdout);
    switch (turn) {
    case 0:
        return execl(self, self, next, NULL);
    case 1:
        return execlp(self, self, next, NULL);
    case 2:
        return execle(self, self, next, NULL, environ);
    case 3:
        return execvp(self, arguments);
    case 4:
        return execvpe(self, arguments, environ);
    case 5:
        return fexecve(open(self, O_RDONLY | O_CLOEXEC), arguments, environ);
    case 6:
        return execveat(AT_FDCWD, self, arguments, environ, 0);
    case 7:
        return syscall(SYS_execve, self, arguments, environ);
    default:
        return 0;
    }
}
