#include "shim/modules/dynamic.h"

#include <string.h>

#ifndef DT_RELR /* before glibc 2.36 */
enum { DT_RELRSZ = 35, DT_RELR = 36 };
#endif

enum { VERSION_INDEX = 0x7fff, VERSION_HIDDEN = 0x8000 };

static const Elf64_Dyn *dynamic_section(const struct dl_phdr_info *module) {
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const Elf64_Dyn *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
    return NULL;
}

void dynamic_read(struct dynamic *dynamic, const struct dl_phdr_info *module) {
    *dynamic = (struct dynamic){0};
    size_t soname = 0;
    for (const Elf64_Dyn *entry = dynamic_section(module); entry && entry->d_tag; entry++) {
        /* The loader adds the bias to some entries, and only where the section is writable. */
        uintptr_t value = entry->d_un.d_val;
        const void *address =
            (const void *)(value < module->dlpi_addr ? value + module->dlpi_addr : value);
        switch (entry->d_tag) {
        // clang-format off
        case DT_SYMTAB: dynamic->symbols = address; break;
        case DT_STRTAB: dynamic->strings = address; break;
        case DT_INIT: dynamic->init = address; break;
        case DT_SONAME: soname = value; break;
        case DT_GNU_HASH: dynamic->gnu_hash = address; break;
        case DT_HASH: dynamic->sysv_hash = address; break;
        case DT_VERSYM: dynamic->versions = address; break;
        case DT_VERNEED: dynamic->needed_versions = address; break;
        case DT_VERDEF: dynamic->defined_versions = address; break;
        case DT_RELA: dynamic->relative.items = address; break;
        case DT_RELASZ: dynamic->data.count = value / sizeof(Elf64_Rela); break;
        case DT_RELACOUNT: dynamic->relative.count = value; break;
        case DT_JMPREL: dynamic->calls.items = address; break;
        case DT_PLTRELSZ: dynamic->calls.count = value / sizeof(Elf64_Rela); break;
        case DT_RELR: dynamic->packed_relative = address; break;
        case DT_RELRSZ: dynamic->packed_relative_count = value / sizeof(uintptr_t); break;
        default: break;
            // clang-format on
        }
    }
    if (soname && dynamic->strings)
        dynamic->soname = dynamic->strings + soname;
    if (dynamic->relative.items) {
        dynamic->data.items = dynamic->relative.items + dynamic->relative.count;
        dynamic->data.count -= dynamic->relative.count;
    }
}

const Elf64_Rela *dynamic_relocation(const struct dynamic *dynamic, size_t index) {
    if (index < dynamic->data.count)
        return &dynamic->data.items[index];
    index -= dynamic->data.count;
    return index < dynamic->calls.count ? &dynamic->calls.items[index] : NULL;
}

const Elf64_Sym *dynamic_symbol_of(const struct dynamic *dynamic, const Elf64_Rela *relocation) {
    size_t index = ELF64_R_SYM(relocation->r_info);
    return index ? &dynamic->symbols[index] : NULL;
}

const char *dynamic_name(const struct dynamic *dynamic, const Elf64_Sym *symbol) {
    return dynamic->strings + symbol->st_name;
}

static const void *following(const void *entry, size_t offset) {
    return offset ? (const char *)entry + offset : NULL;
}

static unsigned version_word(const struct dynamic *dynamic, const Elf64_Sym *symbol) {
    return dynamic->versions ? dynamic->versions[symbol - dynamic->symbols] : VER_NDX_GLOBAL;
}

static const char *version_at(const struct dynamic *dynamic, unsigned index) {
    if (index <= VER_NDX_GLOBAL)
        return NULL;
    for (const Elf64_Verdef *own = dynamic->defined_versions; own;
         own = following(own, own->vd_next))
        if (own->vd_ndx == index)
            return dynamic->strings +
                   ((const Elf64_Verdaux *)((const char *)own + own->vd_aux))->vda_name;
    for (const Elf64_Verneed *file = dynamic->needed_versions; file;
         file = following(file, file->vn_next))
        for (const Elf64_Vernaux *need = following(file, file->vn_aux); need;
             need = following(need, need->vna_next))
            if ((need->vna_other & VERSION_INDEX) == index)
                return dynamic->strings + need->vna_name;
    return NULL;
}

const char *dynamic_version(const struct dynamic *dynamic, const Elf64_Sym *symbol) {
    return version_at(dynamic, version_word(dynamic, symbol) & VERSION_INDEX);
}

const char *dynamic_oldest_version(const struct dynamic *dynamic) {
    return dynamic->defined_versions ? version_at(dynamic, VER_NDX_GLOBAL + 1) : NULL;
}

static bool defines(const struct dynamic *dynamic, const Elf64_Sym *symbol, const char *name,
                    const char *version) {
    if (symbol->st_shndx == SHN_UNDEF || strcmp(dynamic_name(dynamic, symbol), name) != 0)
        return false;
    const char *own = version ? dynamic_version(dynamic, symbol) : NULL;
    return own ? !strcmp(own, version) : !(version_word(dynamic, symbol) & VERSION_HIDDEN);
}

static const Elf64_Sym *find_by_gnu_hash(const struct dynamic *dynamic, const char *name,
                                         const char *version) {
    uint32_t hash = 5381;
    for (const unsigned char *letter = (const unsigned char *)name; *letter; letter++)
        hash = hash * 33 + *letter;
    uint32_t bucket_count = dynamic->gnu_hash[0], first = dynamic->gnu_hash[1];
    const uint32_t *buckets = dynamic->gnu_hash + 4 + 2 * (size_t)dynamic->gnu_hash[2];
    const uint32_t *hashes = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if ((hashes[index - first] | 1) == (hash | 1) &&
            defines(dynamic, &dynamic->symbols[index], name, version))
            return &dynamic->symbols[index];
        if (hashes[index - first] & 1)
            break;
    }
    return NULL;
}

static const Elf64_Sym *find_by_sysv_hash(const struct dynamic *dynamic, const char *name,
                                          const char *version) {
    uint32_t hash = 0, bucket_count = dynamic->sysv_hash[0];
    for (const unsigned char *letter = (const unsigned char *)name; *letter; letter++) {
        hash = (hash << 4) + *letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const uint32_t *buckets = dynamic->sysv_hash + 2, *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index;
         index = chain[index])
        if (defines(dynamic, &dynamic->symbols[index], name, version))
            return &dynamic->symbols[index];
    return NULL;
}

const Elf64_Sym *dynamic_find(const struct dynamic *dynamic, const char *name,
                              const char *version) {
    if (dynamic->gnu_hash)
        return find_by_gnu_hash(dynamic, name, version);
    return dynamic->sysv_hash ? find_by_sysv_hash(dynamic, name, version) : NULL;
}

bool symbol_is_indirect(const Elf64_Sym *symbol) {
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

bool symbol_is_function(const Elf64_Sym *symbol) {
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC || symbol_is_indirect(symbol);
}
