/* Usage: scale short|live|deep|forks N. Calls scale_step N times: on N threads in turn, on N at
 * once, each call inside the last, or in N child processes. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t everyone;
static volatile long steps;

__attribute__((noinline)) static long scale_step(long depth) {
    if (depth > 1)
        scale_step(depth - 1);
    return ++steps;
}

static void *step_on_thread(void *depth) {
    scale_step((long)depth);
    pthread_barrier_wait(&everyone);
    return NULL;
}

static void run_threads(long count, long depth) {
    pthread_t threads[count];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (1 << 18) + depth * 256);
    pthread_barrier_init(&everyone, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], &attributes, step_on_thread, (void *)depth))
            exit(1);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&everyone);
    pthread_attr_destroy(&attributes);
}

static void run_child(void) {
    int status;
    if (fork() == 0) {
        scale_step(1);
        _exit(0);
    }
    if (wait(&status) < 0 || status)
        exit(1);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    long count = atol(argv[2]);
    if (!strcmp(argv[1], "live"))
        run_threads(count, 1);
    else if (!strcmp(argv[1], "deep"))
        run_threads(1, count);
    else if (!strcmp(argv[1], "short"))
        while (count--)
            run_threads(1, 1);
    else
        while (count--)
            run_child();
}
