#include "lib/elf/elf_packed.h"

#include "lib/base/on_demand.h"
#include "lib/elf/elf_view.h"

#include <lzma.h>

enum { MOST_BYTES = 1 << 30 };

static __typeof__(lzma_stream_buffer_decode) *decode;

static struct elf_bytes packed_part(const struct elf_file *elf) {
    return elf_file_contents(elf, elf_file_section(elf, ".gnu_debugdata"));
}

bool elf_file_needs_unpacking(const struct elf_file *elf) {
    return elf_file_is_stripped(elf) && packed_part(elf).size;
}

const char *elf_prepare_unpacking(void) {
    const struct import imports[] = {{"lzma_stream_buffer_decode", &decode}, {0}};
    return decode ? NULL : load_on_demand("liblzma.so.5", imports);
}

static void *allocate(void *unused, size_t count, size_t size) {
    (void)unused;
    return mem_resize(NULL, count * size);
}

static void release(void *unused, void *block) {
    (void)unused;
    mem_free(block);
}

/* The size is not known before, so a try with too little room is followed by one with more. */
static struct elf_bytes unpacked(struct elf_bytes packed) {
    lzma_ret result = LZMA_BUF_ERROR;
    for (size_t room = 16 * packed.size; result == LZMA_BUF_ERROR && room <= MOST_BYTES;
         room *= 4) {
        uint8_t *bytes = mem_resize(NULL, room);
        uint64_t memory = MOST_BYTES;
        size_t read = 0, size = 0;
        result = decode(&memory, 0, &(lzma_allocator){allocate, release, NULL}, packed.bytes, &read,
                        packed.size, bytes, &size, room);
        if (result == LZMA_OK)
            return (struct elf_bytes){bytes, size};
        mem_free(bytes);
    }
    return (struct elf_bytes){0};
}

struct elf_file *elf_file_unpack(const struct elf_file *elf) {
    if (!decode || !elf_file_needs_unpacking(elf))
        return NULL;
    struct elf_bytes whole = unpacked(packed_part(elf));
    struct elf_file *inner = elf_file_of(whole, elf->path);
    if (inner)
        inner->outer = elf;
    else
        mem_free((void *)whole.bytes);
    return inner;
}
