#include "lib/code/references.h"

#include "lib/code/walk.h"

#include <sys/param.h>

enum { SIEVE_BITS_A_BLOCK = 256, SIEVE_BITS_ANYWAY = 1 << 24 };
enum { ARRIVALS_ENOUGH = 32, TABLES_IN_A_BATCH = 64 };

struct reference_search references_begin(const struct layout *layout, uint64_t low, uint64_t high) {
    uint64_t wanted = MAX(layout->blocks.count * SIEVE_BITS_A_BLOCK, SIEVE_BITS_ANYWAY), bits = 8;
    while (bits < MIN(wanted, high - low))
        bits *= 2;
    return (struct reference_search){
        .layout = layout,
        .absolute = elf_file_header(layout->elf)->e_type == ET_EXEC,
        .low = low,
        .span = high - low,
        .sieve = {mem_zeroed(bits / 8 + 1, 1), bits - 1},
    };
}

void references_free(struct reference_search *search) {
    mem_free(search->sieve.bits);
    mem_free(search->found.items);
    mem_free(search->tables.items);
    mem_free(search->answer.list.items);
    finder_free(&search->finder);
    map_free(&search->arrivals);
}

void references_watch(struct reference_search *search, uint64_t start, uint64_t end) {
    struct sieve sieve = search->sieve;
    for (uint64_t at = start; at < end && start - search->low < search->span; at = (at | 7) + 1)
        sieve.bits[(at & sieve.mask) / 8] |= ((1 << MIN(end - at, 8)) - 1) << at % 8;
    sieve.bits[sieve.mask / 8 + 1] = sieve.bits[0]; /* for sieve_bits to read on */
}

static bool is_entry_for(const struct layout *layout, uint64_t entry, uint64_t address) {
    const struct block *block = entry <= address ? layout_block(layout, address) : NULL;
    return block && block->extent.start == entry;
}

/* Calls, tail calls and pointers only show that an entry is one, and there may be millions. */
static bool has_enough_like(struct reference_search *search, struct reference reference) {
    if (reference.kind == REFERENCE_ACCESS)
        return false;
    uint64_t key = reference.to * REFERENCE_ANY + reference.kind;
    uint64_t kept = map_get(&search->arrivals, key);
    if (kept < ARRIVALS_ENOUGH && is_entry_for(search->layout, reference.to, reference.to))
        map_put(&search->arrivals, key, kept + 1);
    return kept == ARRIVALS_ENOUGH;
}

void references_keep(struct reference_search *search, struct reference reference) {
    if (is_entry_for(search->layout, reference.to, reference.from) ||
        (sieve_bits(search->sieve, reference.to) & 1 && !has_enough_like(search, reference)))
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

static void drop_false_tables(struct reference_search *search) {
    struct reference *tables = search->tables.items;
    for (size_t i = search->tables_checked; i < search->tables.count; i++)
        if (table_target(search->layout, tables[i].to, tables[i].to))
            tables[search->tables_checked++] = tables[i];
    search->tables.count = search->tables_checked;
}

/* They are checked in batches, so that their first rows have time to reach the cache. */
void references_offer_table(struct reference_search *search, uint64_t from, uint64_t table) {
    __builtin_prefetch(elf_file_bytes_at(search->layout->elf, table).bytes);
    ARRAY_PUSH(search->tables, (struct reference){from, table, REFERENCE_TABLE});
    if (search->tables.count - search->tables_checked == TABLES_IN_A_BATCH)
        drop_false_tables(search);
}

/* A table's length is not stated: it ends at the next table, or at a row that is not code. */
static void search_tables(struct reference_search *search) {
    drop_false_tables(search);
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
    search->finder = FINDER_FOR(search->found, to);
}

/* Hops are the commonest references, but only the code nearby can have them. */
const struct reference *references_to(struct reference_search *search, uint64_t start, uint64_t end,
                                      size_t *count) {
    const struct elf_file *elf = search->layout->elf;
    const Elf64_Phdr *segment = elf_file_segment_at(elf, start);
    struct references *answer = &search->answer;
    answer->list.count = 0;
    if (segment)
        machine_find_hops(elf_file_bytes_at(elf, segment->p_vaddr), segment->p_vaddr, start, end,
                          answer);
    for (size_t i = finder_count_up_to(&search->finder, search->found.items, start - 1);
         i < search->found.count && search->found.items[i].to < end; i++)
        ARRAY_PUSH(answer->list, search->found.items[i]);
    *count = answer->list.count;
    return answer->list.items;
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

bool references_exist(struct reference_search *search, uint64_t start, uint64_t end,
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
