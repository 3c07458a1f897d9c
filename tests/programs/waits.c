/* waits SCENE: functions that run, sleep and wait for a CPU. Built with hooks, or patched.
 * Prints each function's running and wall time, by the program's own clocks. */
#define _GNU_SOURCE
#include "clock.h"
#include "phprof.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define UNTIMED __attribute__((no_instrument_function))
#ifdef __clang__
#define TIMED __attribute__((noinline))
#else
#define TIMED __attribute__((noinline, noclone))
#endif
#define INLINE UNTIMED __attribute__((always_inline)) static inline
enum { MS = 1000000 };

INLINE uint64_t cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

INLINE void burn(uint64_t ns) {
    for (uint64_t end = cpu_ns() + ns; cpu_ns() < end;)
        for (volatile int i = 0; i < 2000; i++)
            continue;
}

#define MEASURE(name, statement)                                                                   \
    do {                                                                                           \
        uint64_t cpu = cpu_ns(), wall = now_ns();                                                  \
        statement;                                                                                 \
        cpu = cpu_ns() - cpu, wall = now_ns() - wall;                                              \
        dprintf(STDOUT_FILENO, "%s %lu %lu\n", name, cpu, wall);                                   \
    } while (0)

TIMED void compute(void) {
    burn(2 * MS);
}

TIMED void nap(void) {
    usleep(5000);
}

TIMED void both(void) {
    burn(10 * MS);
    usleep(10000);
}

TIMED void work(void) {
    for (int i = 0; i < 20; i++) {
        MEASURE("compute", compute());
        MEASURE("nap", nap());
    }
    for (int i = 0; i < 5; i++)
        MEASURE("both", both());
}

static int there[2], back[2];

TIMED void *idle(void *unused) {
    write(back[1], "", 1);
    pause();
    return unused;
}

UNTIMED static void *rival(void *unused) {
    for (;;)
        burn(MS);
    return unused;
}

TIMED void receive(int from) {
    read(from, &(char){0}, 1);
}

UNTIMED static void *echo(void *unused) {
    for (;;) {
        read(there[0], &(char){0}, 1);
        burn(0);
        write(back[1], "", 1);
    }
    return unused;
}

TIMED void converse(void) {
    for (int i = 0; i < 30000; i++) {
        write(there[1], "", 1);
        receive(back[0]);
    }
}

/* It sleeps while the main thread gives a directive. */
TIMED void *across(void *unused) {
    write(back[1], "", 1);
    receive(there[0]);
    return unused;
}

UNTIMED static pthread_t start(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    return thread;
}

UNTIMED static void share_one_cpu(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

#ifdef DIRECTIVES
UNTIMED static void sleep_across(const char *directive) {
    pthread_t thread = start(across);
    read(back[0], &(char){0}, 1);
    usleep(50000);
    if (!strcmp(directive, "pause"))
        phprof_pause();
    burn(50 * MS);
    if (!strcmp(directive, "pause"))
        phprof_resume();
    else if (!strcmp(directive, "reset"))
        phprof_reset();
    else
        phprof_phase("late");
    burn(20 * MS);
    write(there[1], "", 1);
    pthread_join(thread, NULL);
}
#endif

UNTIMED int main(int argc, char **argv) {
    const char *scene = argv[argc - 1];
    pipe(there);
    pipe(back);
#ifdef DIRECTIVES
    sleep_across(scene);
#else
    if (!strcmp(scene, "crowded") || !strcmp(scene, "brief")) {
        share_one_cpu();
        start(!strcmp(scene, "brief") ? echo : rival);
    } else if (strcmp(scene, "alone") != 0) {
        start(idle);
        read(back[0], &(char){0}, 1);
    }
    if (!strcmp(scene, "brief"))
        MEASURE("converse", converse());
    else
        MEASURE("work", work());
    if (!strcmp(scene, "killed"))
        raise(SIGKILL);
#endif
}
