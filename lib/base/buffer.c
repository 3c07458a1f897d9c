#include "lib/base/buffer.h"

#include "lib/base/memory.h"

#include <stdio.h>
#include <string.h>

void buffer_grow(struct buffer *buffer, size_t more) {
    size_t capacity = 2 * buffer->size + more + 64;
    buffer->bytes = mem_resize(buffer->bytes, capacity);
    buffer->capacity = capacity;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    for (size_t needed = 0;;) {
        char *end = buffer_reserve(buffer, needed);
        size_t room = buffer->capacity - buffer->size;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(end, room, format, copy);
        va_end(copy);
        needed = length < 0 ? 0 : (size_t)length;
        if (needed < room) {
            buffer->size += needed;
            end[needed] = 0;
            return;
        }
    }
}

void buffer_add_utf8(struct buffer *buffer, uint32_t point) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buffer_add(buffer, &(unsigned char){leads[more] | point >> 6 * more}, 1);
    while (more--)
        buffer_add(buffer, &(unsigned char){0x80 | (point >> 6 * more & 0x3f)}, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(const struct buffer *buffer) {
    return buffer->size ? buffer->bytes : "";
}

void buffer_truncate(struct buffer *buffer, size_t size) {
    if (size < buffer->size) {
        buffer->size = size;
        buffer->bytes[size] = 0;
    }
}

void buffer_clear(struct buffer *buffer) {
    buffer_truncate(buffer, 0);
}

void buffer_free(struct buffer *buffer) {
    mem_free(buffer->bytes);
    *buffer = (struct buffer){0};
}
