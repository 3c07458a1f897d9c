/* The format is in the Linux Standard Base, "Exception Frames". libdw reads it too, but the library
 * cannot link that. */
#include "lib/code/unwind_entries.h"

#include "lib/base/memory.h"
#include "lib/base/varint.h"
#include "lib/code/machine.h"

#include <dwarf.h>
#include <string.h>

enum { REMEMBERED_MOST = 8, NO_REGISTER = 255, PRIMARY_CODE = 0xc0 };

/* Reading past the end gives zeros, and leaves nothing. */
struct reader {
    struct elf_bytes rest;
    uint64_t address;
};

struct common_entry {
    uint64_t address;
    unsigned pointer_encoding;
    uint64_t code_unit;
    bool has_augmentation_data, starts_as_called;
};

static struct reader reader_at(const struct elf_file *elf, uint64_t address) {
    return (struct reader){elf_file_bytes_at(elf, address), address};
}

static inline struct reader take(struct reader *reader, uint64_t size) {
    if (size > reader->rest.size || !size) {
        reader->rest.size = size ? 0 : reader->rest.size;
        return (struct reader){0};
    }
    struct reader taken = {{reader->rest.bytes, size}, reader->address};
    *reader = (struct reader){{reader->rest.bytes + size, reader->rest.size - size},
                              reader->address + size};
    return taken;
}

static inline uint64_t read_number(struct reader *reader, size_t size) {
    uint64_t number = 0;
    const uint8_t *bytes = take(reader, size).rest.bytes;
    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

static inline uint64_t read_leb128(struct reader *reader) {
    uint64_t number = 0;
    size_t size = 0;
    bool ends = varint_read((const char *)reader->rest.bytes, reader->rest.size, &size, &number);
    take(reader, ends ? size : reader->rest.size);
    return number;
}

static inline uint64_t read_pointer(struct reader *reader, unsigned encoding) {
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? reader->address : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_sdata4:
        return base + (int32_t)read_number(reader, 4);
    case DW_EH_PE_udata4:
        return base + read_number(reader, 4);
    default:
        return base + read_number(reader, 8);
    }
}

static struct reader read_entry(const struct elf_file *elf, uint64_t address) {
    struct reader reader = reader_at(elf, address);
    return take(&reader, read_number(&reader, 4));
}

/* Whether these instructions say nothing new about the first address. */
static bool starts_unchanged(struct reader instructions) {
    unsigned code = DW_CFA_nop;
    while (instructions.rest.size && code == DW_CFA_nop)
        code = read_number(&instructions, 1);
    return code <= DW_CFA_advance_loc4 || (code & PRIMARY_CODE) == DW_CFA_advance_loc;
}

static void read_augmentation(struct common_entry *common, const char *letters,
                              struct reader data) {
    for (; *letters; letters++) {
        if (*letters == 'R')
            common->pointer_encoding = read_number(&data, 1);
        else if (*letters == 'L')
            read_number(&data, 1);
        else if (*letters == 'P')
            read_pointer(&data, read_number(&data, 1));
        else if (*letters == 'S') /* a signal's frame */
            common->starts_as_called = false;
    }
}

static struct common_entry read_common_entry(const struct elf_file *elf, uint64_t address) {
    struct reader entry = read_entry(elf, address);
    take(&entry, 4 + 1); /* id and version */
    const char *letters = elf_string(entry.rest, 0);
    take(&entry, strlen(letters) + 1);
    uint64_t code_unit = read_leb128(&entry);
    read_leb128(&entry); /* data alignment */
    read_leb128(&entry); /* the return address's register */
    struct common_entry common = {address, DW_EH_PE_absptr, code_unit, *letters == 'z', true};
    if (common.has_augmentation_data)
        read_augmentation(&common, letters + 1, take(&entry, read_leb128(&entry)));
    const uint8_t *first = take(&entry, machine.entry_frame.size).rest.bytes;
    if (!first || memcmp(first, machine.entry_frame.bytes, machine.entry_frame.size) != 0 ||
        !starts_unchanged(entry))
        common.starts_as_called = false;
    return common;
}

/* `common` holds the last common entry that was read, which is usually the one needed. */
static struct extent read_extent(const struct elf_file *elf, uint64_t address,
                                 struct common_entry *common, struct reader *instructions) {
    struct reader entry = read_entry(elf, address);
    uint64_t common_address = entry.address;
    common_address -= read_number(&entry, 4);
    if (common_address != common->address)
        *common = read_common_entry(elf, common_address);
    struct extent extent = {.start = read_pointer(&entry, common->pointer_encoding),
                            .entry = address};
    extent.end = extent.start + read_pointer(&entry, common->pointer_encoding & 0x0f);
    if (common->has_augmentation_data)
        extent.has_landing_pads = take(&entry, read_leb128(&entry)).rest.size;
    extent.starts =
        common->starts_as_called && starts_unchanged(entry) ? START_CALLED : START_OTHER;
    *instructions = entry;
    return extent;
}

