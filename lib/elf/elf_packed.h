/* The symbols that Fedora and RHEL pack into a stripped file: an ELF file in xz, in the section
 * .gnu_debugdata. gdb's manual calls it MiniDebugInfo. */
#pragma once

#include "lib/elf/elf_file.h"

bool elf_file_needs_unpacking(const struct elf_file *elf);

/* Loads liblzma, as load_on_demand does. Returns NULL, or the reason for failing. */
const char *elf_prepare_unpacking(void);

/* NULL if there is nothing to unpack, if it is damaged, or if liblzma has not been loaded. */
struct elf_file *elf_file_unpack(const struct elf_file *elf);
