/* A read-only view of a mapped ELF file. It keeps no descriptor, and trusts no size or offset in
 * the file. Addresses are the file's own. What it returns lasts until the file is closed. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_file;

/* NULL, with errno set, on failure: ENOEXEC for what is not an ELF file. One that is not 64-bit
 * and little-endian opens, but has no contents. */
struct elf_file *elf_file_open(const char *path);
/* The same through another way to it, such as a link in /proc. Debug files lie beside `path`. */
struct elf_file *elf_file_open_as(const char *way, const char *path);
void elf_file_close(struct elf_file *elf); /* accepts NULL */

/* Takes the file's pages out of the process's resident memory, until they are read again. */
void elf_file_rest(const struct elf_file *elf);

/* The matching separate debug file, found by build id or .gnu_debuglink, or NULL. */
struct elf_file *elf_file_open_debug(const struct elf_file *elf);

/* The same, for a file of which only the build id is left. */
struct elf_file *elf_file_open_build_id(const char *id);
/* The file with the most symbols: a stripped file's debug file or packed symbols (elf_packed.h),
 * which are closed with it, or else the file itself. */
struct elf_file *elf_file_names(struct elf_file *elf);

const char *elf_file_path(const struct elf_file *elf);
const char *elf_file_build_id(const struct elf_file *elf);    /* hexadecimal, or empty */
const char *elf_file_interpreter(const struct elf_file *elf); /* or NULL */
bool elf_file_is_native(const struct elf_file *elf);          /* for the CPU that we run on */
bool elf_file_is_go(const struct elf_file *elf);
bool elf_file_is_stripped(const struct elf_file *elf); /* it has no .symtab */

enum { BUILD_ID_TEXT_SIZE = 2 * 64 + 1 };

/* Looks in the contents of a PT_NOTE segment. Leaves `text` alone when they have no build id. */
bool build_id_from_notes(const void *notes, const Elf64_Phdr *segment,
                         char text[BUILD_ID_TEXT_SIZE]);

struct elf_function {
    const char *name; /* without "@version" */
    uint64_t address, size;
    unsigned char binding; /* STB_* */
    bool indirect;         /* an IFUNC: the address is its resolver's */
    bool is_resolved;      /* it was one, and the address is now what that picked */
    bool versioned;        /* by .symver, which makes an alias */
    /* From elf_file_function_at onwards: the other symbols at that address. */
    const struct elf_function *next_here;
};

/* The functions that the file defines, aliases included: from .symtab, or else from .dynsym. */
const struct elf_function *elf_file_functions(struct elf_file *elf, size_t *count);

/* The function that starts exactly at `address`, under its best name, or NULL. */
const struct elf_function *elf_file_function_at(struct elf_file *elf, uint64_t address);

/* Of two aliases, whether people are likelier to know the first: malloc before __libc_malloc. */
bool elf_function_is_better_known(const struct elf_function *one, const struct elf_function *other);

/* The rest is for those who read more of the file. What is absent or damaged comes back empty. */
struct elf_bytes {
    const uint8_t *bytes;
    size_t size;
};

struct elf_symbols {
    const Elf64_Sym *items;
    size_t count;
    struct elf_bytes names;
};

struct elf_relocations {
    const Elf64_Rela *items;
    size_t count;
};

const Elf64_Ehdr *elf_file_header(const struct elf_file *elf);
const Elf64_Shdr *elf_file_sections(const struct elf_file *elf, size_t *count);
const Elf64_Phdr *elf_file_segment(const struct elf_file *elf, uint32_t type); /* the first */
bool elf_file_has_segments(const struct elf_file *elf, const Elf64_Phdr *segments, size_t count);
const Elf64_Phdr *elf_file_segment_at(const struct elf_file *elf, uint64_t address);
const Elf64_Shdr *elf_file_section_at(const struct elf_file *elf, uint64_t address);
const Elf64_Shdr *elf_file_section(const struct elf_file *elf, const char *name);
struct elf_bytes elf_file_contents(const struct elf_file *elf, const Elf64_Shdr *section);
/* What is loaded from `address` to the end of its segment. */
struct elf_bytes elf_file_bytes_at(const struct elf_file *elf, uint64_t address);
struct elf_symbols elf_file_symbols(const struct elf_file *elf, uint32_t section_type);
struct elf_relocations elf_file_relocations(const struct elf_file *elf, const Elf64_Shdr *section);
/* The index of the dynamic symbol by which the file asks for `name`, or 0. */
size_t elf_file_import(const struct elf_file *elf, const char *name);
const char *elf_string(struct elf_bytes strings, uint64_t offset);

/* For a loop over symbols that has got to `index`. Their names lie in another order. */
static inline void elf_prefetch_name(struct elf_symbols symbols, size_t index) {
    enum { AHEAD = 16 };
    if (index + AHEAD < symbols.count && symbols.items[index + AHEAD].st_name < symbols.names.size)
        __builtin_prefetch(symbols.names.bytes + symbols.items[index + AHEAD].st_name);
}
