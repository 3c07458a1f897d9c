#include "lib/base/files.h"
#include "lib/elf/elf_view.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>

/* The linker's name for the header of the module that this code is in. */
extern const Elf64_Ehdr own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static struct elf_bytes part(struct elf_bytes whole, uint64_t offset, uint64_t size) {
    if (!size || offset > whole.size || size > whole.size - offset)
        return (struct elf_bytes){0};
    return (struct elf_bytes){whole.bytes + offset, size};
}

/* Zeroes `*count` unless that many aligned items are there. */
static const void *table(const struct elf_file *elf, uint64_t offset, size_t *count, size_t size) {
    const void *items = NULL;
    if (offset && offset % alignof(Elf64_Xword) == 0 && *count <= elf->whole.size)
        items = part(elf->whole, offset, *count * size).bytes;
    if (!items)
        *count = 0;
    return items;
}

static bool is_readable(const Elf64_Ehdr *header) {
    return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB;
}

static void find_sections(struct elf_file *elf) {
    const Elf64_Ehdr *header = elf_file_header(elf);
    size_t one = 1;
    const Elf64_Shdr *first = table(elf, header->e_shoff, &one, sizeof *first);
    if (!first || header->e_shentsize != sizeof *first)
        return;
    /* Numbers too large for the header stand in the first section. */
    elf->section_count = header->e_shnum ? header->e_shnum : first->sh_size;
    elf->sections = table(elf, header->e_shoff, &elf->section_count, sizeof *first);
    size_t names = header->e_shstrndx == SHN_XINDEX ? first->sh_link : header->e_shstrndx;
    if (names < elf->section_count)
        elf->section_names = elf_file_contents(elf, &elf->sections[names]);
}

static void find_segments(struct elf_file *elf) {
    const Elf64_Ehdr *header = elf_file_header(elf);
    elf->segment_count = header->e_phentsize == sizeof(Elf64_Phdr) ? header->e_phnum : 0;
    elf->segments = table(elf, header->e_phoff, &elf->segment_count, sizeof(Elf64_Phdr));
}

static void find_build_id(struct elf_file *elf) {
    /* A debug file keeps the note's section, but not always a usable segment. */
    for (size_t i = 0; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        struct elf_bytes notes = elf_file_contents(elf, section);
        Elf64_Phdr shape = {.p_filesz = notes.size, .p_align = section->sh_addralign};
        if (section->sh_type == SHT_NOTE && build_id_from_notes(notes.bytes, &shape, elf->build_id))
            return;
    }
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        const void *notes = part(elf->whole, segment->p_offset, segment->p_filesz).bytes;
        if (segment->p_type == PT_NOTE && notes &&
            build_id_from_notes(notes, segment, elf->build_id))
            return;
    }
}

struct elf_file *elf_file_of(struct elf_bytes whole, const char *path) {
    if (whole.size < sizeof(Elf64_Ehdr) || memcmp(whole.bytes, ELFMAG, SELFMAG) != 0)
        return NULL;
    struct elf_file *elf = mem_zeroed(1, sizeof *elf);
    elf->path = mem_string(path);
    elf->whole = whole;
    if (is_readable(elf_file_header(elf))) {
        find_segments(elf);
        find_sections(elf);
        find_build_id(elf);
    }
    return elf;
}

struct elf_file *elf_file_open_as(const char *way, const char *path) {
    struct mapping file = file_map(way, PROT_READ, MAP_PRIVATE, SIZE_MAX);
    struct elf_file *elf = elf_file_of((struct elf_bytes){file.bytes, file.size}, path);
    if (file.bytes && !elf) {
        file_unmap(file);
        errno = ENOEXEC;
    }
    return elf;
}

struct elf_file *elf_file_open(const char *path) {
    return elf_file_open_as(path, path);
}

void elf_file_close(struct elf_file *elf) {
    if (!elf)
        return;
    if (elf->names != elf)
        elf_file_close(elf->names);
    if (elf->outer)
        mem_free((void *)elf->whole.bytes);
    else
        munmap((void *)elf->whole.bytes, elf->whole.size);
    ARRAY_EACH (name, elf->unversioned_names)
        mem_free(*name);
    mem_free(elf->unversioned_names.items);
    mem_free(elf->functions.items);
    map_free(&elf->by_address);
    map_free(&elf->units);
    mem_free(elf->path);
    mem_free(elf);
}

void elf_file_rest(const struct elf_file *elf) {
    if (!elf->outer)
        madvise((void *)elf->whole.bytes, elf->whole.size, MADV_DONTNEED);
}

static void write_hexadecimal(char *text, struct elf_bytes bytes) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        *text++ = digits[bytes.bytes[i] >> 4];
        *text++ = digits[bytes.bytes[i] & 15];
    }
    *text = '\0';
}

