#include "shim/marks/names.h"

#include "lib/base/buffer.h"
#include "shim/modules/registry.h"
#include "shim/storage/notes.h"

#include <string.h>

#define NULL_NAME "(null)"
#define OTHER_NAMES "(other names)"
enum { MOST_NAMES = 1 << 17, MOST_NAME_BYTES = 16 << 20, QUOTED_BYTES = 40 };

static struct {
    struct map records; /* by hash and kind */
    size_t count, bytes;
    bool full; /* `records` will not change again, and so can be read outside the guard */
} names;

static struct function_record *known_record(uint64_t hash, enum kind kind) {
    return map_get_pointer(&names.records, hash + kind);
}

uint64_t name_key(const char *name, enum kind kind) {
    uint64_t hash = name_hash(name);
    bool is_other = __atomic_load_n(&names.full, __ATOMIC_ACQUIRE) && !known_record(hash, kind);
    return is_other ? name_hash(OTHER_NAMES) : hash;
}

static struct function_record *new_record(const char *name, enum kind kind) {
    if (!name) {
        note("a mark's name is a null pointer; it is shown as " NULL_NAME);
        return function_for(NULL, 0, NULL_NAME, kind);
    }
    if (strnlen(name, LONGEST_NAME + 1) <= LONGEST_NAME)
        return function_for(NULL, 0, name, kind);
    note("a mark's name is too long, and is cut to %d bytes: \"%.*s...\"", LONGEST_NAME,
         QUOTED_BYTES, name);
    struct buffer cut = {0};
    buffer_add(&cut, name, LONGEST_NAME);
    struct function_record *record = function_for(NULL, 0, buffer_text(&cut), kind);
    buffer_free(&cut);
    return record;
}

struct function_record *name_record(const char *name, enum kind kind) {
    uint64_t hash = name_hash(name);
    struct function_record *record = known_record(hash, kind);
    if (record)
        return record;
    if (!names.full && (names.count >= MOST_NAMES || names.bytes >= MOST_NAME_BYTES)) {
        note("marks have too many distinct names: all after the first %zu are "
             "shown as " OTHER_NAMES,
             names.count);
        __atomic_store_n(&names.full, true, __ATOMIC_RELEASE);
    }
    if (names.full)
        return function_for(NULL, 0, OTHER_NAMES, kind);
    record = new_record(name, kind);
    map_put(&names.records, hash + kind, (uintptr_t)record);
    names.count++;
    names.bytes += strlen(record->name);
    return record;
}

/* A plugin's literal is safe only for the plugin's own sites, whose edges go when it is unloaded.
 */
bool name_is_literal(const char *name, uintptr_t site) {
    const struct loaded_module *module = module_at((uintptr_t)name);
    if (!module || !(module->at_start || module_holds(module, site)))
        return false;
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)name - module->bias - segment->p_vaddr < segment->p_memsz)
            return !(segment->p_flags & PF_W);
    }
    return false;
}
