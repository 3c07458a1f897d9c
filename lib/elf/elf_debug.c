/* Finds an ELF file's separate debug file, in the places where gdb looks. */
#include "lib/base/buffer.h"
#include "lib/elf/elf_packed.h"
#include "lib/elf/elf_view.h"

#include <string.h>

#define DEBUG_ROOT "/usr/lib/debug"

struct debug_link {
    const char *name; /* empty for none */
    uint32_t checksum;
};

static struct debug_link read_link(const struct elf_file *elf) {
    struct elf_bytes contents = elf_file_contents(elf, elf_file_section(elf, ".gnu_debuglink"));
    struct debug_link link = {.name = elf_string(contents, 0)};
    if (contents.size > sizeof link.checksum)
        memcpy(&link.checksum, contents.bytes + contents.size - sizeof link.checksum,
               sizeof link.checksum);
    return link;
}

/* zlib's CRC-32, which the library cannot link. */
static uint32_t checksum(struct elf_bytes bytes) {
    uint32_t table[256], sum = UINT32_MAX;
    for (uint32_t i = 0; i < COUNT_OF(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = (table[i] >> 1) ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < bytes.size; i++)
        sum = (sum >> 8) ^ table[(sum ^ bytes.bytes[i]) & 0xff];
    return ~sum;
}

static bool belongs_to(const struct elf_file *debug, const struct elf_file *elf) {
    if (elf_file_is_stripped(debug))
        return false;
    if (*elf->build_id)
        return strcmp(debug->build_id, elf->build_id) == 0;
    return checksum(debug->whole) == read_link(elf).checksum;
}

__attribute__((format(printf, 2, 3))) static struct elf_file *try_path(const struct elf_file *elf,
                                                                       const char *format, ...) {
    struct buffer path = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    struct elf_file *debug = elf_file_open(buffer_text(&path));
    buffer_free(&path);
    if (debug && belongs_to(debug, elf))
        return debug;
    elf_file_close(debug);
    return NULL;
}

struct elf_file *elf_file_open_build_id(const char *id) {
    struct elf_file wanted = {0};
    size_t length = strspn(id, "0123456789abcdef");
    if (length < 2 || length >= sizeof wanted.build_id || id[length])
        return NULL;
    memcpy(wanted.build_id, id, length);
    return try_path(&wanted, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
}

struct elf_file *elf_file_open_debug(const struct elf_file *elf) {
    static const struct {
        const char *root, *subfolder;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    const char *name = read_link(elf).name, *slash = strrchr(elf->path, '/');
    int folder_length = slash ? (int)(slash + 1 - elf->path) : 0;
    struct elf_file *debug = elf_file_open_build_id(elf->build_id);
    for (size_t i = 0; i < COUNT_OF(places) && *name && !debug; i++)
        debug = try_path(elf, "%s%.*s%s%s", places[i].root, folder_length, elf->path,
                         places[i].subfolder, name);
    return debug;
}

struct elf_file *elf_file_names(struct elf_file *elf) {
    if (!elf->names && elf_file_is_stripped(elf))
        elf->names = elf_file_open_debug(elf);
    if (!elf->names)
        elf->names = elf_file_unpack(elf);
    if (!elf->names)
        elf->names = elf;
    return elf->names;
}
