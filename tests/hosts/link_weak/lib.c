__attribute__((weak, noinline)) long case_policy(long n) {
    return n;
}

__attribute__((weak, noinline)) long case_work(long n) {
    return case_policy(n) + 1;
}
