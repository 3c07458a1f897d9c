#pragma once

#include <stddef.h>
#include <stdint.h>

enum { NOT_UTF8 = 0x110000 };

/* Reads the character that `text` starts with, and returns its length in bytes. A byte that starts
 * no well-formed sequence (Unicode, table 3-7) is NOT_UTF8, of length 1. */
static inline size_t utf8_read(const char *text, uint32_t *character) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0] < 0x80 ? bytes[0] : NOT_UTF8;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 1;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[length] || code >= NOT_UTF8 || (code >= 0xd800 && code <= 0xdfff))
        return 1;
    *character = code;
    return length;
}

/* How much of the start of `text` needs no decoding, as most names do not. */
static inline size_t printable_ascii_length(const char *text) {
    size_t length = 0;
    while ((unsigned char)(text[length] - ' ') <= '~' - ' ')
        length++;
    return length;
}
