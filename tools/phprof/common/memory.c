#include "lib/base/memory.h"
#include "tools/phprof/common/command.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BYTES = 8 << 20 };

/* A large profile's arrays else cost a quarter of the time in page faults. The advice covers the
 * block's whole mapping: realloc cannot move one that it has split. */
static void ask_for_huge_pages(char *block) {
    size_t before = (uintptr_t)block % (size_t)getpagesize();
    madvise(block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
}

void *mem_resize(void *block, size_t size) {
    block = realloc(block, size ? size : 1);
    if (!block) {
        fputs("phprof: out of memory\n", stderr);
        exit(EXIT_BAD_INPUT);
    }
    if (size >= LARGE_BYTES)
        ask_for_huge_pages(block);
    return block;
}

void mem_free(void *block) {
    free(block);
}
