#include "tools/phprof/list/hooks.h"

#include "lib/base/strings.h"
#include "lib/code/machine.h"

uint64_t hooks_slot(const struct elf_file *elf) {
    size_t hook = elf_file_import(elf, "__cyg_profile_func_enter"), count;
    const Elf64_Shdr *sections = elf_file_sections(elf, &count);
    for (const Elf64_Shdr *section = sections; hook && count--; section++) {
        struct elf_relocations relocations = elf_file_relocations(elf, section);
        for (size_t i = 0; i < relocations.count; i++)
            if (ELF64_R_SYM(relocations.items[i].r_info) == hook)
                return relocations.items[i].r_offset;
    }
    return 0;
}

bool hooks_or_marks_in(const struct elf_file *elf) {
    struct elf_symbols symbols = elf_file_symbols(elf, SHT_DYNSYM);
    for (const Elf64_Sym *symbol = symbols.items; symbols.count--; symbol++) {
        const char *name = elf_string(symbols.names, symbol->st_name);
        if (symbol->st_shndx == SHN_UNDEF &&
            (starts_with(name, "__cyg_profile_func_") || starts_with(name, "phprof_")))
            return true;
    }
    return false;
}

static bool decode(const struct elf_file *elf, uint64_t address, struct instruction *instruction) {
    return machine_decode(elf_file_bytes_at(elf, address), address, instruction);
}

static bool uses(const struct instruction *instruction, uint64_t slot) {
    return instruction->accesses == slot || instruction->mentions == slot;
}

/* Whether this is the procedure linkage table's entry for the slot. */
static bool leads_to(const struct elf_file *elf, uint64_t address, uint64_t slot) {
    struct instruction first;
    if (!decode(elf, address, &first))
        return false;
    return (first.flow != FLOW_MARKER || decode(elf, address + first.size, &first)) &&
           uses(&first, slot);
}

bool hooks_called_by(const struct elf_file *elf, uint64_t slot,
                     const struct elf_function *function) {
    struct instruction next;
    for (uint64_t at = function->address;
         at - function->address < function->size && decode(elf, at, &next); at += next.size)
        if (uses(&next, slot) ||
            (next.flow == FLOW_CALL && next.target && leads_to(elf, next.target, slot)))
            return true;
    return false;
}
