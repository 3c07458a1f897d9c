/* Encodes a made-up picture, with and without loss, and decodes it. */
#include <stdlib.h>
#include <webp/decode.h>
#include <webp/encode.h>

enum { SIDE = 1024, ROW = 3 * SIDE };

int main(void) {
    static uint8_t pixels[SIDE * ROW];
    for (int i = 0; i < SIDE * ROW; i++)
        pixels[i] = (uint8_t)(i % ROW * (i / ROW) / (3000 + i % 3 * 500) + random() % 12);
    for (int round = 0; round < 6; round++) {
        uint8_t *file;
        size_t size = round ? WebPEncodeRGB(pixels, SIDE, SIDE, ROW, 18.0F * (float)round, &file)
                            : WebPEncodeLosslessRGB(pixels, SIDE, SIDE / 2, ROW, &file);
        WebPFree(WebPDecodeRGB(file, size, NULL, NULL));
        WebPFree(file);
    }
    return 0;
}
