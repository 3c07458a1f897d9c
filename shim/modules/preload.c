#include "shim/modules/preload.h"

#include "cpu.h"
#include "shim/modules/module_write.h"

/* AddressSanitizer's shared runtime stops the program unless it is the first library with a name.
 * It checks before any constructor, so only a resolver is early enough to take our name away. */
static struct link_map *unnamed;
static char *own_name;

static bool is_asan(const char *path) {
    static const char mark[] = "asan";
    for (; *path; path++) {
        size_t same = 0;
        while (mark[same] && path[same] == mark[same])
            same++;
        if (!mark[same])
            return true;
    }
    return false;
}

static void give_name_back(void) {
    if (unnamed)
        unnamed->l_name = own_name;
}

/* libc cannot be called yet. */
__attribute__((used)) static void (*hide_from_asan(void))(void) {
    struct link_map *own = NULL;
    for (struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (map->l_ld == _DYNAMIC) {
            own = map;
        } else if (own && is_asan(map->l_name)) {
            unnamed = own;
            own_name = own->l_name;
            own->l_name = "";
            break;
        }
    }
    return give_name_back;
}

static void stop_hiding(void) __attribute__((ifunc("hide_from_asan")));

static void bind_to_libc(const struct loaded_module *module, const struct loaded_module *libc) {
    const struct dynamic *dynamic = &module->dynamic;
    struct module_writer writer = {.module = module};
    const Elf64_Rela *relocation;
    for (size_t i = 0; (relocation = dynamic_relocation(dynamic, i)); i++) {
        const uintptr_t *slot = (const uintptr_t *)(module->bias + relocation->r_offset);
        const Elf64_Sym *symbol = dynamic_symbol_of(dynamic, relocation);
        if (!symbol || !symbol_is_function(symbol) || module_holds(libc, *slot))
            continue;
        symbol = dynamic_find(&libc->dynamic, dynamic_name(dynamic, symbol),
                              dynamic_version(dynamic, symbol));
        if (symbol) {
            uintptr_t address = libc->bias + symbol->st_value;
            module_write(&writer, slot,
                         symbol_is_indirect(symbol) ? call_resolver(address) : address);
        }
    }
    module_writer_close(&writer);
}

static int find_own(struct dl_phdr_info *info, size_t size, void *own) {
    (void)size;
    *(struct loaded_module *)own = (struct loaded_module){0};
    module_measure(own, info);
    return module_holds(own, (uintptr_t)find_own);
}

static int bind_if_libc(struct dl_phdr_info *info, size_t size, void *own) {
    (void)size;
    struct loaded_module module = {0};
    module_measure(&module, info);
    if (module.is_libc)
        bind_to_libc(own, &module);
    return 0;
}

void preload_settle(void) {
    stop_hiding();
    struct loaded_module own;
    if (dl_iterate_phdr(find_own, &own))
        dl_iterate_phdr(bind_if_libc, &own);
}

void preload_settle_dependencies(void) {
    for (const struct loaded_module *module = loaded_modules; module; module = module->next)
        for (const struct loaded_module *libc = loaded_modules;
             libc && module->is_ours && !module->at_start; libc = libc->next)
            if (libc->is_libc)
                bind_to_libc(module, libc);
}
