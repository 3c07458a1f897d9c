/* The program and its libraries, as loaded. Use these only inside the guard. */
#pragma once

#include "collector/elf_file.h"

#include <link.h>
#include <stdbool.h>

/* What a module is, wherever and however often it is loaded. Never freed. */
struct module_file {
    const char *path, *name; /* name: the path's last part */
    const char *build_id;
    struct elf_file *elf; /* use module_elf */
    uint64_t recorded;    /* see registry.c */
};

struct loaded_module {
    struct module_file *file;
    uintptr_t bias, start, end;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    bool is_program;
};

/* The module's file, mapped on first use; NULL if it cannot be read or is no longer the one loaded.
 */
struct elf_file *module_elf(const struct loaded_module *module);