bool build_id_from_notes(const void *notes, const Elf64_Phdr *segment,
                         char text[BUILD_ID_TEXT_SIZE]) {
    struct elf_bytes all = {notes, segment->p_filesz};
    uint64_t slack = segment->p_align == 8 ? 7 : 3;
    for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= all.size;) {
        Elf64_Nhdr note;
        memcpy(&note, all.bytes + at, sizeof note);
        struct elf_bytes owner = part(all, at + sizeof note, note.n_namesz);
        at = (at + sizeof note + note.n_namesz + slack) & ~slack;
        struct elf_bytes id = part(all, at, note.n_descsz);
        at = (at + note.n_descsz + slack) & ~slack;
        if (note.n_type == NT_GNU_BUILD_ID && strcmp(elf_string(owner, 0), ELF_NOTE_GNU) == 0 &&
            id.size && 2 * id.size < BUILD_ID_TEXT_SIZE) {
            write_hexadecimal(text, id);
            return true;
        }
    }
    return false;
}

const char *elf_file_path(const struct elf_file *elf) {
    return elf->path;
}

const char *elf_file_build_id(const struct elf_file *elf) {
    return elf->build_id;
}

const char *elf_file_interpreter(const struct elf_file *elf) {
    const Elf64_Phdr *segment = elf_file_segment(elf, PT_INTERP);
    return segment ? elf_string(part(elf->whole, segment->p_offset, segment->p_filesz), 0) : NULL;
}

bool elf_file_is_native(const struct elf_file *elf) {
    const Elf64_Ehdr *header = elf_file_header(elf);
    return is_readable(header) && header->e_machine == own_header.e_machine;
}

bool elf_file_is_go(const struct elf_file *elf) {
    return elf_file_section(elf, ".go.buildinfo") || elf_file_section(elf, ".note.go.buildid") ||
           elf_file_section(elf, ".gopclntab");
}

bool elf_file_is_stripped(const struct elf_file *elf) {
    return elf_file_symbols(elf, SHT_SYMTAB).count == 0;
}

const Elf64_Ehdr *elf_file_header(const struct elf_file *elf) {
    return (const void *)elf->whole.bytes;
}

const Elf64_Shdr *elf_file_sections(const struct elf_file *elf, size_t *count) {
    *count = elf->section_count;
    return elf->sections;
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *elf, uint32_t type) {
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].p_type == type)
            return &elf->segments[i];
    return NULL;
}

bool elf_file_has_segments(const struct elf_file *elf, const Elf64_Phdr *segments, size_t count) {
    return count && elf->segment_count == count &&
           !memcmp(elf->segments, segments, count * sizeof *segments);
}

const Elf64_Shdr *elf_file_section(const struct elf_file *elf, const char *name) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (strcmp(elf_string(elf->section_names, elf->sections[i].sh_name), name) == 0)
            return &elf->sections[i];
    return NULL;
}

struct elf_bytes elf_file_contents(const struct elf_file *elf, const Elf64_Shdr *section) {
    if (!section || section->sh_type == SHT_NOBITS)
        return (struct elf_bytes){0};
    return part(elf->whole, section->sh_offset, section->sh_size);
}

const Elf64_Phdr *elf_file_segment_at(const struct elf_file *elf, uint64_t address) {
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

const Elf64_Shdr *elf_file_section_at(const struct elf_file *elf, uint64_t address) {
    for (size_t i = 0; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        if (section->sh_flags & SHF_ALLOC && section->sh_type != SHT_NOBITS &&
            address - section->sh_addr < section->sh_size)
            return section;
    }
    return NULL;
}

struct elf_bytes elf_file_bytes_at(const struct elf_file *elf, uint64_t address) {
    const Elf64_Phdr *segment = elf_file_segment_at(elf, address);
    if (!segment)
        return (struct elf_bytes){0};
    uint64_t offset = address - segment->p_vaddr;
    return part(part(elf->whole, segment->p_offset, segment->p_filesz), offset,
                segment->p_filesz - offset);
}

struct elf_symbols elf_file_symbols(const struct elf_file *elf, uint32_t section_type) {
    struct elf_symbols symbols = {0};
    for (size_t i = 0; i < elf->section_count && !symbols.count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        if (section->sh_type != section_type || section->sh_link >= elf->section_count)
            continue;
        symbols.count = section->sh_size / sizeof(Elf64_Sym);
        symbols.items = table(elf, section->sh_offset, &symbols.count, sizeof(Elf64_Sym));
        symbols.names = elf_file_contents(elf, &elf->sections[section->sh_link]);
    }
    return symbols;
}

struct elf_relocations elf_file_relocations(const struct elf_file *elf, const Elf64_Shdr *section) {
    size_t count = section->sh_type == SHT_RELA ? section->sh_size / sizeof(Elf64_Rela) : 0;
    const Elf64_Rela *items = table(elf, section->sh_offset, &count, sizeof *items);
    return (struct elf_relocations){items, count};
}

size_t elf_file_import(const struct elf_file *elf, const char *name) {
    struct elf_symbols symbols = elf_file_symbols(elf, SHT_DYNSYM);
    for (size_t i = 1; i < symbols.count; i++)
        if (symbols.items[i].st_shndx == SHN_UNDEF &&
            strcmp(elf_string(symbols.names, symbols.items[i].st_name), name) == 0)
            return i;
    return 0;
}

const char *elf_string(struct elf_bytes strings, uint64_t offset) {
    if (offset >= strings.size)
        return "";
    const char *text = (const char *)strings.bytes + offset;
    bool ends = !strings.bytes[strings.size - 1] || memchr(text, 0, strings.size - offset);
    return ends ? text : "";
}
