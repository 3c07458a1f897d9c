#include <immintrin.h>
#include <stdio.h>

__attribute__((noinline)) __m512d case_blend(__m512d a, __m512d b, __m512d c, __m512d d, __m512d e,
                                             __m512d f, __m512d g, __m512d h) {
    return (a + b * c - d + e * f - g + h) * 0.001;
}

void case_print_blends(void) {
    __m512d a = {1, 2, 3, 4, 5, 6, 7, 8}, sum = a;
    for (int i = 0; i < 2000; i++)
        sum += case_blend(a, a + 1, a + 2, a + 3, a + 4, a + 5, a + 6, a + (double)i);
    for (int i = 0; i < 8; i++)
        printf("%a\n", sum[i]);
}
