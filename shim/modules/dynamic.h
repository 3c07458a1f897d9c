/* A loaded module's dynamic symbols and relocations, read where the loader reads them. dlsym will
 * not do: it can allocate, takes the loader's lock, and changes what dlerror says. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct relocations {
    const ElfW(Rela) * items;
    size_t count;
};

struct dynamic {
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint32_t *gnu_hash, *sysv_hash;
    const ElfW(Half) * versions;
    const ElfW(Verneed) * needed_versions;
    const ElfW(Verdef) * defined_versions;
    struct relocations relative, data, calls; /* `data` may hold relative ones too */
    const uintptr_t *packed_relative;
    size_t packed_relative_count;
};

void dynamic_read(struct dynamic *dynamic, const struct dl_phdr_info *module);

const ElfW(Sym) * dynamic_symbol_of(const struct dynamic *dynamic, const ElfW(Rela) * relocation);
const char *dynamic_name(const struct dynamic *dynamic, const ElfW(Sym) * symbol);
const char *dynamic_version(const struct dynamic *dynamic, const ElfW(Sym) * symbol); /* or NULL */

/* The module's definition of `name`: that of `version`, or else the default one. */
const ElfW(Sym) *
    dynamic_find(const struct dynamic *dynamic, const char *name, const char *version);

/* The relocation at `index` of those that can name a symbol, or NULL past the last. */
const ElfW(Rela) * dynamic_relocation(const struct dynamic *dynamic, size_t index);

bool symbol_is_function(const ElfW(Sym) * symbol);
bool symbol_is_indirect(const ElfW(Sym) * symbol);
