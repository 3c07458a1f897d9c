/* Numbers, texts and lists in a profile file. Each function writes or reads, as the codec says. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/varint.h"

#include <string.h>

/* Far past any real figure, and small enough that sums and squares of figures stay finite. */
#define LARGEST_REAL 1e60

struct codec {
    struct profile *profile; /* not changed while writing */
    struct buffer *out;      /* NULL while reading */
    const char *bytes;
    size_t size, cursor;
    uint32_t version; /* while reading */
    bool damaged;
};

static inline void require(struct codec *codec, bool condition) {
    codec->damaged |= !condition;
}

static inline uint64_t number(struct codec *codec, uint64_t value, uint64_t limit) {
    if (codec->out) {
        varint_add(codec->out, value);
        return value;
    }
    if (varint_read(codec->bytes, codec->size, &codec->cursor, &value) && value <= limit)
        return value;
    codec->damaged = true;
    return 0;
}

/* A field of any integer type that is stored `bias` higher, and is then at most `limit`. */
#define BIASED(field, bias, limit)                                                                 \
    do {                                                                                           \
        uint64_t stored = number(codec, (uint32_t)((uint32_t)(field) + (bias)), limit);            \
        if (!codec->out)                                                                           \
            (field) = (__typeof__(field))((uint32_t)stored - (bias));                              \
    } while (0)
#define SMALL(field, limit) BIASED(field, 0U, limit)

static inline void large(struct codec *codec, uint64_t *field) {
    uint64_t stored = number(codec, *field, UINT64_MAX);
    if (!codec->out)
        *field = stored;
}

static inline void index_or_none(struct codec *codec, uint32_t *field, size_t count) {
    BIASED(*field, 1U, count);
}

static inline void index_into(struct codec *codec, uint32_t *field, size_t count) {
    SMALL(*field, UINT32_MAX);
    require(codec, *field < count);
}

enum { DOUBLE_FOLLOWS = 1 };

/* Rounding can leave a figure just under 0, which must not make the file unreadable. */
static inline void write_real(struct buffer *out, double value) {
    value = value > LARGEST_REAL ? LARGEST_REAL : value > 0 ? value : 0;
    bool is_whole = value < 0x1p53 && value == (double)(int64_t)value;
    varint_add(out, is_whole ? 2 * (uint64_t)value : DOUBLE_FOLLOWS);
    if (!is_whole)
        buffer_add(out, &value, sizeof value);
}

/* Before format 3 each was a double. */
static inline void real(struct codec *codec, double *field) {
    if (codec->out)
        return write_real(codec->out, *field);
    uint64_t first = codec->version < 3 ? DOUBLE_FOLLOWS : number(codec, 0, UINT64_MAX);
    if (first != DOUBLE_FOLLOWS) {
        *field = (double)(first >> 1);
    } else if (codec->size - codec->cursor >= sizeof *field) {
        memcpy(field, codec->bytes + codec->cursor, sizeof *field);
        codec->cursor += sizeof *field;
        require(codec, *field >= 0 && *field <= LARGEST_REAL);
    } else {
        codec->damaged = true;
    }
}

/* The result points into the file's bytes. */
static inline const char *read_text(struct codec *codec) {
    const char *start = codec->bytes + codec->cursor;
    const char *end = memchr(start, 0, codec->size - codec->cursor);
    require(codec, end);
    codec->cursor += end ? (size_t)(end - start) + 1 : 0;
    return end ? start : "";
}

static inline void text(struct codec *codec, const char **field) {
    if (codec->out)
        buffer_add(codec->out, *field, strlen(*field) + 1);
    else
        *field = profile_string(codec->profile, read_text(codec));
}

/* A count, then each item. Reading grows the array item by item, so a false count costs nothing. */
#define LIST(array, limit, item_codec)                                                             \
    do {                                                                                           \
        size_t count = number(codec, (array).count, limit);                                        \
        for (size_t i = 0; i < count && (codec->out || !codec->damaged); i++) {                    \
            if (!codec->out)                                                                       \
                ARRAY_PUSH(array, (__typeof__(*(array).items)){0});                                \
            item_codec(codec, &(array).items[i]);                                                  \
        }                                                                                          \
    } while (0)
