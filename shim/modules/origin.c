#include "shim/modules/origin.h"

#include "lib/base/files.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define IN_MEMORY "/memfd:"

/* When the loader is run by name, the kernel takes it for the program. */
static bool kernel_knows_program(const struct loaded_module *module) {
    return module->is_program && getauxval(AT_BASE) != 0;
}

struct link {
    char path[64];
};

/* The kernel's link to the module's file. Any user may read one in map_files, but not follow it. */
static struct link link_to(const struct loaded_module *module) {
    struct link link = {"/proc/self/exe"};
    const Elf64_Phdr *first = module_segment(module, PT_LOAD);
    if (first && !kernel_knows_program(module)) {
        uintptr_t page = (uintptr_t)getpagesize(), start = module->bias + first->p_vaddr;
        snprintf(link.path, sizeof link.path, "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR,
                 start & -page, (start + first->p_filesz + page - 1) & -page);
    }
    return link;
}

static bool read_link(const char *link, char target[PATH_MAX]) {
    ssize_t length = readlink(link, target, PATH_MAX - 1);
    target[length > 0 ? length : 0] = 0;
    return *target == '/';
}

/* The usual case, which needs no system call: libz.so.1 is its name, though it is a link. */
static bool goes_by_soname(const struct loaded_module *module, const char *path) {
    const char *soname = module->dynamic.soname;
    return soname && !strcmp(path_name(path), soname);
}

static bool is_lasting(const char *path) {
    return *path == '/' && !starts_with(path, "/proc/") && !starts_with(path, "/dev/fd/");
}

static bool cut_deleted_mark(char *path) {
    bool marked = ends_with(path, DELETED) && access(path, F_OK) != 0;
    if (marked)
        path[strlen(path) - strlen(DELETED)] = 0;
    return marked;
}

/* A memfd has only a label, and a file made with O_TMPFILE only its number after a #. */
static void add_former_path(struct buffer *path, const char *former, const char *soname) {
    bool in_memory = starts_with(former, IN_MEMORY);
    if (soname && (in_memory || *path_name(former) == '#'))
        buffer_printf(path, IN_MEMORY "/%s", soname);
    else if (in_memory && former[strlen(IN_MEMORY)])
        buffer_printf(path, IN_MEMORY "/%s", former + strlen(IN_MEMORY));
    else
        buffer_add_text(path, former);
}

static const char *program_as_started(const struct loaded_module *program) {
    return kernel_knows_program(program) ? (const char *)getauxval(AT_EXECFN)
                                         : program_invocation_name;
}

bool origin_add_path(struct buffer *path, const struct loaded_module *module,
                     const char *loaded_as) {
    char found[PATH_MAX];
    bool has_name = goes_by_soname(module, loaded_as), deleted = false;
    if (module->is_vdso || (has_name && is_lasting(loaded_as)))
        buffer_add_text(path, loaded_as);
    else if (!read_link(link_to(module).path, found) && !read_link(loaded_as, found))
        path_add_absolute(path, module->is_program ? program_as_started(module) : loaded_as);
    else if ((deleted = cut_deleted_mark(found)))
        add_former_path(path, found, module->dynamic.soname);
    else if (has_name && *loaded_as != '/' && file_identity(loaded_as) == file_identity(found))
        path_add_absolute(path, loaded_as);
    else
        buffer_add_text(path, found);
    return deleted;
}

struct elf_file *origin_open(const struct loaded_module *module) {
    const struct module_file *file = module->file;
    struct link link = link_to(module);
    const char *ways[] = {
        kernel_knows_program(module) ? link.path : "", /* right even after a rebuild */
        file->deleted ? "" : file->path,
        link.path,
        starts_with(file->loaded_as, "/") && !is_lasting(file->loaded_as) ? file->loaded_as : "",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct elf_file *elf = *ways[i] ? elf_file_open_as(ways[i], file->path) : NULL;
        if (elf && !strcmp(elf_file_build_id(elf), file->build_id) &&
            elf_file_has_segments(elf, module->segments, module->segment_count))
            return elf;
        elf_file_close(elf);
    }
    return NULL;
}
