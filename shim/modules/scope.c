/* glibc keeps scopes in the private part of struct link_map (include/link.h). Their offset changes
 * between releases, so they are found by their shape, and not used if nothing has that shape. */
#include "shim/modules/scope.h"

#include <dlfcn.h>
#include <link.h>

struct search_list {
    struct link_map **maps;
    unsigned count;
};

/* l_scope_mem, l_scope_max, l_scope and l_local_scope. */
struct search_lists {
    const struct search_list *room[4];
    size_t capacity;
    const struct search_list *const *all; /* ends with NULL */
    const struct search_list *own;
};

static const struct search_lists *lists_at(const struct link_map *map, size_t offset) {
    return (const void *)((const char *)map + offset);
}

/* The program's only list is its own, which is the global scope. */
static size_t find_offset(const struct link_map *program) {
    enum { FURTHEST = 1200 };
    for (size_t offset = sizeof *program; offset < FURTHEST; offset += sizeof(void *)) {
        const struct search_lists *lists = lists_at(program, offset);
        if (lists->all == lists->room && lists->capacity == COUNT_OF(lists->room) &&
            lists->room[0] == lists->own)
            return offset;
    }
    return 0;
}

void scope_read(struct scope *scope, uintptr_t dynamic, const struct scope *joining) {
    scope->modules.count = scope->handle_count = 0;
    struct link_map *program = _r_debug.r_map, *map = program;
    while (map && (uintptr_t)map->l_ld != dynamic)
        map = map->l_next;
    size_t offset = map ? find_offset(program) : 0;
    if (!offset)
        return;
    const struct search_lists *lists = lists_at(map, offset);
    for (size_t i = 0; lists->all[i]; i++) {
        const struct search_list *list = lists->all[i];
        bool global = list == lists_at(program, offset)->own;
        if ((global || list == lists->own) && scope->handle_count == i && i < SCOPE_HANDLES)
            scope->handles[scope->handle_count++] = global ? RTLD_DEFAULT : map;
        for (unsigned j = 0; j < list->count; j++)
            ARRAY_PUSH(scope->modules, (uintptr_t)list->maps[j]->l_ld);
        for (size_t j = 0; global && joining && j < joining->modules.count; j++)
            ARRAY_PUSH(scope->modules, joining->modules.items[j]);
    }
}
