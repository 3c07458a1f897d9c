#include <alloca.h>
#include <string.h>

__attribute__((noinline)) long case_work(long n) {
    return n * n % 1009;
}

long case_grow(int depth, int size);

__attribute__((noinline)) long case_deepen(int depth, int size) {
    return case_grow(depth - 1, size + 16) + 1;
}

__attribute__((noinline)) long case_grow(int depth, int size) {
    long sum = case_work(size);
    char *block = memset(alloca(size), depth, size);
    {
        volatile char array[size * 2];
        array[size] = block[size - 1];
        sum += case_work(array[size]);
    }
    sum += case_work(depth);
    return depth ? sum + case_deepen(depth, size) + block[0] : sum;
}
