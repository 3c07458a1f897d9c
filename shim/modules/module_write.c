#include "shim/modules/module_write.h"

#include "cpu.h"
#include "lib/base/glibc.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not through the gate: in a sandbox this follows dlopen, which has just made the same call. */
static bool protect(const struct module_writer *pages, int protection) {
    return !raw_syscall(SYS_mprotect, (long)pages->start, (long)(pages->end - pages->start),
                        protection, 0);
}

static int code_protection(const struct loaded_module *module) {
    const Elf64_Phdr *properties = module_segment(module, PT_GNU_PROPERTY);
    return properties ? cpu_code_protection((const uint32_t *)(module->bias + properties->p_vaddr),
                                            properties->p_memsz)
                      : cpu_code_protection(NULL, 0);
}

void module_writer_close(struct module_writer *writer) {
    if (writer->end > writer->start)
        protect(writer, writer->protection);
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
                                           PROT_READ | (code ? code_protection(module) : 0)};
        }
    }
    return pages;
}

bool module_writer_open(struct module_writer *writer, uintptr_t address) {
    if (address >= writer->start && address < writer->end)
        return true;
    struct module_writer pages = pages_around(writer->module, address);
    if (!pages.end)
        return true;
    module_writer_close(writer);
    if (!protect(&pages, pages.protection | PROT_WRITE))
        return false;
    *writer = pages;
    return true;
}

bool module_write(struct module_writer *writer, const void *word, uintptr_t value) {
    uintptr_t address = (uintptr_t)word;
    if (!module_writer_open(writer, address))
        return false;
    /* Not memcpy, which this may be patching. */
    __builtin_memcpy((void *)address, &value, sizeof value);
    return true;
}
