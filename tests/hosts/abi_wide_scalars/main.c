// Returns values on the x87 stack and in pairs of registers.
#include <complex.h>
#include <stdio.h>

long double case_extended(long double a, long double b);
double complex case_complex(double complex z);
long double complex case_complex_extended(long double complex z);
unsigned __int128 case_wide(unsigned __int128 a, unsigned __int128 b);

int main(void) {
    long double x = 1, total = 0;
    double complex z = 1;
    long double complex w = 1;
    unsigned __int128 n = 1;
    for (int i = 0; i < 1000; i++) {
        x = case_extended(x, i);
        z = case_complex(z + i);
        w = case_complex_extended(w + i);
        n = case_wide(n, i);
        total += x + creal(z) + cimag(z) + creall(w) + cimagl(w);
    }
    printf("%La %lx %lx\n", total, (long)(n >> 64), (long)n);
}
