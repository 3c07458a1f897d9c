#include "shim/modules/runtimes.h"

#include "lib/code/runtimes.h"
#include "shim/modules/unwind_index.h"

/* This opens the file, so the callers first see whether it could matter. */
static unsigned runtimes_of(const struct loaded_module *module) {
    struct module_file *file = module->file;
    const struct elf_file *elf = file->knows_runtimes ? NULL : module_elf(module);
    if (elf) {
        file->runtimes = runtimes_in(elf, elf);
        file->knows_runtimes = true;
    }
    return file->runtimes;
}

static bool is_described(const struct loaded_module *module, uintptr_t address) {
    const struct unwind_index *index = module_unwind_index(module);
    return index && unwind_entry_start(index, address);
}

bool module_runtime_owns(const struct loaded_module *module, const char *name, uint64_t offset) {
    if (module->is_libc)
        return false;
    bool described = is_described(module, module->bias + offset);
    if (!runtimes_own(RUNTIME_ANY, name, described))
        return false;
    unsigned runtimes = runtimes_of(module);
    return module->file->knows_runtimes ? runtimes_own(runtimes, name, described)
                                        : !described || runtimes_own(0, name, described);
}

bool module_calls_mcount(struct loaded_module *module) {
    const Elf64_Rela *relocation;
    for (size_t i = 0; !module->sought_mcount && !module->is_libc &&
                       (relocation = dynamic_relocation(&module->dynamic, i));
         i++) {
        const Elf64_Sym *symbol = dynamic_symbol_of(&module->dynamic, relocation);
        module->calls_mcount |= symbol && symbol->st_shndx == SHN_UNDEF &&
                                runtime_is_mcount(dynamic_name(&module->dynamic, symbol));
    }
    module->sought_mcount = true;
    return module->calls_mcount;
}

/* Runtimes that walk their own stacks (JIT compilers, V8's builtins, Go) would stumble over a stub.
 * Their code is in no module, or has no unwind entry while the compiled code around it has. Haskell
 * has none either, but calls C on a stack that it never walks. The loader is left out too, since
 * LeakSanitizer knows its allocations by their return address. */
bool site_tolerates_stub(uintptr_t site) {
    enum { START_FILES_ENTRIES = 8 };
    const struct loaded_module *module = module_at(site);
    if (!module || module->is_loader)
        return false;
    /* Where a coroutine returns to in libc, there is no entry. */
    if (module->is_libc || is_described(module, site - 1))
        return true;
    const struct unwind_index *index = module_unwind_index(module);
    unsigned runtimes = runtimes_of(module);
    return !(runtimes & RUNTIME_GO) &&
           (runtimes & RUNTIME_HASKELL || !index || index->count <= START_FILES_ENTRIES);
}
