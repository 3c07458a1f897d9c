#include "lib/code/caller_reads.h"

#include "lib/code/walk.h"

#include <sys/param.h>

bool caller_reads_are_routine(const struct elf_file *elf) {
    return elf_file_import(elf, "__cyg_profile_func_enter") ||
           elf_file_import(elf, "__tsan_func_entry");
}

struct function_code {
    const struct layout *layout;
    uint64_t start;
    struct elf_bytes code;
};

static bool is_read_in(const struct unwind_row *row, void *context) {
    enum { SHORTEST_READ = 4 }; /* most rows are of a single push or pop */
    const struct function_code *function = context;
    size_t end = MIN(row->end - function->start, function->code.size);
    for (size_t at = row->start - function->start; at + SHORTEST_READ <= end; at++) {
        at += machine_find_caller_read(
            (struct elf_bytes){function->code.bytes + at, function->code.size - at}, end - at,
            row->base, row->offset);
        struct instruction read;
        if (at < end && (!walk_decode_around(function->layout, function->start + at, &read) ||
                         read.address == function->start + at))
            return true;
    }
    return false;
}

bool caller_is_read(const struct layout *layout, const struct block *block) {
    uint64_t start = block->extent.start;
    struct function_code function = {layout, start, elf_file_bytes_at(layout->elf, start)};
    return unwind_any_row(layout->elf, &block->extent, is_read_in, &function);
}
