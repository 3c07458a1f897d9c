// The caller relies on registers that the calling convention does not promise to keep.
#include <stdio.h>

double case_mix(long a, long b, long c, long d, long e, long f);

int main(void) {
    printf("%a\n", case_mix(1, 2, 3, 4, 5, 6));
}
