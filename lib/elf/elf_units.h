/* The packages, modules and classes in a file, as its symbols show them. */
#pragma once

#include "lib/elf/elf_file.h"

enum unit {
    UNIT_ADA,    /* a package or procedure at the top of the library */
    UNIT_MODULA, /* a module */
    UNIT_OBJC,   /* CLASS_CATEGORY, where the category may be empty */
    UNIT_GO,     /* with an empty name: any code from gccgo 11 or later */
};

bool elf_file_has_unit(struct elf_file *elf, enum unit unit, const char *name, size_t length);

/* Of the `length` bytes of an Ada symbol, how many come before the first double underscore. */
size_t ada_first_part(const char *symbol, size_t length);
