#include "tools/phprof/sampler/code_file.h"

#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"
#include "lib/elf/elf_packed.h"
#include "lib/elf/elf_view.h"
#include "tools/phprof/list/hooks.h"

#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define DELETED " (deleted)"
enum { IDLE_FILES_KEPT = 256 };

static void close_file(struct code_file *file) {
    const struct map_table *places = file->places.table;
    for (size_t i = 0; places && i <= places->mask; i++) {
        struct place *place = (struct place *)(uintptr_t)places->entries[i].value;
        if (place)
            mem_free(place->rule);
        mem_free(place);
    }
    map_free(&file->places);
    map_free(&file->links.slots);
    map_free(&file->links.exports);
    map_free(&file->links.callees);
    function_bounds_free(&file->functions);
    dwarf_cfi_end(file->unwind_table);
    elf_end(file->for_libdw);
    elf_file_close(file->elf);
    mem_free(file->path);
    mem_free(file);
}

static void close_idle_files(struct code_files *files) {
    size_t kept = 0;
    map_free(&files->by_key);
    ARRAY_EACH (file, files->all) {
        if (!(*file)->users) {
            close_file(*file);
            continue;
        }
        map_put(&files->by_key, (*file)->key, (uintptr_t)*file);
        files->all.items[kept++] = *file;
    }
    files->all.count = kept;
    files->next_sweep = kept + IDLE_FILES_KEPT;
}

/* Every native process has the same. It is copied, since closing a file unmaps it. */
static struct elf_file *open_vdso(void) {
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = own ? own->e_shoff + own->e_shnum * sizeof(Elf64_Shdr) : 0;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!own || copy == MAP_FAILED)
        return NULL;
    return elf_file_of((struct elf_bytes){memcpy(copy, own, size), size}, VDSO_PATH);
}

const char *soname_of(const struct elf_file *elf) {
    struct elf_bytes entries = elf_file_contents(elf, elf_file_section(elf, ".dynamic"));
    for (size_t at = 0; at + sizeof(Elf64_Dyn) <= entries.size; at += sizeof(Elf64_Dyn)) {
        Elf64_Dyn entry;
        memcpy(&entry, entries.bytes + at, sizeof entry);
        if (entry.d_tag == DT_SONAME)
            return elf_string(elf_file_symbols(elf, SHT_DYNSYM).names, entry.d_un.d_val);
    }
    return "";
}

/* The kernel names a library's file, but the loader and the profile name the link to it. */
static char *path_as_loaded(const char *path, const char *soname) {
    if (!strcmp(path, VDSO_PATH))
        return mem_string(soname);
    struct path link = path_printf("%.*s%s", (int)(path_name(path) - path), path, soname);
    uint64_t identity = *soname ? file_identity(link.text) : 0;
    return mem_string(identity && identity == file_identity(path) ? link.text : path);
}

static struct code_file *open_file(const char *way, const char *path) {
    struct code_file *file = mem_zeroed(1, sizeof *file);
    file->elf = !strcmp(path, VDSO_PATH) ? open_vdso() : elf_file_open_as(way, path);
    const char *soname = file->elf ? soname_of(file->elf) : "";
    file->path = path_as_loaded(path, soname);
    file->is_library = !strcmp(soname, "libphprof.so");
    file->has_hooks_or_marks = file->elf && hooks_or_marks_in(file->elf);
    return file;
}

/* The process may have another root, or be gone, and the path may name a newer file by now. Some
 * file systems show another inode than the one that is mapped, so an older file is trusted too. */
static struct path way_to(pid_t pid, const struct mapped_code *code, struct stat *status) {
    const struct path ways[] = {
        path_printf("/proc/%d/root%s", pid, code->path),
        path_printf("%s", code->path),
        path_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, code->start, code->end),
        path_printf("/proc/%d/exe", pid),
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (!stat(ways[i].text, status) && status->st_ino == code->inode)
            return ways[i];
    if (!stat(code->path, status) && status->st_ctime < time(NULL) - 1)
        return ways[1];
    *status = (struct stat){0};
    return (struct path){""};
}

static uint64_t bias_of(const struct elf_file *elf, const struct mapped_code *code) {
    for (size_t i = 0; elf && i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            code->offset < segment->p_offset + segment->p_filesz)
            return code->start - code->offset + segment->p_offset - segment->p_vaddr;
    }
    return code->start - code->offset;
}

