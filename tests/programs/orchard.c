/* A known call tree, for the views. Comments name the lines that tests expect. */
#include "clock.h"

#include <pthread.h>
#include <unistd.h>

void other_file(void);

static volatile int sink;
static uint64_t started_ns;

__attribute__((noinline)) static void helper(void) {
    sink++;
}

__attribute__((always_inline)) static inline void inlined(void) {
    sink++;
}

/* The slow call outlasts all before it by 300 ms, however often those were preempted. */
__attribute__((noinline)) static void pick(int slow) {
    if (slow)
        usleep(300000 + (now_ns() - started_ns) / 1000);
}

__attribute__((noinline)) static void often(void) {
    for (int i = 0; i < 999; i++)
        pick(0); /* often calls pick */
    inlined();   /* often calls inlined */
    helper();
}

__attribute__((noinline)) static void rarely(void) {
    pick(1); /* rarely calls pick */
    sink++;
}

static void *picker(void *unused) {
    pthread_setname_np(pthread_self(), "picker");
    rarely();
    return unused;
}

int main(void) {
    pthread_t thread;
    started_ns = now_ns();
    often();
    other_file();
    pthread_create(&thread, NULL, picker, NULL);
    return pthread_join(thread, NULL);
}
