#include "shim/symbols/slots.h"

#include "cpu.h"
#include "lib/base/strings.h"
#include "shim/detours/stubs.h"
#include "shim/modules/journal.h"
#include "shim/runtime/attached.h"
#include "shim/storage/notes.h"
#include "shim/symbols/addresses.h"
#include "shim/symbols/mpi.h"

#include <string.h>

struct slot {
    struct loaded_module *module;
    const Elf64_Rela *relocation;
    const Elf64_Sym *symbol;
    const char *name;
    const void *word;
    bool is_diverted; /* already, but not bound yet */
    uintptr_t value;
};

/* A module's slots and its relocations lie in different pages. */
struct writers {
    struct module_writer slots, relocations;
};

static bool is_hook(const char *name) {
    return starts_with(name, "__cyg_profile_func_");
}

unsigned slots_imports(const struct loaded_module *module) {
    unsigned imports = 0;
    const Elf64_Rela *relocation;
    for (size_t i = 0; !module->is_ours && (relocation = dynamic_relocation(&module->dynamic, i));
         i++) {
        const Elf64_Sym *symbol = dynamic_symbol_of(&module->dynamic, relocation);
        if (!symbol || symbol->st_shndx != SHN_UNDEF)
            continue;
        const char *name = dynamic_name(&module->dynamic, symbol);
        imports |= is_hook(name) ? IMPORTS_HOOKS : starts_with(name, "phprof_") ? IMPORTS_MARKS : 0;
    }
    return imports;
}

static void write_or_note(struct module_writer *writer, const void *word, uintptr_t value) {
    if (!journal_write(writer, word, value))
        note("%s cannot be made writable: some of its calls are not counted",
             writer->module->file->name);
}

static struct definition definition_for(const struct slot *slot, uintptr_t value) {
    const char *version = dynamic_version(&slot->module->dynamic, slot->symbol);
    return definition_of(slot->name, version ? version : UNVERSIONED, slot->module, value);
}

static struct detour *detour_for_calls(const struct slot *slot, struct definition definition) {
    struct choice choice = symbol_choose(definition, slot->name, slot->module);
    if (!choice.function && !choice.role)
        return NULL;
    struct detour *detour =
        symbol_detour(choice, slot->module->file, (uintptr_t)slot->word - slot->module->bias);
    if (detour)
        detour->target = slot->value;
    return detour;
}

static void give_back(const struct slot *slot, struct writers *writers) {
    if (journal_write(&writers->relocations, &slot->relocation->r_offset,
                      (uintptr_t)slot->word - slot->module->bias))
        write_or_note(&writers->slots, slot->word, slot->value);
}

/* A slot that is not bound yet leads back into its module's PLT. The loader stays the one to bind
 * it, by its own rules: its relocation is made to point at the detour's target. */
static void divert_call(const struct slot *slot, struct writers *writers) {
    struct loaded_module *module = slot->module;
    bool is_own =
        slot->symbol->st_shndx != SHN_UNDEF && slot->value == module->bias + slot->symbol->st_value;
    bool may_be_lazy = module_holds(module, slot->value) && !is_own;
    struct definition definition = definition_for(slot, may_be_lazy ? 0 : slot->value);
    if (!definition.module && may_be_lazy && ELF64_ST_BIND(slot->symbol->st_info) != STB_WEAK)
        module->calls_later_modules = true;
    module->scope.is_open |= may_be_lazy && !(definition.module && definition.module->at_start);
    struct detour *detour = detour_for_calls(slot, definition);
    if (!detour && definition.module && slot->is_diverted)
        give_back(slot, writers);
    if (!detour)
        return;
    if (!may_be_lazy || journal_write(&writers->relocations, &slot->relocation->r_offset,
                                      (uintptr_t)&detour->target - module->bias))
        write_or_note(&writers->slots, slot->word, detour->thunk);
}

static void divert_address(const struct slot *slot, struct writers *writers) {
    struct definition definition = definition_for(slot, slot->value);
    bool kept = false;
    uintptr_t address =
        address_for_reference(definition, slot->name, slot->value, slot->module, &kept);
    if (address != slot->value)
        write_or_note(&writers->slots, slot->word, address);
    const struct detour *detour =
        kept && !slot->module->prepared ? detour_for_calls(slot, definition) : NULL;
    if (detour && ELF64_R_TYPE(slot->relocation->r_info) == RELOCATION_GOT)
        map_put(&slot->module->kept_slots, (uintptr_t)slot->word, detour->thunk);
}

/* RTLD_DEEPBIND finds libc's empty hooks before ours, and the marks of a program that was attached
 * to found no library. */
