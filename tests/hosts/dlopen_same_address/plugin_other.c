long case_work(long n);

__attribute__((noinline)) long case_other(long n) {
    return case_work(n) + 2;
}

long run(long n) {
    return case_other(n) + 2;
}
