#include "tools/phprof/tracer/internal.h"

#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>

/* All processes share these, since most have the same files. */
static struct profile functions;
static struct code_files files = {.profile = &functions};

static const Elf64_Sym *definition_in(const struct code_file *file, const char *name) {
    struct elf_symbols symbols = elf_file_symbols(file->elf, SHT_DYNSYM);
    for (const Elf64_Sym *symbol = symbols.items; symbol < symbols.items + symbols.count; symbol++)
        if (symbol->st_shndx != SHN_UNDEF &&
            !strcmp(elf_string(symbols.names, symbol->st_name), name))
            return symbol;
    return NULL;
}

static uint64_t address_in(const struct region *region, const char *name) {
    const Elf64_Sym *symbol = region && region->file ? definition_in(region->file, name) : NULL;
    return symbol ? region->bias + symbol->st_value : 0;
}

static bool is_named(const struct region *region, const char *soname) {
    return region->file && region->file->elf && !strcmp(soname_of(region->file->elf), soname);
}

static const struct region *loaded_as(const struct modules *modules, const char *soname) {
    ARRAY_EACH (region, modules->loaded)
        if (is_named(region, soname))
            return region;
    return NULL;
}

static const char *const libc_names[] = {LIBC_SO, LIBPTHREAD_SO, LIBDL_SO};

static enum part part_of(const struct region *region) {
    for (size_t i = 0; i < COUNT_OF(libc_names); i++)
        if (is_named(region, libc_names[i]))
            return PART_LIBC;
    if (is_named(region, LD_SO))
        return PART_LOADER;
    return definition_in(region->file, "malloc") ? PART_ALLOCATOR : PART_OTHER;
}

static uint32_t module_of(const struct code_file *file) {
    return profile_module(&functions, file->path, elf_file_build_id(file->elf));
}

static enum part known_part(const struct modules *modules, uint32_t module) {
    uint64_t known = map_get(&modules->parts, module);
    return known ? (enum part)(known - 1) : PART_OTHER;
}

static void add_loaded(struct modules *modules, uint64_t bias) {
    ARRAY_EACH (region, modules->space.regions) {
        if (region->bias != bias || !region->file || !region->file->elf)
            continue;
        ARRAY_PUSH(modules->loaded, *region);
        if (!map_get(&modules->parts, module_of(region->file)))
            map_put(&modules->parts, module_of(region->file), part_of(region) + 1);
        return;
    }
}

/* The list may change meanwhile, but not in its older part. */
static void read_loaders_list(struct tracer *tracer) {
    enum { MOST_MODULES = 1 << 16 };
    struct r_debug debug = {0};
    memory_read(tracer, address_in(&tracer->modules.loader, "_r_debug"), &debug, sizeof debug);
    struct link_map map = {.l_next = debug.r_map};
    for (int i = 0; i < MOST_MODULES && memory_read(tracer, (uint64_t)map.l_next, &map, sizeof map);
         i++)
        add_loaded(&tracer->modules, map.l_addr);
}

/* In _rtld_global, the two follow the count of namespaces. Its layout is not public. */
static uint64_t find_loader_locks(const struct tracer *tracer) {
    enum { MOST_NAMESPACES = 16, SEARCHED = 4096 };
    uint64_t start = address_in(&tracer->modules.loader, "_rtld_global"), found = 0;
    struct {
        size_t namespaces;
        pthread_mutex_t locks[2];
    } part;
    struct buffer bytes = {0};
    memory_read_some(tracer, start, SEARCHED, &bytes);
    for (size_t at = 0; !found && at + sizeof part <= bytes.size; at += sizeof(size_t)) {
        memcpy(&part, bytes.bytes + at, sizeof part);
        if (part.namespaces - 1 < MOST_NAMESPACES &&
            part.locks[0].__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP &&
            part.locks[1].__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP)
            found = start + at + sizeof part.namespaces;
    }
    buffer_free(&bytes);
    return found;
}

void modules_update(struct tracer *tracer) {
    struct modules *modules = &tracer->modules;
    modules->space.files = &files;
    modules->space.pids[0] = tracer->living;
    space_clear(&modules->space);
    ARRAY_EACH (entry, tracer->maps.entries)
        if (entry->protection & PROT_EXEC)
            space_map(&modules->space, &entry->mapped);
    modules->loaded.count = 0;
    modules->loader = (struct region){0};
    ARRAY_EACH (region, modules->space.regions)
        if (is_named(region, LD_SO))
            modules->loader = *region;
    read_loaders_list(tracer);
    if (!modules->loader_locks)
        modules->loader_locks = find_loader_locks(tracer);
}

void modules_free(struct modules *modules) {
    space_clear(&modules->space);
    mem_free(modules->loaded.items);
    map_free(&modules->parts);
}

enum part modules_part_at(const struct modules *modules, uint64_t address) {
    const struct region *region = space_region_at(&modules->space, address);
    if (region && region->is_thunks)
        return PART_THUNKS;
    return region && region->file && region->file->elf
               ? known_part(modules, module_of(region->file))
               : PART_OTHER;
}

enum part modules_part_of(const struct modules *modules, const struct function *function) {
    return known_part(modules, function->module);
}

uint64_t modules_libc_symbol(const struct modules *modules, const char *name) {
    uint64_t address = 0;
    for (size_t i = 0; i < COUNT_OF(libc_names) && !address; i++)
        address = address_in(loaded_as(modules, libc_names[i]), name);
    return address;
}

int64_t modules_after_errno(const struct modules *modules, const char *name) {
    uint64_t variable = modules_libc_symbol(modules, name);
    return variable ? (int64_t)(variable - modules_libc_symbol(modules, "errno")) : 0;
}

static uint64_t find_code_in(const struct tracer *tracer, const struct region *region,
                             const char *code, size_t size) {
    struct elf_bytes text = elf_file_bytes_at(region->file->elf, region->start - region->bias);
    char there[size];
    for (size_t at = 0; at + size <= text.size; at += CODE_ALIGNMENT) {
        const uint8_t *found = memmem(text.bytes + at, text.size - at, code, size);
        at = found ? (size_t)(found - text.bytes) & -CODE_ALIGNMENT : text.size;
        if (found && memory_read(tracer, region->start + at, there, size) &&
            !memcmp(there, code, size))
            return region->start + at;
    }
    return 0;
}

uint64_t modules_find_code(const struct tracer *tracer, const char *code, size_t size) {
    uint64_t address = 0;
    ARRAY_EACH (region, tracer->modules.loaded)
        if (!address && (modules_part_at(&tracer->modules, region->start) == PART_LIBC ||
                         !strcmp(elf_file_path(region->file->elf), VDSO_PATH)))
            address = find_code_in(tracer, region, code, size);
    return address;
}

const struct elf_file *tracer_library(struct tracer *tracer, const char *soname) {
    const struct region *region = loaded_as(&tracer->modules, soname);
    return region ? region->file->elf : NULL;
}

uint64_t tracer_symbol(struct tracer *tracer, const char *soname, const char *symbol) {
    return address_in(loaded_as(&tracer->modules, soname), symbol);
}