static bool has_missed_us(const struct slot *slot) {
    return is_attached ? !slot->value && starts_with(slot->name, "phprof_library_")
                       : slot->value && !slot->module->at_start && is_hook(slot->name);
}

static void claim(const struct slot *slot, struct writers *writers) {
    struct definition own = definition_of(slot->name, NULL, NULL, 0);
    if (own.module && own.module->is_ours)
        write_or_note(&writers->slots, slot->word, own.module->bias + own.symbol->st_value);
}

/* Returns whether there is still a choice to make. A relocation that points out of its module was
 * made to point at a detour. */
static bool read_slot(struct slot *slot) {
    const struct loaded_module *module = slot->module;
    slot->word = (const void *)(module->bias + slot->relocation->r_offset);
    slot->is_diverted = !module_holds(module, (uintptr_t)slot->word);
    if (!slot->is_diverted) {
        memcpy(&slot->value, slot->word, sizeof slot->value);
        return true;
    }
    if (!module->prepared)
        return false;
    const struct detour *detour = slot->word;
    slot->word = (const void *)(module->bias + detour->offset);
    slot->value = detour->target;
    return module_holds(module, slot->value);
}

static void divert_slot(struct slot *slot, struct writers *writers) {
    unsigned type = ELF64_R_TYPE(slot->relocation->r_info);
    bool is_address =
        type == RELOCATION_GOT || (type == RELOCATION_DATA && !slot->relocation->r_addend);
    if ((type != RELOCATION_CALL && !is_address) ||
        ELF64_ST_TYPE(slot->symbol->st_info) == STT_OBJECT)
        return;
    if (!read_slot(slot) || thunk_detour(slot->value) || mpi_passes_on(slot->module, slot->name))
        return;
    if (has_missed_us(slot))
        claim(slot, writers);
    else if (!slot->value)
        return;
    else if (is_address && symbol_may_be_chosen(slot->name, loaded_modules))
        divert_address(slot, writers);
    else if (!is_address && symbol_may_be_chosen(slot->name, slot->module))
        divert_call(slot, writers);
}

/* The loader looks the allocator up by name, and keeps it among its read-only data. */
static void divert_loader_allocator(struct loaded_module *loader, struct writers *writers) {
    static const char *const names[] = {"malloc", "calloc", "realloc", "free"};
    const Elf64_Phdr *data = module_segment(loader, PT_GNU_RELRO);
    for (size_t i = 0; data && !symbols_by_default && i < COUNT_OF(names); i++) {
        struct definition definition = definition_of(names[i], NULL, NULL, 0);
        if (!definition.module || !symbol_may_be_chosen(names[i], loader))
            continue;
        uintptr_t own = definition.module->bias + definition.symbol->st_value;
        bool kept;
        uintptr_t given = address_for_reference(definition, names[i], own, loader, &kept);
        const uintptr_t *words =
            (const uintptr_t *)((loader->bias + data->p_vaddr) & -sizeof *words);
        for (size_t word = 0; given != own && word < data->p_memsz / sizeof *words; word++)
            if (words[word] == own)
                write_or_note(&writers->slots, &words[word], given);
    }
}

void slots_divert(struct loaded_module *module) {
    struct writers writers = {.slots.module = module, .relocations.module = module};
    struct slot slot = {.module = module};
    module->calls_later_modules = module->scope.is_open = false;
    if (module->is_loader)
        divert_loader_allocator(module, &writers);
    for (size_t i = 0;
         !module->is_loader && (slot.relocation = dynamic_relocation(&module->dynamic, i)); i++) {
        slot.symbol = dynamic_symbol_of(&module->dynamic, slot.relocation);
        if (slot.symbol) {
            slot.name = dynamic_name(&module->dynamic, slot.symbol);
            divert_slot(&slot, &writers);
        }
    }
    module_writer_close(&writers.slots);
    module_writer_close(&writers.relocations);
}

void slots_divert_copies(const struct loaded_module *program) {
    struct module_writer writer = {.module = program};
    const Elf64_Rela *relocation;
    for (size_t i = 0; (relocation = dynamic_relocation(&program->dynamic, i)); i++) {
        const uintptr_t *words = (const uintptr_t *)(program->bias + relocation->r_offset);
        if (ELF64_R_TYPE(relocation->r_info) != RELOCATION_COPY || (uintptr_t)words % sizeof *words)
            continue;
        size_t count = dynamic_symbol_of(&program->dynamic, relocation)->st_size / sizeof *words;
        for (const uintptr_t *word = words; word < words + count; word++)
            if (address_as_given(*word) != *word)
                write_or_note(&writer, word, address_as_given(*word));
    }
    module_writer_close(&writer);
}
