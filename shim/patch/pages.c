#include "shim/patch/pages.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    SEARCH_STEP = 1 << 20,
    LOWEST_ADDRESS = 1 << 20, /* below it, an access through a null pointer must still fault */
};

static uintptr_t page_start(uintptr_t address) {
    return address & -getauxval(AT_PAGESZ);
}

static uintptr_t page_end(uintptr_t address) {
    return -page_start(-address);
}

/* The kernel takes the hint if that place is free, and otherwise chooses one, which may do too. */
static uint8_t *try_mapping(uintptr_t hint, size_t size, uintptr_t lowest, uintptr_t highest) {
    void *start =
        mmap((void *)hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if ((uintptr_t)start >= lowest && (uintptr_t)start <= highest)
        return start;
    munmap(start, size);
    return NULL;
}

/* Below the module if possible. The heap grows upwards from a program's end, so above it the
 * farthest place is the best. */
struct thunk_pages pages_map_near(const struct loaded_module *module, size_t size) {
    size = page_end(size);
    uintptr_t reach = machine.jump_reach;
    uintptr_t lowest = module->end > reach + LOWEST_ADDRESS ? module->end - reach : LOWEST_ADDRESS;
    uintptr_t highest = page_start(module->start + reach - size);
    uint8_t *start = NULL;
    if (module->end - module->start + size > reach)
        return (struct thunk_pages){0};
    for (uintptr_t end = page_start(module->start); !start && end >= lowest + size;
         end -= SEARCH_STEP)
        start = try_mapping(end - size, size, lowest, highest);
    for (uintptr_t hint = highest; !start && hint >= module->end + SEARCH_STEP; hint -= SEARCH_STEP)
        start = try_mapping(hint, size, lowest, highest);
    return (struct thunk_pages){start, start ? size : 0};
}

void pages_unmap(struct thunk_pages pages) {
    if (pages.size)
        munmap(pages.start, pages.size);
}

bool pages_seal(struct thunk_pages *pages, const uint8_t *end) {
    size_t used = page_end(end - pages->start);
    pages_unmap((struct thunk_pages){pages->start + used, pages->size - used});
    pages->size = used;
    __builtin___clear_cache((char *)pages->start, (char *)pages->start + used);
    return mprotect(pages->start, used, PROT_READ | PROT_EXEC) == 0;
}

/* The code stays executable throughout: it may be libc, which makes this very call. */
static bool protect_code(const struct loaded_module *module, int also) {
    bool done = true;
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_filesz;
        int own = (segment->p_flags & PF_R ? PROT_READ : 0) |
                  (segment->p_flags & PF_W ? PROT_WRITE : 0) | PROT_EXEC;
        done &= mprotect((void *)page_start(start), end - page_start(start), own | also) == 0;
    }
    return done;
}

/* No call is made until every edit is: memcpy itself may be half patched. */
static void write_edits(const struct edit *edits, size_t count) {
    for (size_t i = 0; i < count; i++) {
        volatile uint8_t *code = (volatile uint8_t *)edits[i].address;
        for (unsigned at = 0; at < edits[i].size; at++)
            code[at] = edits[i].bytes[at];
    }
    for (size_t i = 0; i < count; i++)
        __builtin___clear_cache((char *)edits[i].address, (char *)edits[i].address + edits[i].size);
}

bool pages_edit(const struct loaded_module *module, const struct edit *edits, size_t count) {
    bool writable = protect_code(module, PROT_READ | PROT_WRITE);
    if (writable)
        write_edits(edits, count);
    protect_code(module, 0);
    return writable;
}
