#include "shim/modules/module_write.h"

#include "cpu.h"

#include <sys/mman.h>
#include <unistd.h>

void module_writer_close(struct module_writer *writer) {
    if (writer->end > writer->start)
        mprotect((void *)writer->start, writer->end - writer->start, writer->protection);
    writer->start = writer->end = 0;
}

/* The read-only pages around `address`, as the loader protected them; none if it is writable. */
static struct module_writer pages_around(const struct loaded_module *module, uintptr_t address) {
    uintptr_t page = (uintptr_t)getpagesize();
    struct module_writer pages = {.module = module};
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            end += page - 1;
        else if (segment->p_type != PT_GNU_RELRO)
            continue;
        if (address >= start && address < (end & -page)) {
            bool code = segment->p_type == PT_LOAD && segment->p_flags & PF_X;
            pages = (struct module_writer){module, start & -page, end & -page,
                                           PROT_READ | (code ? cpu_code_protection(module) : 0)};
        }
    }
    return pages;
}

bool module_write(struct module_writer *writer, const void *word, uintptr_t value) {
    uintptr_t address = (uintptr_t)word;
    if (address < writer->start || address >= writer->end) {
        struct module_writer pages = pages_around(writer->module, address);
        if (pages.end) {
            module_writer_close(writer);
            if (mprotect((void *)pages.start, pages.end - pages.start,
                         pages.protection | PROT_WRITE) != 0)
                return false;
            *writer = pages;
        }
    }
    /* Not memcpy, which this may be patching. */
    __builtin_memcpy((void *)address, &value, sizeof value);
    return true;
}
