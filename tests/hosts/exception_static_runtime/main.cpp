// Throws through a C library with an unwinder and a C++ runtime that are private to the program.
#include <cstdio>

extern "C" long case_visit(long (*visitor)(long), long n);

static long refuse_odd(long n) {
    if (n % 2)
        throw n;
    return n;
}

int main() {
    long sum = 0, caught = 0;
    for (int i = 0; i < 2000; i++) {
        try {
            sum += case_visit(refuse_odd, i);
        } catch (long) {
            caught++;
        }
    }
    std::printf("sum %ld, caught %ld\n", sum, caught);
}
