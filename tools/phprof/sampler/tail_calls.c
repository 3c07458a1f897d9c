#include "tools/phprof/sampler/tail_calls.h"

#include "lib/base/hash.h"

/* Of an IFUNC, or of a name with several versions. */
#define UNKNOWN_ADDRESS UINT64_MAX

static void index_slots(struct code_file *file, struct elf_symbols symbols) {
    size_t count;
    const Elf64_Shdr *sections = elf_file_sections(file->elf, &count);
    for (size_t i = 0; i < count; i++) {
        struct elf_relocations relocations = elf_file_relocations(file->elf, &sections[i]);
        for (size_t j = 0; sections[i].sh_flags & SHF_ALLOC && j < relocations.count; j++) {
            size_t symbol = ELF64_R_SYM(relocations.items[j].r_info);
            if (symbol && symbol < symbols.count &&
                is_call_slot(ELF64_R_TYPE(relocations.items[j].r_info)))
                map_put(&file->links.slots, relocations.items[j].r_offset,
                        (uintptr_t)elf_string(symbols.names, symbols.items[symbol].st_name));
        }
    }
}

static void index_exports(struct code_file *file, struct elf_symbols symbols) {
    for (const Elf64_Sym *symbol = symbols.items; symbols.count--; symbol++) {
        int type = ELF64_ST_TYPE(symbol->st_info);
        if (symbol->st_shndx == SHN_UNDEF || !symbol->st_value ||
            (type != STT_FUNC && type != STT_GNU_IFUNC))
            continue;
        uint64_t key = hash_text(elf_string(symbols.names, symbol->st_name), 0);
        uint64_t known = map_get(&file->links.exports, key);
        bool is_certain = type == STT_FUNC && (!known || known == symbol->st_value);
        map_put(&file->links.exports, key, is_certain ? symbol->st_value : UNKNOWN_ADDRESS);
    }
}

static const struct links *links_of(struct code_file *file) {
    if (!file->links.are_indexed && file->elf && !file->is_library) {
        struct elf_symbols symbols = elf_file_symbols(file->elf, SHT_DYNSYM);
        index_slots(file, symbols);
        index_exports(file, symbols);
    }
    file->links.are_indexed = true;
    return &file->links;
}

static uint32_t function_at(struct code_files *files, struct code_file *file, uint64_t address) {
    if (!elf_file_bytes_at(file->elf, address).size)
        return NONE;
    const struct place *place = code_file_place(files, file, address);
    bool is_start = place->rule && place->role != PLACE_LINKAGE && place->function_start == address;
    return is_start ? place->function : NONE;
}

/* Of files that define the name, the one in which the call went on is the likeliest. */
static uint32_t function_of_slot(struct address_space *space, struct code_file *user, uint64_t slot,
                                 struct code_file *inner) {
    const char *name = map_get_pointer(&links_of(user)->slots, slot);
    if (!name)
        return NONE;
    uint64_t key = hash_text(name, 0),
             address = inner ? map_get(&links_of(inner)->exports, key) : 0;
    for (size_t i = 0; !address && i < space->regions.count; i++)
        if ((inner = space->regions.items[i].file))
            address = map_get(&links_of(inner)->exports, key);
    return address ? function_at(space->files, inner, address) : NONE;
}

static uint32_t decode_call(struct address_space *space, struct code_file *file, uint64_t next,
                            struct code_file *inner) {
    struct elf_bytes call = elf_file_bytes_at(file->elf, next - SLOT_CALL_SIZE);
    if (call.size < SLOT_CALL_SIZE)
        return NONE;
    uint64_t target = direct_call_target(call.bytes + SLOT_CALL_SIZE - DIRECT_CALL_SIZE, next);
    uint32_t function = target ? function_at(space->files, file, target) : NONE;
    if (function != NONE)
        return function;
    struct elf_bytes entry = elf_file_bytes_at(file->elf, target);
    uint64_t slot = target && entry.size >= LINKAGE_ENTRY_SIZE
                        ? slot_of_linkage(entry.bytes, target)
                        : slot_of_call(call.bytes, next);
    return slot ? function_of_slot(space, file, slot, inner) : NONE;
}

uint32_t function_called_before(struct address_space *space, const struct region *region,
                                uint64_t return_address, struct code_file *inner) {
    struct code_file *file = region->file;
    uint64_t next = return_address - region->bias, known = map_get(&file->links.callees, next);
    if (!known && file->elf && elf_file_is_native(file->elf))
        map_put(&file->links.callees, next, known = decode_call(space, file, next, inner) + 1ULL);
    return (uint32_t)(known - 1);
}
