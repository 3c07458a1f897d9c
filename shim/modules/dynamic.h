/* A loaded module's dynamic symbols and relocations, read where the loader reads them. dlsym will
 * not do: it can allocate, takes the loader's lock, and changes what dlerror says. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct relocations {
    const Elf64_Rela *items;
    size_t count;
};

struct dynamic {
    const Elf64_Sym *symbols;
    const char *strings, *soname; /* soname: or NULL */
    const void *init;
    const uint32_t *gnu_hash, *sysv_hash;
    const Elf64_Half *versions;
    const Elf64_Verneed *needed_versions;
    const Elf64_Verdef *defined_versions;
    struct relocations relative, data, calls; /* `data` may hold relative ones too */
    const uintptr_t *packed_relative;
    size_t packed_relative_count;
};

void dynamic_read(struct dynamic *dynamic, const struct dl_phdr_info *module);

const Elf64_Sym *dynamic_symbol_of(const struct dynamic *dynamic, const Elf64_Rela *relocation);
const char *dynamic_name(const struct dynamic *dynamic, const Elf64_Sym *symbol);
const char *dynamic_version(const struct dynamic *dynamic, const Elf64_Sym *symbol); /* or NULL */

const char *dynamic_oldest_version(const struct dynamic *dynamic); /* of its own, or NULL */

/* The module's definition of `name`: that of `version`, or else the default one. */
const Elf64_Sym *dynamic_find(const struct dynamic *dynamic, const char *name, const char *version);

/* The relocation at `index` of those that can name a symbol, or NULL past the last. */
const Elf64_Rela *dynamic_relocation(const struct dynamic *dynamic, size_t index);

bool symbol_is_function(const Elf64_Sym *symbol);
bool symbol_is_indirect(const Elf64_Sym *symbol);
