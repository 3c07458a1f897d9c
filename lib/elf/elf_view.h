/* What the sources behind elf_file.h share. */
#pragma once

#include "lib/base/map.h"
#include "lib/base/memory.h"
#include "lib/elf/elf_file.h"

struct elf_file {
    char *path;
    struct elf_bytes whole;
    const struct elf_file *outer; /* that this one was unpacked from, into the heap; or NULL */
    const Elf64_Phdr *segments;
    const Elf64_Shdr *sections;
    size_t segment_count, section_count;
    struct elf_bytes section_names;
    char build_id[BUILD_ID_TEXT_SIZE];

    /* Made on first use. */
    struct elf_file *names;
    bool functions_listed, units_listed;
    struct map units;
    ARRAY(struct elf_function) functions;
    ARRAY(char *) unversioned_names;
    struct map by_address; /* pointers into `functions` */
};

/* Takes over `whole`. NULL, with `whole` left alone, if that is not an ELF file. */
struct elf_file *elf_file_of(struct elf_bytes whole, const char *path);