void unwind_entries_visit(const struct elf_file *elf, void (*visit)(const struct extent *, void *),
                          void *context) {
    const Elf64_Phdr *segment = elf_file_segment(elf, PT_GNU_EH_FRAME);
    if (!segment)
        return;
    struct reader index = reader_at(elf, segment->p_vaddr);
    unsigned version = read_number(&index, 1), table_encoding = read_number(&index, 1);
    unsigned count_encoding = read_number(&index, 1), row_encoding = read_number(&index, 1);
    if (version != 1 || row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    read_pointer(&index, table_encoding);
    struct common_entry common = {0};
    for (uint64_t rows = read_pointer(&index, count_encoding); rows && index.rest.size; rows--) {
        take(&index, 4); /* the start, which the entry has too */
        uint64_t entry = segment->p_vaddr + read_pointer(&index, DW_EH_PE_sdata4);
        struct reader instructions;
        struct extent extent = read_extent(elf, entry, &common, &instructions);
        if (extent.start < extent.end)
            visit(&extent, context);
    }
}

void unwind_entries_scan(const struct elf_file *elf, void (*visit)(const struct extent *, void *),
                         void *context) {
    const Elf64_Shdr *section = elf_file_section(elf, ".eh_frame");
    struct reader table = {elf_file_contents(elf, section), section ? section->sh_addr : 0};
    struct common_entry common = {0};
    while (table.rest.size) {
        uint64_t address = table.address;
        struct reader entry = take(&table, read_number(&table, 4));
        if (!read_number(&entry, 4)) /* a common entry */
            continue;
        struct extent extent = read_extent(elf, address, &common, &entry);
        if (extent.start < extent.end)
            visit(&extent, context);
    }
}

struct interpreter {
    struct reader instructions;
    struct unwind_row row, remembered[REMEMBERED_MOST];
    unsigned depth;
};

/* The operands that are skipped: a number (n) or a block (b) each. */
static const char *const operands[] = {
    [DW_CFA_offset_extended] = "nn",    [DW_CFA_restore_extended] = "n",
    [DW_CFA_undefined] = "n",           [DW_CFA_same_value] = "n",
    [DW_CFA_register] = "nn",           [DW_CFA_expression] = "nb",
    [DW_CFA_offset_extended_sf] = "nn", [DW_CFA_val_offset] = "nn",
    [DW_CFA_val_offset_sf] = "nn",      [DW_CFA_val_expression] = "nb",
    [DW_CFA_GNU_args_size] = "n",       [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_def_cfa_sf] = "nn",         [DW_CFA_def_cfa_offset_sf] = "n",
};

static void skip_operands(struct reader *instructions, unsigned code) {
    const char *kinds = code < COUNT_OF(operands) ? operands[code] : NULL;
    for (kinds = (code & PRIMARY_CODE) == DW_CFA_offset ? "n" : kinds; kinds && *kinds; kinds++) {
        uint64_t number = read_leb128(instructions);
        take(instructions, *kinds == 'b' ? number : 0);
    }
}

/* Carries out one instruction, and returns by how many code units it advances. */
static uint64_t interpret(struct interpreter *state) {
    struct reader *instructions = &state->instructions;
    unsigned code = read_number(instructions, 1);
    if ((code & PRIMARY_CODE) == DW_CFA_advance_loc)
        return code & ~PRIMARY_CODE;
    if (code >= DW_CFA_advance_loc1 && code <= DW_CFA_advance_loc4)
        return read_number(instructions, 1U << (code - DW_CFA_advance_loc1));
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_register)
        state->row.base = read_leb128(instructions);
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset)
        state->row.offset = read_leb128(instructions);
    if (code == DW_CFA_def_cfa_expression || code == DW_CFA_def_cfa_sf ||
        code == DW_CFA_def_cfa_offset_sf)
        state->row.base = NO_REGISTER;
    if (code == DW_CFA_remember_state)
        state->remembered[state->depth++ % REMEMBERED_MOST] = state->row;
    if (code == DW_CFA_restore_state)
        state->row = state->remembered[--state->depth % REMEMBERED_MOST];
    skip_operands(instructions, code);
    return 0;
}

bool unwind_any_row(const struct elf_file *elf, const struct extent *extent,
                    bool (*test)(const struct unwind_row *, void *), void *context) {
    if (extent->starts != START_CALLED)
        return false;
    struct interpreter state = {.instructions = {machine.entry_frame, 0}};
    interpret(&state);
    struct common_entry common = {0};
    read_extent(elf, extent->entry, &common, &state.instructions);
    for (uint64_t at = extent->start; at < extent->end; at = state.row.end) {
        uint64_t advance = 0;
        while (!advance && state.instructions.rest.size)
            advance = interpret(&state) * common.code_unit;
        state.row.start = at;
        state.row.end = advance && advance < extent->end - at ? at + advance : extent->end;
        if (test(&state.row, context))
            return true;
    }
    return false;
}
