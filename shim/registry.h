/* The functions that the process has met. Use these only inside the guard. */
#pragma once

#include "collector/tables/tables.h"
#include "shim/modules/definitions.h"
#include "shim/record/diversion.h"

/* Never freed. */
struct function_record {
    struct module_file *file; /* NULL for marks and generated code */
    uint64_t offset, size;    /* size: 0 when unknown */
    const char *name;
    enum kind kind;
    bool excluded;
    bool by_address; /* it is told by its address, so calls under any other name there count too */
    recorded_ref recorded;
    struct detour *patch;
};

/* The first source to reach a function decides its kind. `module` may be NULL. */
struct function_record *function_for(const struct loaded_module *module, uint64_t offset,
                                     const char *name, enum kind kind);
/* Sets `by_address`. */
void function_mark_shared(struct function_record *function, const struct loaded_module *module);
struct function_record *function_for_hook(uintptr_t address);
/* Makes hooks at `address` mean this function. */
void function_set_hooked(uintptr_t address, struct function_record *function);
bool function_is_patched(struct definition definition, const char *name);
