#include "shim/patch/pages.h"

#include "collector/tables/board.h"
#include "lib/base/glibc.h"
#include "shim/runtime/alone.h"
#include "shim/storage/board.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SEARCH_STEP = 1 << 20,
    LOWEST_ADDRESS = 1 << 20, /* below it, an access through a null pointer must still fault */
};

static uintptr_t page_start(uintptr_t address) {
    return address & -(uintptr_t)getpagesize();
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
    size = page_end(size + sizeof THUNKS_SIGNATURE);
    uintptr_t reach = machine.jump_reach;
    uintptr_t lowest = module->end > reach + LOWEST_ADDRESS ? module->end - reach : LOWEST_ADDRESS;
    uintptr_t highest = page_start(module->start + reach - size);
    uint8_t *start = NULL;
    if (module->end - module->start + size > reach)
        return (struct thunk_pages){0};
    if (module->thunks > lowest + size) /* those of an earlier recording stay */
        start = try_mapping(module->thunks - size, size, lowest, highest);
    for (uintptr_t end = page_start(module->start); !start && end >= lowest + size;
         end -= SEARCH_STEP)
        start = try_mapping(end - size, size, lowest, highest);
    for (uintptr_t hint = highest; !start && hint >= module->end + SEARCH_STEP; hint -= SEARCH_STEP)
        start = try_mapping(hint, size, lowest, highest);
    return (struct thunk_pages){start, start ? size : 0};
}

static void pages_unmap(struct thunk_pages pages) {
    if (pages.size)
        munmap(pages.start, pages.size);
}

/* Under MemoryDenyWriteExecute, memory that was writable cannot become code. But a tracer can fill
 * memory that never was. */
static bool have_filled(const struct loaded_module *module, struct thunk_pages pages) {
    uint8_t *bytes = mem_copy(pages.start, pages.size);
    bool mapped = mmap(pages.start, pages.size, PROT_READ | PROT_EXEC,
                       MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
    if (mapped)
        rewrites_add_filling(module, (uintptr_t)pages.start, bytes, pages.size);
    mem_free(bytes);
    return mapped;
}

bool pages_seal(const struct loaded_module *module, struct thunk_pages *pages, const uint8_t *end) {
    size_t used = page_end(end - pages->start + sizeof THUNKS_SIGNATURE);
    memcpy(pages->start + used - sizeof THUNKS_SIGNATURE, THUNKS_SIGNATURE,
           sizeof THUNKS_SIGNATURE);
    pages_unmap((struct thunk_pages){pages->start + used, pages->size - used});
    pages->size = used;
    board_publish(pages->start, used);
    __builtin___clear_cache((char *)pages->start, (char *)pages->start + used);
    return mprotect(pages->start, used, PROT_READ | PROT_EXEC) == 0 ||
           (rewrites_are_postponed && have_filled(module, *pages));
}

void pages_copy_now(struct module_writer *writer, uintptr_t start, uintptr_t end) {
    if (start < end && module_writer_open(writer, start))
        madvise((void *)start, end - start, MADV_POPULATE_WRITE);
}

/* A debugger's breakpoint, another tool's hook or a text relocation must not be lost. */
bool pages_are_unchanged(const struct loaded_module *module, uint64_t start, uint64_t end) {
    const void *file = elf_file_bytes_at(module_elf(module), start).bytes;
    return memcmp((const void *)(module->bias + start), file, end - start) == 0;
}

/* The C runtime's _init does, unless the module has none or names another function instead. */
static bool announces_itself(const struct loaded_module *module) {
    const Elf64_Shdr *init = elf_file_section(module_elf(module), ".init");
    return init && module->bias + init->sh_addr == (uintptr_t)module->dynamic.init &&
           elf_file_import(module_elf(module), "__gmon_start__");
}

bool pages_may_be_running(const struct loaded_module *module) {
    return !rewrites_are_postponed && !thread_is_alone() &&
           (module->at_start || module->found_late || !announces_itself(module));
}
