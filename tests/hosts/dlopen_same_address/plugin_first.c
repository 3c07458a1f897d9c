long case_work(long n);

__attribute__((noinline)) long case_first(long n) {
    return case_work(n) + 1;
}

long run(long n) {
    return case_first(n) + 1;
}
