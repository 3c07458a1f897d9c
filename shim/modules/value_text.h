/* The text of a value that is a pointer. Use these only inside the guard. */
#pragma once

#include "collector/tables/value_tables.h"
#include "shim/modules/module.h"

/* What the pointer leads to, which need not be readable, or stay so. */
void value_read_text(uintptr_t address, char text[VALUE_TEXT_SIZE]);
/* The same for text that is known to be readable. */
void value_copy_text(const char *from, char text[VALUE_TEXT_SIZE]);

/* A function that only reads, and returns an object's text. */
struct accessor {
    const struct module_file *file;
    uint64_t offset;
};

/* NULL if the module has no function of that name. It is never freed. */
const struct accessor *accessor_named(const char *name, const struct loaded_module *module);
uintptr_t accessor_call(const struct accessor *accessor, uintptr_t object);

/* SYMBOL, SYMBOL+0x10 or MODULE+0x10; empty if the address lies in no module. */
void value_name_address(uintptr_t address, char text[VALUE_TEXT_SIZE]);
