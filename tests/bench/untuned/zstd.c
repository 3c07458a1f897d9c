/* Packs its own file at several levels, and unpacks it. */
#include <stdio.h>
#include <zstd.h>

int main(void) {
    static char plain[1 << 20], packed[2 << 20];
    size_t size = fread(plain, 1, sizeof plain, fopen("/proc/self/exe", "r"));
    for (int level = 1; level <= 17; level++) {
        size_t packed_size = ZSTD_compress(packed, sizeof packed, plain, size, level);
        for (int round = 0; round < 10; round++)
            if (ZSTD_decompress(plain, sizeof plain, packed, packed_size) != size)
                return 1;
    }
    return 0;
}
