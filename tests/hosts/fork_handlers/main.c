// Works in each of its pthread_atfork handlers.
#include "../work.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static long sum;

static void handler(void) {
    sum += work(10);
}

int main(void) {
    pthread_atfork(handler, handler, handler);
    for (int i = 0; i < 10; i++) {
        int status;
        if (fork() == 0)
            _exit((sum + work(10)) % 100);
        wait(&status);
        sum += status;
    }
    printf("sum %ld\n", sum);
}
