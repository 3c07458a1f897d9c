// Four threads fork while the others are recording.
#include "../work.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *worker(void *sum) {
    for (int i = 0; i < 10; i++) {
        int status;
        pid_t child = fork();
        if (child == 0)
            _exit(work(100) % 100);
        *(long *)sum += work(10000);
        waitpid(child, &status, 0);
        *(long *)sum += status;
    }
    return NULL;
}

int main(void) {
    pthread_t threads[4];
    long sums[4] = {0};
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, worker, &sums[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        printf("sum %ld\n", sums[i]);
    }
}
