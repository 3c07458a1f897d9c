/* Any file can be given to `phprof list`, or be named by a profile. */
#include "lib/base/files.h"
#include "lib/code/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void analyse(struct elf_file *elf) {
    struct plan plan = {0};
    size_t count;
    const struct elf_function *functions = elf_file_functions(elf, &count);
    for (size_t i = 0; i < count; i++) {
        if (!elf_file_function_at(elf, functions[i].address))
            abort();
        plan_add(&plan, functions[i]);
    }
    plan_make(&plan, elf, elf_file_names(elf));
    plan_free(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static bool prepared;
    int file = memfd_create("input", 0);
    if ((!prepared && machine_prepare()) || !file_write(file, data, size))
        abort();
    prepared = true;
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct elf_file *elf = elf_file_open(path);
    if (elf)
        analyse(elf);
    elf_file_close(elf);
    close(file);
    return 0;
}
