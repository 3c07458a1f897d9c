// A thread goes on working while the signal that cancels it is on its way. Until that arrives,
// each of glibc's cancellation points would wait for it.
#define _GNU_SOURCE
#include "../work.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile int is_ready, is_cancelled, is_done;
static volatile long sum;

// libc's own function leaves that signal out.
static void set_mask(uint64_t mask) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

static void *worker(void *unused) {
    set_mask(UINT64_MAX);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    is_ready = 1;
    while (!is_cancelled)
        sched_yield();
    // A gap with both a sleep and a preemption makes a profiler ask the kernel about it.
    for (int i = 0; i < 10; i++) {
        sum += work(100);
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 2000000}, NULL);
        sched_yield();
    }
    is_done = 1;
    set_mask(0);
    for (;;)
        sched_yield();
    return unused;
}

int main(void) {
    if (__GLIBC_PREREQ(2, 41)) // which no longer waits for the signal
        return 77;
    pthread_t thread;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_create(&thread, NULL, worker, NULL);
    while (!is_ready)
        sched_yield();
    pthread_cancel(thread);
    is_cancelled = 1;
    while (!is_done)
        continue;
    pthread_join(thread, NULL);
    printf("sum %ld\n", sum);
}
