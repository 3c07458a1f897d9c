/* The layout is that of pcHeader, functab and _func in Go's runtime/symtab.go. */
#include "tools/phprof/sampler/go_functions.h"

#include <string.h>

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

struct header {
    uint32_t magic, sizes;
    uint64_t function_count, file_count, text_start;
    uint64_t names_at, units_at, files_at, values_at, functions_at;
};

/* 0 past the table's end. */
static uint32_t number_at(struct elf_bytes table, uint64_t offset) {
    uint32_t number = 0;
    if (offset <= table.size - sizeof number)
        memcpy(&number, table.bytes + offset, sizeof number);
    return number;
}

static struct elf_bytes find_table(const struct elf_file *elf) {
    const Elf64_Shdr *section = elf_file_section(elf, ".gopclntab");
    return elf_file_contents(elf,
                             section ? section : elf_file_section(elf, ".data.rel.ro.gopclntab"));
}

/* A row has a function's start, and the place of its record. That has its name's place second. */
void go_functions_list(const struct elf_file *elf, struct bounds_list *list) {
    enum { FIELD = sizeof(uint32_t), ROW = 2 * FIELD };
    struct elf_bytes table = find_table(elf);
    const Elf64_Shdr *code = elf_file_section(elf, ".text");
    struct header header;
    if (table.size < sizeof header || !code)
        return;
    memcpy(&header, table.bytes, sizeof header);
    if ((header.magic != MAGIC_OF_1_18 && header.magic != MAGIC_OF_1_20) ||
        header.function_count > table.size / ROW)
        return;
    uint64_t base = header.text_start ? header.text_start : code->sh_addr;
    for (uint64_t i = 0, row = header.functions_at; i < header.function_count; i++, row += ROW) {
        uint64_t record = header.functions_at + number_at(table, row + FIELD);
        const char *name = elf_string(table, header.names_at + number_at(table, record + FIELD));
        ARRAY_PUSH(list->sorted, (struct bounds){base + number_at(table, row),
                                                 base + number_at(table, row + ROW), name});
    }
}
