/* xxHash, and uthash on the collector's allocator. Include this, never their own headers. */
#pragma once

#include "lib/base/memory.h"

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#include <xxhash.h>

#define uthash_malloc(size) mem_resize(NULL, size)
#define uthash_free(block, size) mem_free(block)
#define uthash_fatal(message) __builtin_unreachable() /* mem_resize does not fail */
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>

static inline uint64_t hash_text(const char *text, uint64_t seed) {
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}
