/* Preloaded, prints each byte of code that differs from its file, and ends the program. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void compare(int file, const char *path, uintptr_t bias, const Elf64_Phdr *segment) {
    const char *memory = (const char *)(bias + segment->p_vaddr);
    char *bytes = malloc(segment->p_filesz);
    if (pread(file, bytes, segment->p_filesz, segment->p_offset) != (ssize_t)segment->p_filesz)
        abort();
    for (size_t i = 0; i < segment->p_filesz; i++)
        if (bytes[i] != memory[i])
            printf("%s %lx\n", path, segment->p_vaddr + i);
    free(bytes);
}

static int visit(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    char *path = realpath(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", NULL);
    int file = path ? open(path, O_RDONLY) : -1;
    for (size_t i = 0; file >= 0 && i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD && module->dlpi_phdr[i].p_flags & PF_X)
            compare(file, path, module->dlpi_addr, &module->dlpi_phdr[i]);
    return 0;
}

__attribute__((constructor)) static void print_changes(void) {
    dl_iterate_phdr(visit, NULL);
    fflush(stdout);
    _exit(0);
}
