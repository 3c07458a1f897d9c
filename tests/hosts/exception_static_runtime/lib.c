__attribute__((noinline)) long case_work(long n) {
    return n * n % 1009;
}

__attribute__((noinline)) long case_visit(long (*visitor)(long), long n) {
    return visitor(case_work(n)) + 1;
}
