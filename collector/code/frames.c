/* The format is in the Linux Standard Base, "Exception Frames". libdw reads it too, but the library
 * cannot link that. */
#include "collector/code/frames.h"

#include "collector/code/machine.h"

#include <dwarf.h>
#include <string.h>

/* Reading past the end gives zeros, and leaves nothing. */
struct reader {
    struct elf_bytes rest;
    uint64_t address;
};

struct common_entry {
    uint64_t address;
    unsigned pointer_encoding;
    bool has_augmentation_data, starts_as_called;
};

static struct reader reader_at(const struct elf_file *elf, uint64_t address) {
    return (struct reader){elf_file_bytes_at(elf, address), address};
}

static struct reader take(struct reader *reader, uint64_t size) {
    if (size > reader->rest.size || !size) {
        reader->rest.size = size ? 0 : reader->rest.size;
        return (struct reader){0};
    }
    struct reader taken = {{reader->rest.bytes, size}, reader->address};
    *reader = (struct reader){{reader->rest.bytes + size, reader->rest.size - size},
                              reader->address + size};
    return taken;
}

static uint64_t read_number(struct reader *reader, size_t size) {
    uint64_t number = 0;
    const uint8_t *bytes = take(reader, size).rest.bytes;
    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

static uint64_t read_leb128(struct reader *reader) {
    uint64_t number = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = read_number(reader, 1);
        number |= (byte & 0x7f) << shift;
    }
    return number;
}

static uint64_t read_pointer(struct reader *reader, unsigned encoding) {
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
    return code <= DW_CFA_advance_loc4 || (code & 0xc0) == DW_CFA_advance_loc;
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
    read_leb128(&entry); /* code alignment */
    read_leb128(&entry); /* data alignment */
    read_leb128(&entry); /* the return address's register */
    struct common_entry common = {address, DW_EH_PE_absptr, *letters == 'z', true};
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
                                 struct common_entry *common) {
    struct reader entry = read_entry(elf, address);
    uint64_t common_address = entry.address;
    common_address -= read_number(&entry, 4);
    if (common_address != common->address)
        *common = read_common_entry(elf, common_address);
    struct extent extent = {.start = read_pointer(&entry, common->pointer_encoding)};
    extent.end = extent.start + read_pointer(&entry, common->pointer_encoding & 0x0f);
    if (common->has_augmentation_data)
        take(&entry, read_leb128(&entry));
    extent.frame = common->starts_as_called && starts_unchanged(entry) ? FRAME_CALLED : FRAME_OTHER;
    return extent;
}

void frames_visit(const struct elf_file *elf, void (*visit)(const struct extent *, void *),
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
        struct extent extent = read_extent(elf, entry, &common);
        if (extent.start < extent.end)
            visit(&extent, context);
    }
}
