#include "lib/code/references.h"

#include "lib/code/walk.h"

#include <string.h>

struct reference_search references_begin(const struct layout *layout, uint64_t low, uint64_t high) {
    return (struct reference_search){
        .layout = layout,
        .absolute = elf_file_header(layout->elf)->e_type == ET_EXEC,
        .low = low,
        .span = high - low,
        .watched = mem_zeroed((high - low) / 8 + 1, 1),
        .entries = mem_zeroed((high - low) / 8 + 1, 1),
    };
}

void references_free(struct reference_search *search) {
    mem_free(search->watched);
    mem_free(search->entries);
    mem_free(search->found.items);
    mem_free(search->tables.items);
}

static void set_bit(const struct reference_search *search, uint8_t *bitmap, uint64_t address) {
    uint64_t index = address - search->low;
    if (index < search->span)
        bitmap[index / 8] |= 1 << index % 8;
}

void references_watch(struct reference_search *search, uint64_t start, uint64_t end) {
    for (uint64_t at = start; at < end; at++)
        set_bit(search, search->watched, at);
}

void references_expect_calls(struct reference_search *search, uint64_t entry) {
    set_bit(search, search->entries, entry);
}

void references_keep(struct reference_search *search, struct reference reference) {
    bool may_be_loop = reference.kind == REFERENCE_JUMP || reference.kind == REFERENCE_TABLE;
    if (may_be_loop || reference.kind == REFERENCE_ACCESS ||
        !references_bit(search->entries, reference.to - search->low))
        ARRAY_PUSH(search->found, reference);
}

/* Where the table's row leads, or 0 if that is not code. */
static uint64_t table_target(const struct layout *layout, uint64_t table, uint64_t row) {
    struct elf_bytes rest = elf_file_bytes_at(layout->elf, row);
    int32_t offset;
    if (rest.size < sizeof offset)
        return 0;
    memcpy(&offset, rest.bytes, sizeof offset);
    return offset && layout_code_end(layout, table + offset) ? table + offset : 0;
}

void references_offer_table(struct reference_search *search, uint64_t from, uint64_t table) {
    if (table_target(search->layout, table, table))
        ARRAY_PUSH(search->tables, (struct reference){from, table, REFERENCE_TABLE});
}

/* A table's length is not stated: it ends at the next table, or at a row that is not code. */
static void search_tables(struct reference_search *search) {
    struct reference *tables = search->tables.items;
    size_t count = search->tables.count;
    SORT_BY(search->tables, to);
    for (size_t i = 0; i < count; i++) {
        uint64_t end = i + 1 < count ? tables[i + 1].to : UINT64_MAX, target;
        for (uint64_t row = tables[i].to;
             row < end && (target = table_target(search->layout, tables[i].to, row));
             row += sizeof(int32_t))
            references_offer(search, tables[i].from, target, REFERENCE_TABLE);
    }
}

static void search_words(struct reference_search *search, struct elf_bytes data, size_t first) {
    uint64_t word;
    for (size_t at = first; at + sizeof word <= data.size; at += sizeof word) {
        memcpy(&word, data.bytes + at, sizeof word);
        references_offer(search, 0, word, REFERENCE_DATA);
    }
}

static void search_relocations(struct reference_search *search, struct elf_relocations relocations,
                               const Elf64_Shdr *ignored) {
    for (size_t i = 0; i < relocations.count; i++)
        if (!ignored || relocations.items[i].r_offset - ignored->sh_addr >= ignored->sh_size)
            references_offer(search, 0, relocations.items[i].r_addend, REFERENCE_DATA);
}

/* Position-independent code keeps addresses in relocations, or for packed ones in writable data.
 * The list of -fpatchable-function-entry's padding is there for tools like this one. */
static void search_data(struct reference_search *search) {
    const struct elf_file *elf = search->layout->elf;
    const Elf64_Shdr *patchable = elf_file_section(elf, PATCHABLE_ENTRIES);
    bool packed = elf_file_section(elf, ".relr.dyn");
    size_t count;
    const Elf64_Shdr *sections = elf_file_sections(elf, &count);
    for (const Elf64_Shdr *section = sections; count--; section++) {
        struct elf_bytes data = elf_file_contents(elf, section);
        if ((section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC || section == patchable)
            continue;
        if (section->sh_type == SHT_RELA)
            search_relocations(search, elf_file_relocations(elf, section), patchable);
        else if (section->sh_type == SHT_PROGBITS &&
                 (search->absolute || (packed && section->sh_flags & SHF_WRITE)))
            search_words(search, data, -section->sh_addr % sizeof(uint64_t));
    }
}

/* A local label is reached only by references that are found anyway. */
static void search_symbols(struct reference_search *search, struct elf_symbols symbols) {
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *symbol = &symbols.items[i];
        int type = ELF64_ST_TYPE(symbol->st_info);
        if (type != STT_TLS && symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
            (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL || type == STT_FUNC || type == STT_OBJECT))
            references_offer(search, 0, symbol->st_value,
                             type == STT_OBJECT ? REFERENCE_ACCESS : REFERENCE_DATA);
    }
}

/* Data can share a segment with code, so sections are the better guide. */
static void search_code(struct reference_search *search) {
    size_t count;
    const Elf64_Shdr *sections = elf_file_sections(search->layout->elf, &count);
    for (const Elf64_Shdr *section = sections; count--; section++)
        if (section->sh_flags & SHF_EXECINSTR)
            machine_find_references(elf_file_contents(search->layout->elf, section),
                                    section->sh_addr, search);
}

void references_find(struct reference_search *search, const struct elf_file *names) {
    search_code(search);
    search_tables(search);
    search_data(search);
    search_symbols(search, elf_file_symbols(names, SHT_SYMTAB));
    search_symbols(search, elf_file_symbols(search->layout->elf, SHT_DYNSYM));
    SORT_BY(search->found, to);
}

const struct reference *references_to(const struct reference_search *search, uint64_t start,
                                      uint64_t end, size_t *count) {
    size_t first = COUNT_UP_TO(search->found.items, search->found.count, to, start - 1);
    size_t last = first;
    while (last < search->found.count && search->found.items[last].to < end)
        last++;
    *count = last - first;
    return *count ? &search->found.items[first] : NULL;
}

bool reference_is_real(const struct reference_search *search, const struct reference *reference,
                       struct instruction *jump) {
    struct instruction source;
    *jump = (struct instruction){0};
    if (reference->kind == REFERENCE_DATA || reference->kind == REFERENCE_TABLE ||
        !walk_decode_around(search->layout, reference->from, &source))
        return true;
    if (source.target == reference->to && source.flow != FLOW_CALL)
        *jump = source;
    return source.target == reference->to || source.accesses == reference->to ||
           (source.mentions == reference->to && reference->kind != REFERENCE_ACCESS);
}

bool references_exist(const struct reference_search *search, uint64_t start, uint64_t end,
                      enum reference_kind kind) {
    size_t count;
    const struct reference *references = references_to(search, start, end, &count);
    struct instruction jump;
    for (size_t i = 0; i < count; i++)
        if ((kind == REFERENCE_ANY || references[i].kind == kind) &&
            reference_is_real(search, &references[i], &jump))
            return true;
    return false;
}
