#include "lib/code/layout.h"

#include <sys/param.h>

#define END_UNKNOWN UINT64_MAX

enum { SIZELESS_MOST = 256 }; /* bytes worth decoding to find a function's end */

static void add_block(const struct extent *extent, void *context) {
    struct layout *layout = context;
    ARRAY_PUSH(layout->blocks, (struct block){.extent = *extent});
}

static void add_undescribed_functions(struct layout *layout, struct elf_file *names) {
    struct finder described = FINDER_FOR(layout->blocks, extent.start);
    size_t count;
    const struct elf_function *functions = elf_file_functions(names, &count);
    for (const struct elf_function *function = functions; count--; function++) {
        size_t before = finder_count_up_to(&described, layout->blocks.items, function->address);
        if (before && function->address < layout->blocks.items[before - 1].extent.end)
            continue;
        uint64_t end = function->size ? function->address + function->size : END_UNKNOWN;
        add_block(&(struct extent){.start = function->address, .end = end}, layout);
    }
    finder_free(&described);
}

/* Empty blocks, which keep a gap from spanning the start of a section. */
static void add_section_starts(struct layout *layout) {
    size_t count;
    const Elf64_Shdr *sections = elf_file_sections(layout->elf, &count);
    for (size_t i = 0; i < count; i++)
        if (sections[i].sh_flags & SHF_ALLOC && sections[i].sh_type != SHT_NOBITS)
            add_block(&(struct extent){.start = sections[i].sh_addr, .end = sections[i].sh_addr},
                      layout);
}

static void keep_longest_of_each_start(struct layout *layout) {
    size_t kept = 0;
    ARRAY_EACH (block, layout->blocks) {
        struct block *last = kept ? &layout->blocks.items[kept - 1] : NULL;
        if (!last || last->extent.start != block->extent.start)
            layout->blocks.items[kept++] = *block;
        else if (last->extent.end < block->extent.end)
            *last = *block;
    }
    layout->blocks.count = kept;
}

/* For a function of unknown size: where the filler before `limit` starts. */
static uint64_t end_of_code(const struct layout *layout, uint64_t start, uint64_t limit) {
    uint64_t at = start, end = limit;
    struct instruction next;
    for (; at < limit && limit - start <= SIZELESS_MOST && layout_decode(layout, at, &next);
         at += next.size)
        end = next.flow == FLOW_NOTHING ? end : at + next.size;
    return at == limit ? end : limit;
}

/* Past the usual alignment, an aligned table may start. */
static uint64_t padding_limit(const struct layout *layout, uint64_t end, uint64_t next) {
    return layout->reserves_no_ops ? next : MIN(next, roundup(end, USUAL_ALIGNMENT));
}

static void measure_gaps(struct layout *layout) {
    uint64_t covered = 0, code_end = 0;
    for (size_t i = 0; i < layout->blocks.count; i++) {
        struct block *block = &layout->blocks.items[i];
        struct extent *extent = &block->extent;
        if (extent->start >= code_end)
            code_end = layout_code_end(layout, extent->start);
        bool is_last = i + 1 == layout->blocks.count || block[1].extent.start >= code_end;
        uint64_t next = is_last ? code_end : block[1].extent.start;
        if (extent->end > code_end || extent->end < extent->start)
            extent->end = code_end ? end_of_code(layout, extent->start, next) : extent->start;
        bool has_gap = extent->start < extent->end && covered <= extent->end &&
                       next - extent->end <= PADDING_MOST;
        block->gap_end = has_gap ? padding_limit(layout, extent->end, next) : extent->end;
        covered = MAX(extent->end, covered);
    }
}

struct layout layout_read(const struct elf_file *elf, struct elf_file *names) {
    struct layout layout = {.elf = elf,
                            .walks = mem_zeroed(1, sizeof *layout.walks),
                            .reserves_no_ops = elf_file_section(elf, PATCHABLE_ENTRIES)};
    unwind_entries_visit(elf, add_block, &layout);
    add_undescribed_functions(&layout, names);
    add_section_starts(&layout);
    SORT_BY(layout.blocks, extent.start);
    keep_longest_of_each_start(&layout);
    measure_gaps(&layout);
    layout.finder = FINDER_FOR(layout.blocks, extent.start);
    return layout;
}

void layout_free(struct layout *layout) {
    mem_free(layout->blocks.items);
    finder_free(&layout->finder);
    buffer_free(layout->walks);
    mem_free(layout->walks);
}

struct block *layout_block(const struct layout *layout, uint64_t address) {
    size_t before = finder_count_up_to(&layout->finder, layout->blocks.items, address);
    return before ? &layout->blocks.items[before - 1] : NULL;
}

struct blocks layout_blocks_near(const struct layout *layout, uint64_t address) {
    struct block *last = layout_block(layout, address + machine.hop_reach), *first = last;
    if (!last)
        return (struct blocks){0};
    while (first > layout->blocks.items && first->extent.start + machine.hop_reach > address)
        first--;
    return (struct blocks){first, last + 1 - first};
}

uint64_t layout_code_end(const struct layout *layout, uint64_t address) {
    const Elf64_Phdr *segment = elf_file_segment_at(layout->elf, address);
    if (!segment || !(segment->p_flags & PF_X))
        return 0;
    return address + elf_file_bytes_at(layout->elf, address).size;
}

bool layout_decode(const struct layout *layout, uint64_t address, struct instruction *instruction) {
    return machine_decode(elf_file_bytes_at(layout->elf, address), address, instruction);
}

uint64_t layout_site(const struct layout *layout, const struct block *block) {
    struct instruction first;
    bool marked = layout_decode(layout, block->extent.start, &first) && first.flow == FLOW_MARKER;
    return block->extent.start + (marked ? first.size : 0);
}
