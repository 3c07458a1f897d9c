/* An ELF file's functions, as a list and by address. */
#include "lib/elf/elf_view.h"

#include <string.h>

static const char *without_version(struct elf_file *elf, const char *name) {
    const char *version = strchr(name, '@');
    if (!version)
        return name;
    char *copy = mem_string(name);
    copy[version - name] = '\0';
    ARRAY_PUSH(elf->unversioned_names, copy);
    return copy;
}

static void add_functions(struct elf_file *elf, struct elf_symbols symbols) {
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *symbol = &symbols.items[i];
        elf_prefetch_name(symbols, i);
        int type = ELF64_ST_TYPE(symbol->st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_string(symbols.names, symbol->st_name);
        struct elf_function function = {
            .name = without_version(elf, name),
            .address = symbol->st_value,
            .size = symbol->st_size,
            .binding = ELF64_ST_BIND(symbol->st_info),
            .indirect = type == STT_GNU_IFUNC,
        };
        function.versioned = function.name != name;
        if (*function.name)
            ARRAY_PUSH(elf->functions, function);
    }
}

static void list_functions(struct elf_file *elf) {
    elf->functions.count = 0;
    add_functions(elf, elf_file_symbols(elf, elf_file_is_stripped(elf) ? SHT_DYNSYM : SHT_SYMTAB));
    if (elf->outer) /* packed symbols leave out the exported ones */
        add_functions(elf, elf_file_symbols(elf->outer, SHT_DYNSYM));
    elf->functions_listed = true;
}

const struct elf_function *elf_file_functions(struct elf_file *elf, size_t *count) {
    if (!elf->functions_listed)
        list_functions(elf);
    *count = elf->functions.count;
    return elf->functions.items;
}

bool elf_function_is_better_known(const struct elf_function *one,
                                  const struct elf_function *other) {
    if (one->indirect != other->indirect)
        return other->indirect; /* the code at that address is the resolver */
    if ((one->binding == STB_LOCAL) != (other->binding == STB_LOCAL))
        return other->binding == STB_LOCAL;
    size_t underscores = strspn(one->name, "_"), other_underscores = strspn(other->name, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    size_t length = strlen(one->name), other_length = strlen(other->name);
    return length != other_length ? length < other_length : strcmp(one->name, other->name) < 0;
}

static void index_functions(struct elf_file *elf) {
    size_t count;
    elf_file_functions(elf, &count);
    map_reserve(&elf->by_address, count);
    ARRAY_EACH (function, elf->functions) {
        struct elf_function *best = map_get_pointer(&elf->by_address, function->address);
        if (!best || elf_function_is_better_known(function, best)) {
            function->next_here = best;
            map_put(&elf->by_address, function->address, (uintptr_t)function);
        } else {
            function->next_here = best->next_here;
            best->next_here = function;
        }
    }
}

const struct elf_function *elf_file_function_at(struct elf_file *elf, uint64_t address) {
    if (!map_count(&elf->by_address))
        index_functions(elf);
    return map_get_pointer(&elf->by_address, address);
}
