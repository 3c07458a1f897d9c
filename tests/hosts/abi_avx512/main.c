// Passes and returns all 512 bits of every vector argument register.
#include <immintrin.h>
#include <stdio.h>

#define AVX512 __attribute__((target("avx512f")))

AVX512 __m512d case_blend(__m512d a, __m512d b, __m512d c, __m512d d, __m512d e, __m512d f,
                          __m512d g, __m512d h);

AVX512 static void blend(void) {
    __m512d a = {1, 2, 3, 4, 5, 6, 7, 8}, sum = a;
    for (int i = 0; i < 2000; i++)
        sum += case_blend(a, a + 1, a + 2, a + 3, a + 4, a + 5, a + 6, a + (double)i);
    for (int i = 0; i < 8; i++)
        printf("%a\n", sum[i]);
}

int main(void) {
    if (!__builtin_cpu_supports("avx512f"))
        return 77;
    blend();
}
