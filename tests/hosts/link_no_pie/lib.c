long case_total;

__attribute__((noinline)) long case_work(long n) {
    return case_total += n % 7;
}

__attribute__((noinline)) void *case_self(void) {
    return case_work;
}
