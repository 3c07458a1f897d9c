#include <signal.h>

__attribute__((noinline)) long case_work(long n) {
    return n * n % 1009;
}

__attribute__((noinline)) int case_interrupted(void) {
    return raise(SIGUSR1) + 1;
}
