#include "lib/code/padding.h"

#include "lib/code/walk.h"

/* Bytes between two sections belong to neither, so they are free. */
static bool is_between_sections(const struct layout *layout, uint64_t at) {
    const Elf64_Shdr *section = elf_file_section_at(layout->elf, at - 1);
    return section && section->sh_addr + section->sh_size == at &&
           !elf_file_section_at(layout->elf, at);
}

/* Assemblers and linkers fill with traps, or with as few no-ops as they can. A run of one-byte
 * no-ops is no more likely than data, unless the compiler was asked for it. */
static bool is_filler(const struct layout *layout, uint64_t at, uint64_t end) {
    struct instruction next, last = {0};
    for (; at < end; at += next.size, last = next) {
        if (!layout_decode(layout, at, &next) || !instruction_is_filler(&next))
            return false;
        bool is_odd = last.size && (next.flow != last.flow ||
                                    (next.flow == FLOW_NOTHING && next.size + last.size == 2));
        if (is_odd && !layout->reserves_no_ops)
            return false;
    }
    return at == end;
}

static bool serves_alignment(const struct layout *layout, uint64_t start, uint64_t end) {
    return end - start < (end & -end) || layout->reserves_no_ops;
}

static bool stops_at_end(const struct layout *layout, const struct extent *extent) {
    struct instruction last;
    return walk_decode_around(layout, extent->end - 1, &last) && instruction_ends_code(&last);
}

static bool is_padding(struct reference_search *search, const struct block *block) {
    const struct layout *layout = search->layout;
    uint64_t start = block->extent.end, end = block->gap_end;
    return (is_between_sections(layout, start) ||
            (serves_alignment(layout, start, end) && is_filler(layout, start, end))) &&
           !references_exist(search, start, end, REFERENCE_ANY) &&
           stops_at_end(layout, &block->extent);
}

bool padding_is_free(struct reference_search *search, struct block *block) {
    if (!block->gap_checked && block->gap_end > block->extent.end && !is_padding(search, block))
        block->gap_end = block->extent.end;
    block->gap_checked = true;
    return block->gap_end > block->extent.end;
}
