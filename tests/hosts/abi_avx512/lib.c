#include <immintrin.h>

__attribute__((noinline)) __m512d case_blend(__m512d a, __m512d b, __m512d c, __m512d d, __m512d e,
                                             __m512d f, __m512d g, __m512d h) {
    return (a + b * c - d + e * f - g + h) * 0.001;
}
