/* The functions that the process has met, and their names in the tables. Names are copied when
 * first seen, so the tables stay whole when a file is rebuilt or deleted. Only inside the guard. */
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
    recorded_ref recorded;
    struct diversion *patch, *by_address;
};

/* The first source to reach a function decides its kind. `module` may be NULL. */
struct function_record *function_for(const struct loaded_module *module, uint64_t offset,
                                     const char *name, enum kind kind);
struct function_record *function_for_hook(uintptr_t address);
/* Makes hooks at `address` mean this function. */
void function_set_hooked(uintptr_t address, struct function_record *function);
bool function_is_patched(struct definition definition, const char *name);

/* These add to the tables, and return 0 when there is no room. */
table_ref function_ref(struct function_record *function);
table_ref call_ref(struct call_entry call);
table_ref string_ref(const char *text);
table_ref record_ref(const void *record, size_t size);
struct place place_of(uintptr_t address);

void registry_note_unload(struct module_file *file);
