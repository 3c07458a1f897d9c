/* A profile file's header and checksum. sections.c reads and writes its body. */
#include "collector/profile/profile_file.h"

#include "collector/profile/sections.h"
#include "lib/base/hash.h"

#include <string.h>
#include <sys/param.h>

enum { VERSION = 3, ONLY_DEFAULT_SOURCE = 1 };

struct header {
    char magic[8];
    uint32_t version, flags;
    uint64_t body_size, checksum;
};

_Static_assert(sizeof(struct header) == PROFILE_HEADER_SIZE, "the header has no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are little-endian");

static uint64_t checksum(const struct header *header, const char *body) {
    return XXH3_64bits_withSeed(body, header->body_size,
                                (uint64_t)header->flags << 32 | header->version);
}

void profile_seal(void *bytes, size_t size) {
    struct header header;
    memcpy(&header, bytes, sizeof header);
    header.body_size = size - sizeof header;
    header.checksum = checksum(&header, (char *)bytes + sizeof header);
    memcpy(bytes, &header, sizeof header);
}

void profile_encode(const struct profile *profile, struct buffer *bytes) {
    struct header header = {.version = VERSION, .flags = ONLY_DEFAULT_SOURCE};
    memcpy(header.magic, PROFILE_MAGIC, sizeof header.magic);
    ARRAY_EACH (process, profile->processes)
        if (!process->default_source)
            header.flags = 0;
    size_t start = bytes->size;
    buffer_add(bytes, &header, sizeof header);
    sections_write(profile, bytes);
    profile_seal(bytes->bytes + start, bytes->size - start);
}

/* Returns what is wrong with the file as a whole, or NULL. */
static const char *read_header(const char *bytes, size_t size, struct header *header) {
    if (!size)
        return "the file is empty";
    if (memcmp(bytes, PROFILE_MAGIC, MIN(size, sizeof header->magic)) != 0)
        return "not a phprof profile";
    if (size < sizeof *header)
        return "the profile is truncated";
    memcpy(header, bytes, sizeof *header);
    if (header->version > VERSION)
        return "the profile was written by a newer phprof";
    if (header->body_size > size - sizeof *header)
        return "the profile is truncated";
    if (header->body_size < size - sizeof *header ||
        header->checksum != checksum(header, bytes + sizeof *header))
        return "the profile is damaged: its checksum is wrong";
    return NULL;
}

bool profile_decode(const void *bytes, size_t size, struct profile *profile, struct buffer *error) {
    struct header header;
    const char *problem = read_header(bytes, size, &header);
    if (problem) {
        buffer_add_text(error, problem);
        return false;
    }
    if (sections_read((const char *)bytes + sizeof header, header.body_size, header.version,
                      profile))
        return true;
    buffer_add_text(error, "the profile is damaged: it holds an impossible value");
    profile_free(profile);
    return false;
}

bool profile_has_only_default_source(const void *bytes, size_t size) {
    struct header header;
    if (size < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    return !memcmp(header.magic, PROFILE_MAGIC, sizeof header.magic) && header.version <= VERSION &&
           (header.flags & ONLY_DEFAULT_SOURCE);
}
