#include <complex.h>

__attribute__((noinline)) long double case_extended(long double a, long double b) {
    return a / 3 + b;
}

__attribute__((noinline)) double complex case_complex(double complex z) {
    return z * 0.5 + I;
}

__attribute__((noinline)) long double complex case_complex_extended(long double complex z) {
    return conjl(z) / 3 + 1 + I;
}

__attribute__((noinline)) unsigned __int128 case_wide(unsigned __int128 a, unsigned __int128 b) {
    return a * 6364136223846793005UL + b;
}
