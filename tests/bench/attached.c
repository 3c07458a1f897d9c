// Answers each line of stdin with nanoseconds. "time N" gives those of a call of step0. "watch"
// keeps calling all ten steps until the next line, and gives the longest pause between two rounds.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define STEP(n)                                                                                    \
    __attribute__((noinline, aligned(32))) long step##n(long x) {                                  \
        __asm__ volatile("" : "+r"(x));                                                            \
        return (x * 3 + (n)) ^ 0x55aa;                                                             \
    }
// clang-format off
STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) STEP(8) STEP(9)
    // clang-format on

    static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double time_calls(long count) {
    double start = now_ns();
    for (long i = 0, x = 0; i < count; i++)
        x = step0(x) & 0xffff;
    return (now_ns() - start) / (double)count;
}

static double watch(void) {
    double longest = 0, last = now_ns();
    while (!poll(&(struct pollfd){0, POLLIN, 0}, 1, 0)) {
        step0(step1(step2(step3(step4(step5(step6(step7(step8(step9(1))))))))));
        double now = now_ns();
        longest = now - last > longest ? now - last : longest;
        last = now;
    }
    getchar();
    return longest;
}

int main(void) {
    puts("ready");
    for (char line[64]; !fflush(stdout) && fgets(line, sizeof line, stdin);)
        printf("%f\n", *line == 'w' ? watch() : time_calls(strtol(line + 4, NULL, 10)));
}
