__attribute__((noinline)) long case_work(long n) {
    return n * n % 1009;
}

__attribute__((noinline)) void case_spin(volatile long *turns) {
    ++*turns;
}
