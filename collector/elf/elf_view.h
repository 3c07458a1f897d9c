/* What the sources behind elf_file.h share. */
#pragma once

#include "collector/base/map.h"
#include "collector/base/memory.h"
#include "collector/elf/elf_file.h"

struct elf_file {
    char *path;
    struct elf_bytes whole;
    const Elf64_Phdr *segments;
    const Elf64_Shdr *sections;
    size_t segment_count, section_count;
    struct elf_bytes section_names;
    char build_id[BUILD_ID_TEXT_SIZE];

    /* Made on first use. */
    struct elf_file *names;
    bool functions_listed;
    ARRAY(struct elf_function) functions;
    ARRAY(char *) unversioned_names;
    struct map by_address; /* pointers into `functions` */
};
