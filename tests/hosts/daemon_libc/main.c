// Detaches by daemon(), whose fork and _exit are calls inside libc.
#include "../work.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    int ends[2];
    long sum;
    if (pipe(ends) != 0)
        return 1;
    if (fork() == 0) {
        sum = work(1000);
        if (daemon(0, 0) != 0)
            return 1;
        sum += work(1000);
        return write(ends[1], &sum, sizeof sum) != sizeof sum;
    }
    close(ends[1]);
    wait(NULL);
    while (read(ends[0], &sum, sizeof sum) > 0)
        printf("daemon sent %ld\n", sum);
}
