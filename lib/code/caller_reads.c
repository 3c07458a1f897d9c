#include "lib/code/caller_reads.h"

#include "lib/code/walk.h"

#include <sys/param.h>

bool caller_reads_are_routine(const struct elf_file *elf) {
    return elf_file_import(elf, "__cyg_profile_func_enter") ||
           elf_file_import(elf, "__tsan_func_entry");
}

static bool is_read_in(const struct unwind_row *row, void *context) {
    const struct layout *layout = context;
    for (uint64_t at = row->start; at < row->end; at++) {
        struct elf_bytes code = elf_file_bytes_at(layout->elf, at);
        code.size = MIN(code.size, row->end - at);
        size_t offset = machine_find_caller_read(code, row->base, row->offset);
        struct instruction read;
        if (offset == code.size)
            return false;
        at += offset;
        if (!walk_decode_around(layout, at, &read) || read.address == at)
            return true;
    }
    return false;
}

bool caller_is_read(const struct layout *layout, const struct block *block) {
    return unwind_any_row(layout->elf, &block->extent, is_read_in, (void *)layout);
}
