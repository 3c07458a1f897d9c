#include "shim/modules/module.h"

#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"
#include "shim/modules/entries.h"
#include "shim/modules/journal.h"
#include "shim/modules/origin.h"
#include "shim/modules/stacks.h"
#include "shim/runtime/guard.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <gnu/lib-names.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct loaded_module *loaded_modules;
static struct loaded_module *last_found;

/* The kernel maps the loader, and leaves the gaps between its segments to other modules. */
static bool has_address(const struct loaded_module *module, uintptr_t address) {
    if (!module->is_loader)
        return module_holds(module, address);
    for (const Elf64_Phdr *load = module->segments; load < module->segments + module->segment_count;
         load++)
        if (load->p_type == PT_LOAD && address - module->bias - load->p_vaddr < load->p_memsz)
            return true;
    return false;
}

struct loaded_module *module_at(uintptr_t address) {
    if (last_found && has_address(last_found, address))
        return last_found;
    for (struct loaded_module *module = loaded_modules; module; module = module->next)
        if (has_address(module, address))
            return last_found = module;
    return NULL;
}

const Elf64_Phdr *module_segment(const struct loaded_module *module, uint32_t type) {
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == type)
            return &module->segments[i];
    return NULL;
}

const struct unwind_index *module_unwind_index(const struct loaded_module *module) {
    const Elf64_Phdr *segment = module_segment(module, PT_GNU_EH_FRAME);
    const struct unwind_index *index =
        segment ? (const void *)(module->bias + segment->p_vaddr) : NULL;
    return index && index->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) ? index : NULL;
}

struct elf_file *module_elf(const struct loaded_module *module) {
    struct module_file *file = module->file;
    if (file->elf || file->unreadable)
        return file->elf;
    file->elf = origin_open(module);
    file->unreadable = !file->elf;
    return file->elf;
}

void module_measure(struct loaded_module *module, const struct dl_phdr_info *info) {
    module->bias = info->dlpi_addr;
    module->segments = info->dlpi_phdr;
    module->segment_count = info->dlpi_phnum;
    module->start = UINTPTR_MAX;
    for (const Elf64_Phdr *load = info->dlpi_phdr; load < info->dlpi_phdr + info->dlpi_phnum;
         load++) {
        uintptr_t start = module->bias + load->p_vaddr;
        if (load->p_type == PT_LOAD && start < module->start)
            module->start = start;
        if (load->p_type == PT_LOAD && start + load->p_memsz > module->end)
            module->end = start + load->p_memsz;
    }
    dynamic_read(&module->dynamic, info);
    const char *name = path_name(info->dlpi_name);
    module->is_libc =
        !strcmp(name, LIBC_SO) || !strcmp(name, LIBDL_SO) || !strcmp(name, LIBPTHREAD_SO);
}

static void read_build_id(const struct dl_phdr_info *info, char text[BUILD_ID_TEXT_SIZE]) {
    text[0] = 0;
    for (const Elf64_Phdr *note = info->dlpi_phdr; note < info->dlpi_phdr + info->dlpi_phnum;
         note++)
        if (note->p_type == PT_NOTE &&
            build_id_from_notes((const void *)(info->dlpi_addr + note->p_vaddr), note, text))
            return;
}

static struct module_file *file_of(const struct dl_phdr_info *info,
                                   const struct loaded_module *module, const char *build_id) {
    static struct map files;
    struct buffer path = {0};
    bool deleted = origin_add_path(&path, module, info->dlpi_name);
    uint64_t key =
        hash_text(buffer_text(&path), hash_text(build_id, hash_text(info->dlpi_name, deleted)));
    struct module_file *file = map_get_pointer(&files, key);
    if (!file) {
        file = mem_zeroed(1, sizeof *file);
        file->path = mem_string(buffer_text(&path));
        file->name = path_name(file->path);
        file->loaded_as = mem_string(info->dlpi_name);
        file->build_id = mem_string(build_id);
        file->deleted = deleted;
        map_put(&files, key, (uintptr_t)file);
    }
    buffer_free(&path);
    return file;
}

static void forget_findings(struct loaded_module *module) {
    map_free(&module->hooked);
    map_free(&module->public_addresses);
    map_free(&module->kept_slots);
}

void modules_undo(void) {
    for (struct loaded_module *module = loaded_modules; module; module = module->next) {
        journal_undo(module);
        forget_findings(module);
        module->origins.count = 0;
        module->prepared = false;
    }
}

static void drop(struct loaded_module **link) {
    struct loaded_module *module = *link;
    __atomic_store_n(link, module->next, __ATOMIC_SEQ_CST);
    last_found = NULL;
    journal_free(module->journal);
    stacks_forget();
    entries_note_unload(module->file);
    struct elf_file *elf = module->file->elf;
    module->file->elf = NULL;
    module->file->unreadable = false;
    elf_file_close(elf);
    mem_free(module->scope.modules.items);
    map_free(&module->private_addresses);
    mem_free(module->origins.items);
    forget_findings(module);
    mem_free(module);
}

