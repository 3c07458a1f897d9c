#include "tools/phprof/sampler/function_bounds.h"

#include "lib/code/unwind_entries.h"
#include "tools/phprof/sampler/go_functions.h"

#include <string.h>
#include <sys/param.h>

static void list_named(struct bounds_list *list, struct elf_file *elf) {
    size_t count;
    const struct elf_function *functions = elf_file_functions(elf_file_names(elf), &count);
    for (const struct elf_function *one = functions; one < functions + count; one++)
        if (one->size)
            ARRAY_PUSH(list->sorted,
                       (struct bounds){one->address, one->address + one->size, one->name});
    if (elf_file_is_stripped(elf_file_names(elf)))
        go_functions_list(elf, list);
}

static void add_extent(const struct extent *extent, void *list) {
    ARRAY_PUSH(((struct bounds_list *)list)->sorted,
               (struct bounds){extent->start, extent->end, ""});
}

static void list_unnamed(struct bounds_list *list, struct elf_file *elf) {
    unwind_entries_visit(elf, add_extent, list);
    if (!list->sorted.count)
        unwind_entries_scan(elf, add_extent, list);
}

/* The last function that starts no later than the address, or an empty one. */
static struct bounds last_before(struct bounds_list *list,
                                 void (*make)(struct bounds_list *, struct elf_file *),
                                 struct elf_file *elf, uint64_t address) {
    if (!list->is_made) {
        make(list, elf);
        SORT_BY(list->sorted, start);
        list->is_made = true;
    }
    size_t count = COUNT_UP_TO(list->sorted.items, list->sorted.count, start, address);
    return count ? list->sorted.items[count - 1] : (struct bounds){.symbol = ""};
}

/* Static functions may share a name, but a source file's symbols stand together in the table. */
static const struct elf_function *nearest_named(struct elf_file *names,
                                                const struct elf_function *part, size_t length) {
    size_t count;
    const struct elf_function *all = elf_file_functions(names, &count);
    for (size_t own = part - all, distance = 1; distance < count; distance++)
        for (int side = -1; side <= 1; side += 2) {
            size_t at = own + side * distance;
            if (at < count && !strncmp(all[at].name, part->name, length) && !all[at].name[length])
                return &all[at];
        }
    return NULL;
}

static struct bounds with_best_name(struct elf_file *elf, struct bounds bounds) {
    struct elf_file *names = elf_file_names(elf);
    const struct elf_function *best = elf_file_function_at(names, bounds.start);
    const char *cold = best ? strstr(best->name, ".cold") : NULL;
    const struct elf_function *whole = cold ? nearest_named(names, best, cold - best->name) : NULL;
    if (whole) {
        best = elf_file_function_at(names, whole->address);
        bounds = (struct bounds){whole->address, whole->address + whole->size, ""};
    }
    /* The vDSO's best names are those of libc's functions, which call it. */
    if (best && best->next_here && !strcmp(elf_file_path(elf), VDSO_PATH))
        best = best->next_here;
    bounds.symbol = best ? best->name : bounds.symbol;
    return bounds;
}

struct bounds function_around(struct function_bounds *known, struct elf_file *elf,
                              uint64_t address) {
    struct bounds named = last_before(&known->named, list_named, elf, address);
    if (address < named.end)
        return with_best_name(elf, named);
    struct bounds unnamed = last_before(&known->unnamed, list_unnamed, elf, address);
    if (address < unnamed.end)
        return with_best_name(elf, unnamed);
    const Elf64_Shdr *section = elf_file_section_at(elf, address);
    uint64_t start = MAX(MAX(named.end, unnamed.end), section ? section->sh_addr : 0);
    return (struct bounds){start, address + 1, ""};
}

void function_bounds_free(struct function_bounds *known) {
    mem_free(known->named.sorted.items);
    mem_free(known->unnamed.sorted.items);
}
