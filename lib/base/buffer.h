/* Growing bytes or text, empty when zeroed, and always followed by a zero byte. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct buffer {
    char *bytes;
    size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);

/* Makes room for `more` bytes, and returns where they go. The caller adds them to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more) {
    if (more >= buffer->capacity - buffer->size)
        buffer_grow(buffer, more);
    return buffer->bytes + buffer->size;
}

/* These are inline since a view of a million rows adds a hundred million small pieces. */
static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    char *end = buffer_reserve(buffer, size);
    if (size)
        memcpy(end, bytes, size);
    end[size] = 0;
    buffer->size += size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_utf8(struct buffer *buffer, uint32_t point);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
const char *buffer_text(const struct buffer *buffer);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