struct refresh {
    uintptr_t initialising;
    bool ours, at_start;
    unsigned long long adds, subs;
    struct loaded_module **link; /* to the first module not yet seen again */
};

/* Moves a known module to `link`. It is there already unless a module before it has gone. */
static struct loaded_module *find_again(struct loaded_module **link, uint64_t fingerprint) {
    for (struct loaded_module **from = link; *from; from = &(*from)->next) {
        struct loaded_module *module = *from;
        if (module->fingerprint != fingerprint)
            continue;
        if (from != link) {
            *from = module->next;
            module->next = *link;
            *link = module;
        }
        return module;
    }
    return NULL;
}

/* What these bring along, such as liblzma, the program may well come to use itself. */
static bool serves_us(const struct loaded_module *module) {
    const char *name = module->dynamic.soname;
    return name && (starts_with(name, "libunwind") || starts_with(name, "libZy"));
}

static int visit(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct refresh *refresh = argument;
    char build_id[BUILD_ID_TEXT_SIZE];
    read_build_id(info, build_id);
    uint64_t fingerprint =
        XXH3_64bits_withSeed(info->dlpi_phdr, info->dlpi_phnum * sizeof *info->dlpi_phdr,
                             hash_text(info->dlpi_name, hash_text(build_id, info->dlpi_addr)));
    struct loaded_module *module = find_again(refresh->link, fingerprint);
    if (!module) {
        module = mem_zeroed(1, sizeof *module);
        module_measure(module, info);
        module->fingerprint = fingerprint;
        module->is_program = !loaded_modules;
        module->is_vdso = module_holds(module, getauxval(AT_SYSINFO_EHDR));
        module->is_loader = module_holds(module, _r_debug.r_ldbase) && !module->is_program;
        module->is_ours =
            (refresh->ours && serves_us(module)) || module_holds(module, (uintptr_t)visit);
        module->at_start = refresh->at_start;
        module->journal = journal_new();
        module->file = file_of(info, module, build_id);
        module->next = *refresh->link;
        __atomic_store_n(refresh->link, module, __ATOMIC_SEQ_CST);
    }
    refresh->link = &module->next;
    return 0;
}

/* A module that was loaded again at the same place shows only by initialising twice. */
static bool drop_if_reloaded(uintptr_t initialising) {
    for (struct loaded_module **link = &loaded_modules; *link; link = &(*link)->next) {
        if (has_address(*link, initialising) && (*link)->initialised) {
            drop(link);
            return true;
        }
    }
    return false;
}

static void read_scope(struct loaded_module *module, const struct scope *joining) {
    const Elf64_Phdr *dynamic = module_segment(module, PT_DYNAMIC);
    if (dynamic)
        scope_read(&module->scope, module->bias + dynamic->p_vaddr, joining);
}

static __thread bool opens_globally;

void modules_expect_dlopen(int flags) {
    opens_globally = flags & RTLD_GLOBAL;
}

/* This thread's dlopen has just brought in `opened`, and perhaps others. If they are to be global,
 * the slots that older modules have not bound yet may lead to them. */
static void read_scopes(const struct loaded_module *opened) {
    for (struct loaded_module *module = loaded_modules; module; module = module->next)
        if (!module->at_start && !module->prepared && !module->scope.modules.count)
            read_scope(module, NULL);
    for (struct loaded_module *module = loaded_modules; module; module = module->next) {
        if (opens_globally && module->scope.is_open && module != opened) {
            read_scope(module, &opened->scope);
            module->calls_later_modules = true;
        }
    }
    opens_globally = false;
}

static void refresh_list(void *argument) {
    static unsigned long long adds, subs;
    struct refresh *refresh = argument;
    bool reloaded = refresh->subs && drop_if_reloaded(refresh->initialising);
    if (reloaded || refresh->adds != adds || refresh->subs != subs) {
        refresh->at_start = !loaded_modules;
        refresh->link = &loaded_modules;
        dl_iterate_phdr(visit, refresh);
        while (*refresh->link)
            drop(refresh->link);
        adds = refresh->adds;
        subs = refresh->subs;
    }
    struct loaded_module *module = module_at(refresh->initialising);
    if (module)
        module->initialised = true;
    if (module && !module->at_start)
        read_scopes(module);
}

/* The loader's lock, which is recursive, must be taken before the guard's: the program may well
 * make a timed call while it holds it. */
static int with_loader_locked(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct refresh *refresh = argument;
    refresh->adds = info->dlpi_adds;
    refresh->subs = info->dlpi_subs;
    guarded(refresh_list, refresh);
    return 1;
}

void modules_refresh(uintptr_t initialising, bool ours) {
    struct suspension recording = recording_suspend_for_libc();
    dl_iterate_phdr(with_loader_locked,
                    &(struct refresh){.initialising = initialising, .ours = ours});
    recording_restore(recording);
}
