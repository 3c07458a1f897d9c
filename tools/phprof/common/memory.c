#include "lib/base/memory.h"
#include "tools/phprof/common/command.h"

#include <stdio.h>
#include <stdlib.h>

void *mem_resize(void *block, size_t size) {
    block = realloc(block, size ? size : 1);
    if (!block) {
        fputs("phprof: out of memory\n", stderr);
        exit(EXIT_BAD_INPUT);
    }
    return block;
}

void mem_free(void *block) {
    free(block);
}
