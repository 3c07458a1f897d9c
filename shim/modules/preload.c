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
__attribute__((used, no_stack_protector)) static void (*hide_from_asan(void))(void) {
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

struct pair {
    struct loaded_module own, libc;
};

static int find_pair(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct pair *pair = argument;
    struct loaded_module module = {0};
    module_measure(&module, info);
    if (module.is_libc)
        pair->libc = module;
    else if (module_holds(&module, (uintptr_t)find_pair))
        pair->own = module;
    return pair->own.end && pair->libc.end;
}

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

void preload_settle(void) {
    stop_hiding();
    struct pair pair = {0};
    if (dl_iterate_phdr(find_pair, &pair))
        bind_to_libc(&pair.own, &pair.libc);
}

void preload_settle_dependencies(void) {
    const struct loaded_module *libc = NULL;
    for (const struct loaded_module *module = loaded_modules; module; module = module->next) {
        if (module->is_libc)
            libc = module;
        else if (libc && module->is_ours && !module->at_start)
            bind_to_libc(module, libc);
    }
}
