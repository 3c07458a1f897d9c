/* Unsigned numbers in seven bits a byte, lowest first (LEB128). */
#pragma once

#include "lib/base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

enum { VARINT_MOST_BYTES = 10 };

static inline void varint_add(struct buffer *out, uint64_t number) {
    char *end = buffer_reserve(out, VARINT_MOST_BYTES);
    for (; number >= 0x80; number >>= 7)
        *end++ = (char)(number | 0x80);
    *end++ = (char)number;
    *end = 0;
    out->size = (size_t)(end - out->bytes);
}

/* Advances *cursor. Fails where the number does not end within `size`. */
static inline bool varint_read(const char *bytes, size_t size, size_t *cursor, uint64_t *number) {
    uint64_t sum = 0;
    for (size_t at = *cursor, shift = 0; at < size && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)bytes[at++];
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *cursor = at;
            *number = sum;
            return true;
        }
    }
    return false;
}
