/* counted SCENE [PLUGIN]: calls `hot` so often that the overview only counts it, and prints how
 * many calls the profile must have. With -DLIBRARY it is only `hot`, and with -DPROGRAM only the
 * rest. */
#define _GNU_SOURCE
#include "phprof.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 34)
#define _Fork() syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
#endif

#define UNTIMED __attribute__((no_instrument_function))
enum { MANY = 1000000, FEW = 1000, THREADS = 80, FORKS = 100 };

void hot(void);

#ifndef PROGRAM
__attribute__((noinline)) void hot(void) {
    __asm__ volatile("nop; nop; nop; nop; nop" ::: "memory");
}
#endif

#ifndef LIBRARY
static long calls;
static pthread_barrier_t barrier;
static volatile sig_atomic_t signals, is_child;

UNTIMED static void heat(long times) {
    for (long i = 0; i < times; i++)
        hot();
    __atomic_add_fetch(&calls, times, __ATOMIC_RELAXED);
}

UNTIMED static void *heat_thread(void *unused) {
    heat(MANY / 5);
    return unused;
}

UNTIMED static void in_threads(void) {
    pthread_t threads[2];
    for (int round = 0; round < THREADS / 2; round++) {
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, heat_thread, NULL);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
}

UNTIMED static void in_children(void) {
    for (int way = 0; way < 2; way++) {
        if (!(way ? fork() : _Fork())) {
            heat(MANY);
            _exit(0);
        }
        heat(FEW);
        wait(NULL);
        calls += MANY;
    }
}

__attribute__((noinline)) void slow(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 1000; clock() < end;)
        continue;
}

UNTIMED static void cool(void) {
    for (int i = 0; i < 800; i++) {
        heat(1);
        slow();
    }
}

UNTIMED static void heat_in_handler(int number) {
    (void)number;
    heat(10);
    signals++;
}

UNTIMED static void fork_in_handler(int number) {
    (void)number;
    is_child = is_child || !fork();
    signals++;
}

/* Returns whether every child ended well. */
UNTIMED static int beside_signals(void (*handler)(int), int count, int every_us) {
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, every_us}, {0, every_us}}, NULL);
    while (signals < count && !is_child)
        heat(FEW);
    if (is_child)
        _exit(0);
    signal(SIGALRM, SIG_IGN);
    int status = 0;
    while (!status && wait(&status) > 0)
        continue;
    return !status;
}

/* It has no event but its counted calls, so only those can notice a directive. */
UNTIMED static void *follow(void *unused) {
    for (long times = MANY;; times = FEW) {
        heat(times);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

UNTIMED static void after_round(void (*directive)(void)) {
    pthread_barrier_wait(&barrier);
    directive();
    pthread_barrier_wait(&barrier);
}

#ifdef DIRECTIVES
UNTIMED static void pause_all(void) {
    phprof_pause();
}

UNTIMED static void resume_all(void) {
    phprof_resume();
}

UNTIMED static void reset_all(void) {
    phprof_reset();
}

UNTIMED static void begin_phase(void) {
    phprof_phase("late");
}

UNTIMED static void direct(const char *scene) {
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&(pthread_t){0}, NULL, follow, NULL);
    after_round(!strcmp(scene, "reset")   ? reset_all
                : !strcmp(scene, "phase") ? begin_phase
                                          : pause_all);
    after_round(resume_all);
    pthread_barrier_wait(&barrier);
    calls = !strcmp(scene, "pause") ? MANY + FEW : 2 * FEW;
}
#endif

UNTIMED int main(int argc, char **argv) {
    const char *scene = argv[1];
#ifdef DIRECTIVES
    direct(scene);
#else
    heat(MANY);
#endif
    if (!strcmp(scene, "threads"))
        in_threads();
    if (!strcmp(scene, "children"))
        in_children();
    if (!strcmp(scene, "cooling"))
        cool();
    if (!strcmp(scene, "signals"))
        beside_signals(heat_in_handler, 2000, 50);
    if (!strcmp(scene, "forks") && !beside_signals(fork_in_handler, FORKS, 5000))
        return 1;
    if (argc > 2 && dlopen(argv[2], RTLD_NOW))
        heat(MANY);
    dprintf(STDOUT_FILENO, "%ld\n", calls);
    if (!strcmp(scene, "killed"))
        raise(SIGKILL);
}
#endif
