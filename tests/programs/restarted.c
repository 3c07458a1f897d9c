// Makes two recordings of itself. Exits with 1 if the first changed nothing in its code or libc's,
// or in their slots, and with 2 if any change outlasts a recording.
#define _GNU_SOURCE
#include <link.h>
#include <string.h>
#include <unistd.h>

void start_with(char **variables);
void stop(void);

__attribute__((noinline)) void work(void) {
    getppid();
    getpgrp();
    __asm__ volatile("");
}

// Of all that the program and libc may not write, and of their slots that are not lazy.
static int add_to_sum(struct dl_phdr_info *module, size_t size, void *sum) {
    (void)size;
    if (*module->dlpi_name && !strstr(module->dlpi_name, "libc.so"))
        return 0;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        const unsigned char *bytes = (const unsigned char *)(module->dlpi_addr + part->p_vaddr);
        int is_fixed =
            part->p_type == PT_GNU_RELRO || (part->p_type == PT_LOAD && !(part->p_flags & PF_W));
        for (size_t i = 0; is_fixed && i < part->p_memsz; i++)
            *(unsigned long *)sum = *(unsigned long *)sum * 31 + bytes[i];
    }
    return 0;
}

static unsigned long checksum(void) {
    unsigned long sum = 0;
    dl_iterate_phdr(add_to_sum, &sum);
    return sum;
}

static void repeat(int times) {
    for (int i = 0; i < times; i++)
        work();
}

int main(void) {
    unsigned long before = checksum();
    start_with((char *[]){"PHPROF_PATCH=work,str*@libc", "PHPROF_SYMBOLS=getppid",
                          "PHPROF_OUTPUT=first", "PHPROF_QUIET=1", NULL});
    if (checksum() == before)
        return 1;
    repeat(10);
    stop();
    repeat(20);
    if (checksum() != before)
        return 2;
    start_with(
        (char *[]){"PHPROF_SYMBOLS=getpgrp", "PHPROF_OUTPUT=second", "PHPROF_QUIET=1", NULL});
    repeat(30);
    stop();
    repeat(40);
    return checksum() == before ? 0 : 2;
}
