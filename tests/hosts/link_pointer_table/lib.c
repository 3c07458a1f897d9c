__attribute__((noinline)) long case_add(long n) {
    return n + 3;
}

__attribute__((noinline)) long case_double(long n) {
    return n * 2 % 1009;
}

long (*case_table[])(long) = {case_add, case_double};

__attribute__((noinline)) long case_apply(int which, long n) {
    return case_table[which](n) + 1;
}
