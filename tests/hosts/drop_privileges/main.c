// A child becomes nobody before its first timed call; the parent does so too, and forks again.
#include "../work.h"

#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((no_instrument_function)) static void become_nobody(void) {
    if (setgroups(0, NULL) || setgid(65534) || setuid(65534))
        _exit(77);
}

int main(void) {
    int first, second;
    if (fork() == 0) {
        become_nobody();
        exit(work(1000) % 50);
    }
    wait(&first);
    long sum = work(1000);
    become_nobody();
    if (fork() == 0)
        exit(work(1000) % 50);
    wait(&second);
    printf("statuses %d %d, sum %ld\n", first, second, sum + work(1000));
}
