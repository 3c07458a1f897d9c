/* The collector's allocator inside the program, whose own heap must stay as it would have been.
 * Used only inside the guard. Blocks come in eight sizes an octave; large ones are mappings of
 * their own. */
#include "shim/runtime/heap.h"

#include "lib/base/memory.h"
#include "shim/runtime/guard.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { STEP_BITS = 3, LARGEST_BITS = 17, CHUNK_SIZE = 2 << LARGEST_BITS };

struct block {
    size_t size; /* with this header */
    struct block *next_free;
};

static struct block *free_blocks[64 << STEP_BITS];
static struct chunk { size_t used, size; } * chunk;
static bool stopped;

static void *checked(void *mapping) {
    if (mapping == MAP_FAILED)
        guard_out_of_memory();
    return mapping;
}

static void *map(size_t size) {
    if (stopped)
        guard_out_of_memory();
    return checked(mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

static void add_chunk(size_t size) {
    struct chunk *fresh = map(size);
    fresh->size = size - sizeof *fresh;
    __atomic_store_n(&chunk, fresh, __ATOMIC_RELEASE);
}

void heap_stop_mapping(size_t ahead) {
    add_chunk(ahead);
    stopped = true;
}

static bool is_large(size_t size) {
    return size > (size_t)1 << LARGEST_BITS && !stopped;
}

static void *take_fresh(size_t size) {
    if (!chunk || size > chunk->size - chunk->used)
        add_chunk(CHUNK_SIZE);
    chunk->used += size;
    return (char *)(chunk + 1) + chunk->used - size;
}

/* Rounds the size up to that of the list's blocks. */
static struct block **free_list_for(size_t *size) {
    int bits = 63 - __builtin_clzll(*size - 1);
    size_t step = MAX(((size_t)1 << bits) >> STEP_BITS, sizeof(struct block));
    *size = (*size + step - 1) & -step;
    return &free_blocks[(bits << STEP_BITS) +
                        (((*size - 1) << STEP_BITS >> bits) & ((1 << STEP_BITS) - 1))];
}

static struct block *take_small(size_t size) {
    struct block **list = free_list_for(&size), *block = *list;
    if (block) {
        *list = block->next_free;
        return block;
    }
    block = take_fresh(size);
    block->size = size;
    return block;
}

void *heap_take_for_good(size_t size) {
    size = roundup(size, sizeof(struct block));
    return size > CHUNK_SIZE / 4 ? mem_zeroed(size, 1) : take_fresh(size);
}

void *mem_resize(void *bytes, size_t size) {
    struct block *old = bytes ? (struct block *)bytes - 1 : NULL, *block;
    if (__builtin_add_overflow(size, sizeof *block, &size) || size > PTRDIFF_MAX)
        guard_out_of_memory();
    if (old && size <= old->size)
        return bytes;
    if (old && is_large(old->size)) {
        block = checked(mremap(old, old->size, size, MREMAP_MAYMOVE));
        block->size = size;
        return block + 1;
    }
    block = is_large(size) ? map(size) : take_small(size);
    if (is_large(size))
        block->size = size;
    if (old)
        memcpy(block + 1, bytes, old->size - sizeof *old);
    mem_free(bytes);
    return block + 1;
}

void mem_free(void *bytes) {
    if (!bytes)
        return;
    struct block *block = (struct block *)bytes - 1;
    if (is_large(block->size)) {
        munmap(block, block->size);
        return;
    }
    struct block **list = free_list_for(&block->size);
    block->next_free = *list;
    /* Another thread may fork at any instruction, and the child goes on with this heap. */
    __atomic_store_n(list, block, __ATOMIC_RELEASE);
}

/* libiberty's demanglers allocate for a few kinds of name. The linker sends those calls here. */
void *__wrap_malloc(size_t size);
void *__wrap_malloc(size_t size) {
    return mem_resize(NULL, size);
}

void *__wrap_realloc(void *bytes, size_t size)
    __attribute__((alias("mem_resize"), returns_nonnull));
void __wrap_free(void *bytes) __attribute__((alias("mem_free")));