static struct code_file *find_or_open(struct code_files *files, pid_t pid,
                                      const struct mapped_code *code) {
    struct stat status;
    struct path way = way_to(pid, code, &status), path = path_printf("%s", code->path);
    if (ends_with(path.text, DELETED))
        path.text[strlen(path.text) - strlen(DELETED)] = 0;
    uint64_t key = hash_text(
        path.text, map_mix(map_mix(status.st_ino, status.st_mtime), status.st_mtim.tv_nsec));
    struct code_file *file = map_get_pointer(&files->by_key, key);
    if (file)
        return file;
    if (files->all.count >= files->next_sweep)
        close_idle_files(files);
    file = open_file(way.text, path.text);
    if (!file->elf) { /* the process may just have ended, and its links with it */
        close_file(file);
        file = open_file(way_to(pid, code, &status).text, path.text);
    }
    file->key = key;
    map_put(&files->by_key, key, (uintptr_t)file);
    ARRAY_PUSH(files->all, file);
    return file;
}

struct code_file *code_file_for(struct code_files *files, pid_t pid, const struct mapped_code *code,
                                uint64_t *bias) {
    if (!code->inode && strcmp(code->path, VDSO_PATH) != 0)
        return NULL;
    struct code_file *file = find_or_open(files, pid, code);
    *bias = bias_of(file->elf, code);
    /* Some runtimes write their code into a file that has no name. */
    return file->elf || !ends_with(code->path, DELETED) ? file : NULL;
}

uint64_t code_file_end(const struct code_file *file) {
    uint64_t end = 0;
    for (size_t i = 0; i < file->elf->segment_count; i++)
        end = MAX(end, file->elf->segments[i].p_vaddr + file->elf->segments[i].p_memsz);
    return end;
}

static bool is_starter(const char *symbol) {
    static const char *const starters[] = {
        "__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main", "make_fcontext",
        "start_thread",      "runtime.goexit",         "runtime.goexit.abi0"};
    for (size_t i = 0; i < COUNT_OF(starters); i++)
        if (!strcmp(symbol, starters[i]))
            return true;
    return false;
}

static bool is_linkage(const struct elf_file *elf, uint64_t address) {
    const Elf64_Shdr *section = elf_file_section_at(elf, address);
    const char *name = section ? elf_string(elf->section_names, section->sh_name) : "";
    return starts_with(name, ".plt") || !strcmp(name, ".iplt");
}

static enum place_role role_of(const struct code_file *file, struct bounds function) {
    bool is_static = !elf_file_interpreter(file->elf) && !*soname_of(file->elf);
    uint64_t entry = elf_file_header(file->elf)->e_entry;
    /* The loader's entry has neither a symbol with a size, nor always an unwind entry. */
    if (function.start == entry ||
        (!*function.symbol && function.start < entry && entry < function.end))
        return PLACE_ENTRY;
    if (!*function.symbol && (is_static || starts_with(path_name(file->path), "libc.so")))
        return PLACE_UNNAMED;
    if (strstr(function.symbol, "_syscall_cancel"))
        return PLACE_HELPER;
    return is_starter(function.symbol) ? PLACE_STARTER : PLACE_ORDINARY;
}

static void name_place(struct profile *profile, struct code_file *file, uint64_t address,
                       struct place *place) {
    struct bounds function = {.symbol = ""};
    if (file->elf && is_linkage(file->elf, address)) {
        place->role = PLACE_LINKAGE;
        return;
    }
    if (file->elf) {
        function = function_around(&file->functions, file->elf, address);
        place->role = role_of(file, function);
    }
    uint32_t module =
        profile_module(profile, file->path, file->elf ? elf_file_build_id(file->elf) : "");
    place->function_start = function.start;
    place->function = profile_function(profile, &(struct function){.symbol = function.symbol,
                                                                   .module = module,
                                                                   .offset = function.start,
                                                                   .kind = KIND_SAMPLED});
}

static void prepare(struct code_file *file) {
    if (elf_file_needs_unpacking(file->elf))
        elf_prepare_unpacking();
    elf_version(EV_CURRENT);
    file->for_libdw = elf_memory((char *)file->elf->whole.bytes, file->elf->whole.size);
    file->unwind_table = dwarf_getcfi_elf(file->for_libdw);
}

const struct place *code_file_place(struct code_files *files, struct code_file *file,
                                    uint64_t address) {
    struct place *place = map_get_pointer(&file->places, address);
    if (place)
        return place;
    if (!map_count(&file->places) && file->elf && elf_file_is_native(file->elf))
        prepare(file);
    place = mem_zeroed(1, sizeof *place);
    place->rule = unwind_rule_at(file->unwind_table, address);
    if (!file->is_library)
        name_place(files->profile, file, address, place);
    map_put(&file->places, address, (uintptr_t)place);
    return place;
}
