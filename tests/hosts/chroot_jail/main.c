// Locks itself into an empty folder before its first timed call, then starts a thread and a child.
#include "../work.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void *worker(void *sum) {
    *(long *)sum += work(1000);
    return NULL;
}

int main(void) {
    mkdir("jail", 0700);
    if (chroot("jail") || chdir("/"))
        return 77;
    long sum = work(1000);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, &sum);
    pthread_join(thread, NULL);
    int status;
    if (fork() == 0)
        _exit(work(1000) % 50);
    wait(&status);
    printf("sum %ld, status %d\n", sum, status);
}
