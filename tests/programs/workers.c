/* Two forked workers, each with a quick and a slow thread that name themselves after a first call.
 *   workers          prints the workers' pids
 *   workers stay     also waits, with all threads alive, for the end of its input
 *   workers crowd    starts many short threads, one after another
 *   workers TITLE    rewrites its command line, as servers do */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { QUICK_CALLS = 300, SLOW_CALLS = 10, SLOW_US = 2000, BURN_NS = 60000000, CROWD = 100 };

static int worker, stays;

__attribute__((noinline)) void serve(unsigned us) {
    if (us)
        usleep(us);
    __asm__ volatile("");
}

static inline __attribute__((always_inline)) void burn(void) {
    struct timespec used = {0};
    while (!used.tv_sec && used.tv_nsec < BURN_NS) {
        for (volatile int i = 0; i < 200000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

__attribute__((noinline)) void burn_in_quick(void) {
    burn();
    __asm__ volatile("nop");
}

__attribute__((noinline)) void burn_in_slow(void) {
    burn();
}

static void *finish(void) {
    char byte;
    if (stays && write(STDOUT_FILENO, "ready\n", strlen("ready\n")))
        (void)!read(STDIN_FILENO, &byte, 1);
    return NULL;
}

static void *quick(void *unused) {
    (void)unused;
    serve(0);
    pthread_setname_np(pthread_self(), "quick");
    for (int i = 1; i < QUICK_CALLS * worker; i++)
        serve(0);
    burn_in_quick();
    return finish();
}

static void *slow(void *unused) {
    (void)unused;
    serve(SLOW_US);
    prctl(PR_SET_NAME, "slow-with-a-long-name");
    for (int i = 1; i < SLOW_CALLS * worker; i++)
        serve(SLOW_US);
    burn_in_slow();
    return finish();
}

static void work(void) {
    pthread_t threads[2];
    serve(0);
    pthread_setname_np(pthread_self(), worker == 1 ? "first" : "second");
    pthread_create(&threads[0], NULL, quick, NULL);
    pthread_create(&threads[1], NULL, slow, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    _exit(0);
}

static void *visit(void *name) {
    pthread_setname_np(pthread_self(), name);
    serve(0);
    return NULL;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    serve(0);
    if (strchr(mode, ':')) {
        memmove(argv[0], mode, strlen(mode) + 1);
        return 0;
    }
    if (!strcmp(mode, "crowd")) {
        for (int i = 0; i < CROWD; i++) {
            pthread_t thread;
            pthread_create(&thread, NULL, visit, i % 3 ? "odd" : "third");
            pthread_join(thread, NULL);
        }
        return 0;
    }
    stays = !strcmp(mode, "stay");
    for (worker = 1; worker <= 2; worker++) {
        pid_t pid = fork();
        if (!pid)
            work();
        dprintf(STDOUT_FILENO, "%d\n", pid);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
