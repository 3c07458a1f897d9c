#include "lib/elf/elf_units.h"

#include "lib/base/buffer.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"
#include "lib/elf/elf_view.h"

static uint64_t key_of(enum unit unit, const char *name, size_t length) {
    return XXH3_64bits_withSeed(name, length, unit);
}

size_t ada_first_part(const char *symbol, size_t length) {
    const char *end = memmem(symbol, length, "__", 2);
    return end ? (size_t)(end - symbol) : length;
}

/* The length of what is between `start` and `end` in a name; 0 if it lacks either. */
static size_t between(const char *name, const char *start, const char *end) {
    size_t around = strlen(start) + strlen(end);
    return starts_with(name, start) && ends_with(name, end) && strlen(name) > around
               ? strlen(name) - around
               : 0;
}

static void add_objc_unit(struct map *units, const char *name) {
    struct buffer class = {0};
    if (starts_with(name, "__objc_class_name_"))
        buffer_printf(&class, "%s_", name + strlen("__objc_class_name_"));
    if (starts_with(name, "__objc_category_name_"))
        buffer_add_text(&class, name + strlen("__objc_category_name_"));
    if (class.size)
        map_put(units, key_of(UNIT_OBJC, class.bytes, class.size), true);
    buffer_free(&class);
}

/* A unit has a flag NAME_E for its elaboration, or the binder's checksums NAMES and NAMEB. */
static void add_ada_unit(struct map *units, const char *name) {
    size_t length = between(name, "", "_E") + between(name, "", "S") + between(name, "", "B");
    if (length)
        map_put(units, key_of(UNIT_ADA, name, ada_first_part(name, length)), true);
}

static bool uses_gnat(struct elf_symbols symbols) {
    for (size_t i = 0; i < symbols.count; i++) {
        const char *name = elf_string(symbols.names, symbols.items[i].st_name);
        if (starts_with(name, "__gnat_") || ends_with(name, ".adb"))
            return true;
    }
    return false;
}

static void add_units(struct map *units, struct elf_symbols symbols) {
    bool has_ada = uses_gnat(symbols);
    for (size_t i = 0; i < symbols.count; i++) {
        const char *name = elf_string(symbols.names, symbols.items[i].st_name);
        size_t module = between(name, "_M2_", "_init");
        if (module)
            map_put(units, key_of(UNIT_MODULA, name + strlen("_M2_"), module), true);
        if (has_ada && ELF64_ST_TYPE(symbols.items[i].st_info) == STT_OBJECT)
            add_ada_unit(units, name);
        add_objc_unit(units, name);
        /* Go's runtime, in gccgo 11's spelling. Before that, an underscore was no escape. */
        if (between(name, "internal_1", "..types"))
            map_put(units, key_of(UNIT_GO, "", 0), true);
    }
}

bool elf_file_has_unit(struct elf_file *elf, enum unit unit, const char *name, size_t length) {
    if (!elf->units_listed) {
        add_units(&elf->units, elf_file_symbols(elf, SHT_DYNSYM));
        add_units(&elf->units, elf_file_symbols(elf_file_names(elf), SHT_SYMTAB));
        elf->units_listed = true;
    }
    return map_get(&elf->units, key_of(unit, name, length));
}
