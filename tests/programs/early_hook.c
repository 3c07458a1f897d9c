/* Its first timed call comes before libc's constructor. It then does what its arguments say, after
 * printing the page size that it finds behind the environment. */
#include <elf.h>
#include <stdio.h>
#include <unistd.h>

static void early(void) {
    __asm__ volatile("");
}

__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = early;

int main(int argc, char **argv, char **environment) {
    while (*environment++)
        continue;
    for (const Elf64_auxv_t *entry = (const void *)environment; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == AT_PAGESZ)
            printf("%lu\n", entry->a_un.a_val);
    fflush(stdout);
    return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
