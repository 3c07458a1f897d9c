#include "shim/symbols/addresses.h"

#include "cpu.h"
#include "lib/base/hash.h"
#include "shim/detours/stubs.h"
#include "shim/modules/registry.h"
#include "shim/runtime/attached.h"
#include "shim/storage/notes.h"

#include <string.h>

struct detour *symbol_detour(struct choice choice, struct module_file *file, uint64_t offset) {
    struct detour *reusable = map_get_pointer(&file->detours, offset);
    if (reusable && reusable->function == choice.function && reusable->role == choice.role)
        return reusable;
    struct detour *detour = mem_zeroed(1, sizeof *detour);
    detour->function = choice.function;
    detour->role = choice.role;
    detour->offset = offset;
    detour->counter = choice.function ? choice.function->counter * sizeof(counter_word) : 0;
    detour->only_from_program = choice.only_from_program ? loaded_modules : NULL;
    if (thunk_assign(detour)) {
        map_put(&file->detours, offset, (uintptr_t)detour);
        return detour;
    }
    mem_free(detour);
    return NULL;
}

struct scan {
    struct loaded_module *module;
    uintptr_t start, end; /* of its code */
};

static void add_private(uintptr_t address, void *context) {
    struct scan *scan = context;
    if (address >= scan->start && address < scan->end)
        map_put(&scan->module->private_addresses, address, true);
}

static void scan_relocations(struct scan *scan, struct relocations relocations) {
    for (size_t i = 0; i < relocations.count; i++)
        if (ELF64_R_TYPE(relocations.items[i].r_info) == RELOCATION_RELATIVE)
            add_private(scan->module->bias + (uintptr_t)relocations.items[i].r_addend, scan);
}

/* An even word is a slot's offset. An odd one is a bit for each of the 63 slots that follow. */
static void scan_packed_relocations(struct scan *scan, const struct dynamic *dynamic) {
    const uintptr_t *next = NULL;
    for (size_t i = 0; i < dynamic->packed_relative_count; i++) {
        uintptr_t word = dynamic->packed_relative[i];
        if (word % 2 == 0) {
            next = (const uintptr_t *)(scan->module->bias + word);
            add_private(*next++, scan);
        } else if (next) {
            for (unsigned bit = 1; bit < 64; bit++, next++)
                if (word >> bit & 1)
                    add_private(*next, scan);
        }
    }
}

/* With -Bsymbolic, protected symbols or local aliases, a library takes a function's address without
 * a slot that could be changed, and may compare it with the program's. glibc compares none. */
static bool is_private(struct loaded_module *module, uintptr_t address) {
    if (module->is_libc || module->is_loader)
        return false;
    for (size_t i = 0; !module->scanned && i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (!segment_is_readable_code(segment))
            continue;
        struct scan scan = {module, module->bias + segment->p_vaddr,
                            module->bias + segment->p_vaddr + segment->p_filesz};
        cpu_find_taken_addresses((const uint8_t *)scan.start, segment->p_filesz, add_private,
                                 &scan);
        scan_relocations(&scan, module->dynamic.relative);
        scan_relocations(&scan, module->dynamic.data);
        scan_packed_relocations(&scan, &module->dynamic);
    }
    module->scanned = true;
    return map_get(&module->private_addresses, address);
}

/* Aliases share an address. Two IFUNCs that chose one implementation are still two functions. */
static uint64_t key_of(struct definition definition, const char *name, uintptr_t address) {
    return symbol_is_indirect(definition.symbol) ? hash_text(name, address) : address;
}

/* A program that is not position-independent makes its PLT entry the address, which stays. */
static bool is_function_at(struct definition definition, uintptr_t address) {
    if (!definition.module || !symbol_is_function(definition.symbol) || thunk_detour(address))
        return false;
    return symbol_is_indirect(definition.symbol)
               ? !module_holds(loaded_modules, address)
               : definition.module->bias + definition.symbol->st_value == address;
}

/* The function's thunk, or its own address where that must stay. */
static uintptr_t public_address(struct definition definition, struct choice choice,
                                uintptr_t address) {
    struct module_file *file = definition.module->file;
    if (is_attached) { /* the program may have kept the address, and compare it */
        if (choice.function && !symbols_by_default)
            note("under attach, calls to library functions through pointers are not counted; "
                 "PHPROF_PATCH counts them");
        return address;
    }
    if (is_private(definition.module, address)) {
        if (choice.function)
            note("%s takes the addresses of some of its functions for itself, so calls to those "
                 "through pointers are not counted; PHPROF_PATCH counts them",
                 file->name);
        return address;
    }
    choice.only_from_program =
        symbols_by_default &&
        !(choice.function && is_always_timed(choice.function->name, definition.module));
    struct detour *detour = symbol_detour(choice, file, definition.symbol->st_value);
    if (!detour)
        return address;
    detour->target = address;
    return detour->thunk;
}

/* Folded functions have one address, and so must have one thunk. */
static uintptr_t share_thunk(uintptr_t thunk, struct definition definition, const char *name) {
    struct function_record *function = thunk_detour(thunk)->function;
    if (function && function->file == definition.module->file && strcmp(function->name, name) != 0)
        function_mark_shared(function, definition.module);
    return thunk;
}

uintptr_t address_for_reference(struct definition definition, const char *name, uintptr_t address,
                                const struct loaded_module *user, bool *kept) {
    if (!is_function_at(definition, address))
        return address;
    struct map *given = &definition.module->public_addresses;
    uint64_t key = key_of(definition, name, address);
    uintptr_t chosen = map_get(given, key);
    if (chosen && chosen != address)
        return share_thunk(chosen, definition, name);
    struct choice choice = symbol_choose(definition, name, user);
    if (!choice.function && !choice.role)
        return address;
    if (!chosen) {
        chosen = public_address(definition, choice, address);
        map_put(given, key, chosen);
    } else if (choice.function && !is_attached && !is_private(definition.module, address)) {
        note(
            "%s was first looked up by another name, so calls to it through pointers are not counted; "
            "choose that name too",
            name);
    }
    *kept = chosen == address;
    return chosen;
}

/* An address that has been given out must stay, also if an alias of the function is chosen. */
uintptr_t address_for_lookup(const char *name, const char *version, uintptr_t address) {
    struct definition definition = definition_of(name, version, NULL, address);
    bool kept;
    uintptr_t given = address_for_reference(definition, name, address, NULL, &kept);
    if (given == address && is_function_at(definition, address))
        map_put(&definition.module->public_addresses, key_of(definition, name, address), address);
    return given;
}

uintptr_t address_as_given(uintptr_t address) {
    const struct loaded_module *module = module_at(address);
    uintptr_t given = module ? map_get(&module->public_addresses, address) : 0;
    return given ? given : address;
}
