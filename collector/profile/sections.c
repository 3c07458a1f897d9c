#include "collector/profile/sections.h"

#include "collector/profile/figures.h"
#include "collector/profile/records.h"

#include <sys/param.h>

enum { SECTION_COUNT = RECORD_SECTIONS + FIGURE_COUNT };

/* The figures follow those sections. A figure without a section of its own has the tag NULL. */
static const char *section_tag(size_t section) {
    return section < RECORD_SECTIONS ? record_sections[section].tag
                                     : figures[section - RECORD_SECTIONS].section;
}

static void section_codec(struct codec *codec, size_t section) {
    if (section < RECORD_SECTIONS)
        return record_sections[section].codec(codec);
    enum figure figure = section - RECORD_SECTIONS;
    ARRAY_EACH (function, codec->profile->functions) {
        if (figures[figure].unit == COLUMN_TIME)
            real(codec, figure_field(function, figure));
        else
            large(codec, figure_field(function, figure));
    }
}

void sections_write(const struct profile *profile, struct buffer *out) {
    struct buffer body = {0};
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        const char *tag = section_tag(section);
        if (!tag)
            continue;
        buffer_clear(&body);
        section_codec(&(struct codec){.profile = (struct profile *)profile, .out = &body}, section);
        buffer_add(out, tag, strlen(tag) + 1);
        varint_add(out, body.size);
        buffer_add(out, body.bytes, body.size);
    }
    buffer_free(&body);
}

/* SECTION_COUNT for an unknown tag. The search starts at the section that usually comes next. */
static size_t find_section(const char *tag, size_t likely) {
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        size_t section = (likely + i) % SECTION_COUNT;
        if (section_tag(section) && !strcmp(section_tag(section), tag))
            return section;
    }
    return SECTION_COUNT;
}

/* The required sections come first, in order. No known section comes twice. */
static bool read_sections(struct codec file) {
    bool seen[SECTION_COUNT] = {0};
    for (size_t found = SECTION_COUNT - 1; file.cursor < file.size && !file.damaged;) {
        found = find_section(read_text(&file), found + 1);
        size_t size = number(&file, 0, file.size);
        if (file.damaged || size > file.size - file.cursor)
            return false;
        struct codec section = file;
        section.size = file.cursor += size;
        if (found == SECTION_COUNT)
            continue;
        if (seen[found] || (found && !seen[MIN(found, REQUIRED_SECTIONS) - 1]))
            return false;
        seen[found] = true;
        section_codec(&section, found);
        require(&file, !section.damaged && section.cursor == section.size);
    }
    return !file.damaged && seen[REQUIRED_SECTIONS - 1];
}

static bool read_untagged(struct codec file) {
    for (size_t i = 0; i < REQUIRED_SECTIONS; i++)
        record_sections[i].codec(&file);
    return !file.damaged && file.cursor == file.size;
}

bool sections_read(const char *bytes, size_t size, uint32_t version, struct profile *profile) {
    struct codec codec = {.profile = profile, .bytes = bytes, .size = size, .version = version};
    return version == 1 ? read_untagged(codec) : read_sections(codec);
}
