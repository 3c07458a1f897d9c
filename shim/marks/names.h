/* The names of marks: any bytes, from a literal or from a buffer that is used again. */
#pragma once

#include "shim/record/recorder.h"

enum { LONGEST_NAME = 4096 };

/* No address has this bit, so hashes and the addresses of literals can be keys in one cache. */
#define HASHED_NAME (1ULL << 63)

/* Not through libc, whose functions may be timed, and never past the name's end. */
ALWAYS_INLINE uint64_t name_hash(const char *name) {
    if (UNLIKELY(!name))
        return HASHED_NAME;
    uint64_t hash = 0;
    for (size_t at = 0; at <= LONGEST_NAME; at += sizeof hash) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < sizeof word; i++) {
            uint64_t byte = (unsigned char)name[at + i];
            if (!byte)
                return map_mix(hash ^ word, HASHED_NAME) | HASHED_NAME;
            word |= byte << 8 * i;
        }
        hash = map_mix(hash ^ word, 0);
    }
    return hash | HASHED_NAME;
}

/* The name's hash, or else the one key that all names past the limit share. */
uint64_t name_key(const char *name, enum kind kind);

/* Inside the guard. Copies a name that is new. */
struct function_record *name_record(const char *name, enum kind kind);

/* Inside the guard. Whether the name is a constant that lasts as long as the code at `site`. */
bool name_is_literal(const char *name, uintptr_t site);
