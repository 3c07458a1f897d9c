/* Calls each of many distinct functions twice: 10,000 of them, or with -DALL=X100000 more. */
#include <stdio.h>

// clang-format off
#define X10(m, p) m(p##0) m(p##1) m(p##2) m(p##3) m(p##4) m(p##5) m(p##6) m(p##7) m(p##8) m(p##9)
#define X100(m, p) X10(m, p##0) X10(m, p##1) X10(m, p##2) X10(m, p##3) X10(m, p##4) \
                   X10(m, p##5) X10(m, p##6) X10(m, p##7) X10(m, p##8) X10(m, p##9)
#define X1000(m, p) X100(m, p##0) X100(m, p##1) X100(m, p##2) X100(m, p##3) X100(m, p##4) \
                    X100(m, p##5) X100(m, p##6) X100(m, p##7) X100(m, p##8) X100(m, p##9)
#define X10000(m, p) X1000(m, p##0) X1000(m, p##1) X1000(m, p##2) X1000(m, p##3) X1000(m, p##4) \
                     X1000(m, p##5) X1000(m, p##6) X1000(m, p##7) X1000(m, p##8) X1000(m, p##9)
#define X100000(m, p) X10000(m, p##0) X10000(m, p##1) X10000(m, p##2) X10000(m, p##3) \
                      X10000(m, p##4) X10000(m, p##5) X10000(m, p##6) X10000(m, p##7) \
                      X10000(m, p##8) X10000(m, p##9)
#ifndef ALL
#define ALL X10000
#endif

#define DEFINE(n) static long distinct_##n(long x) { return (x * 3 + (n)) & 0xffff; }
#define ADDRESS(n) distinct_##n,
ALL(DEFINE, 1)
static long (*const volatile functions[])(long) = {ALL(ADDRESS, 1)};
// clang-format on

int main(void) {
    size_t count = sizeof functions / sizeof *functions;
    long x = 0;
    for (size_t i = 0; i < 2 * count; i++)
        x = functions[i % count](x);
    printf("%zu functions, result %ld\n", count, x);
}
