/* The functions that the process has met. Use these only inside the guard. */
#pragma once

#include "collector/settings/settings.h"
#include "collector/tables/tables.h"
#include "shim/modules/definitions.h"

/* Never freed. */
struct function_record {
    struct module_file *file; /* NULL for marks and generated code */
    uint64_t offset, size;    /* size: 0 when unknown */
    const char *name;
    enum kind kind;
    uint32_t counter, code_offset; /* see struct function_entry */
    bool excluded;
    bool by_address; /* it is told by its address, so calls under any other name there count too */
    recorded_ref recorded;
    const struct watch *watch; /* or NULL */
    struct detour *patch;      /* see patch/patched.c */
    uintptr_t moved_to;        /* its first instructions, or 0 */
    uint64_t moved;            /* what the board says of them, once it is called */
};

/* Forgets the functions of an earlier recording. */
void registry_start(struct settings *chosen, bool overview);

void registry_expect(size_t count); /* of functions to come */

/* Each function that the overview may stop timing has a counter. A lane must have room for this
 * many. */
extern HIDDEN uint32_t counters_needed;

/* The first source to reach a function decides its kind. `module` may be NULL. */
struct function_record *function_for(const struct loaded_module *module, uint64_t offset,
                                     const char *name, enum kind kind);
/* Sets `by_address`. */
void function_mark_shared(struct function_record *function, const struct loaded_module *module);
static inline uint64_t function_place_key(const struct module_file *file, uint64_t offset) {
    return map_mix(map_mix((uintptr_t)file, offset), 0);
}
