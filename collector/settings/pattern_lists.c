/* Cuts comma-separated lists and @FILEs into single patterns. */
#include "collector/settings/patterns.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <string.h>

enum { MAX_FILE_MIB = 64 };

struct span {
    const char *start, *end;
};

struct list_reader {
    const char *rest;
    bool unbalanced; /* a bracket was never closed, so every further comma separates */
};

static size_t span_length(struct span span) {
    return span.end - span.start;
}

/* Also drops what editors leave unseen: a byte order mark, a no-break space, DOS's end of file. */
static struct span trimmed(struct span span) {
    static const char *const blanks[] = {" ",  "\t",   "\r",       "\n",
                                         "\f", "\x1a", "\xc2\xa0", "\xef\xbb\xbf"};
    for (size_t before = 0; before != span_length(span);) {
        before = span_length(span);
        for (size_t i = 0; i < COUNT_OF(blanks); i++) {
            size_t size = strlen(blanks[i]);
            if (span_length(span) >= size && !memcmp(span.start, blanks[i], size))
                span.start += size;
            if (span_length(span) >= size && !memcmp(span.end - size, blanks[i], size))
                span.end -= size;
        }
    }
    return span;
}

/* The length of what starts at `at` and can neither separate patterns nor open a bracket. */
static size_t inert_length(const char *at) {
    if ((at[0] == '\\' && at[1]) || starts_with(at, "->"))
        return 2;
    size_t word = strlen("operator");
    if (!starts_with(at, "operator"))
        return 0;
    if (at[word] == ',' && strchr(",@", at[word + 1]))
        return word + 1;
    return word + strspn(at + word, "<=>");
}

/* NULL if a bracket stays open. */
static const char *item_end(const char *at, bool heed_brackets) {
    size_t depth = 0;
    while (*at && (depth || *at != ',')) {
        size_t inert = inert_length(at);
        if (!inert && heed_brackets && strchr("<([{", *at))
            depth++;
        else if (!inert && depth && strchr(">)]}", *at))
            depth--;
        at += inert ? inert : 1;
    }
    return depth ? NULL : at;
}

static bool next_item(struct list_reader *reader, struct span *item) {
    while (*reader->rest) {
        const char *end = reader->unbalanced ? NULL : item_end(reader->rest, true);
        reader->unbalanced = !end;
        if (!end)
            end = item_end(reader->rest, false);
        *item = trimmed((struct span){reader->rest, end});
        reader->rest = *end ? end + 1 : end;
        if (span_length(*item))
            return true;
    }
    return false;
}

/* By hand, because iconv allocates and loads modules. */
static void add_utf16(struct buffer *text, const unsigned char *bytes, size_t size) {
    bool big_endian = bytes[0] == 0xfe;
    uint32_t high = 0;
    for (size_t at = 2; at + 1 < size; at += 2) {
        uint32_t unit = bytes[at + !big_endian] << 8 | bytes[at + big_endian];
        if ((unit & 0xfc00) == 0xd800)
            high = unit & 0x3ff;
        else
            buffer_add_utf8(
                text, (unit & 0xfc00) == 0xdc00 ? 0x10000 + (high << 10) + (unit & 0x3ff) : unit);
    }
}

/* The # of {lambda()#1} starts no comment. */
static void cut_comment(char *line) {
    for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#')) {
        size_t digits = strspn(mark + 1, "0123456789");
        if ((!digits || mark[1 + digits] != '}') && (mark == line || mark[-1] != '\\')) {
            *mark = 0;
            return;
        }
    }
}

static bool add_line(struct patterns *patterns, char *line, struct buffer *error) {
    cut_comment(line);
    bool good = true;
    struct span item;
    for (struct list_reader reader = {.rest = line}; next_item(&reader, &item);)
        good &= patterns_add_one(patterns, item.start, span_length(item), error);
    return good;
}

bool patterns_add_lines(struct patterns *patterns, const void *bytes, size_t size,
                        struct buffer *error) {
    struct buffer text = {0};
    if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        add_utf16(&text, bytes, size);
    else
        buffer_add(&text, bytes, size);
    bool good = strlen(buffer_text(&text)) == text.size;
    if (!good && !error->size)
        buffer_add_text(error, "it has zero bytes; save it as UTF-8");
    for (char *rest = good ? text.bytes : NULL; rest;)
        good &= add_line(patterns, strsep(&rest, "\r\n"), error);
    buffer_free(&text);
    return good;
}

static void read_patterns(struct patterns *patterns, const char *path, struct buffer *reason) {
    size_t limit = (size_t)MAX_FILE_MIB << 20, before = patterns->list.count;
    struct buffer bytes = {0};
    if (!file_read(path, limit + 1, &bytes))
        buffer_add_text(reason, file_error(errno));
    else if (bytes.size > limit)
        buffer_printf(reason, "it is larger than %d MiB", MAX_FILE_MIB);
    else if (patterns_add_lines(patterns, bytes.bytes, bytes.size, reason) &&
             patterns->list.count == before)
        buffer_add_text(reason, "it holds no pattern");
    buffer_free(&bytes);
}

static bool add_file(struct patterns *patterns, struct span item, struct buffer *error) {
    struct buffer path = {0}, reason = {0};
    for (const char *at = item.start + 1; at < item.end; at++) {
        at += *at == '\\' && at + 1 < item.end;
        buffer_add(&path, at, 1);
    }
    read_patterns(patterns, buffer_text(&path), &reason);
    bool good = !reason.size;
    if (!good && !error->size)
        buffer_printf(error, "cannot use @%s: %s", buffer_text(&path), reason.bytes);
    buffer_free(&path);
    buffer_free(&reason);
    return good;
}

bool patterns_each_item(const char *text, item_taker *take, void *context, struct buffer *error) {
    bool good = true;
    struct span item;
    for (struct list_reader reader = {.rest = text}; next_item(&reader, &item);)
        good &= take(context, item.start, span_length(item), error);
    return good;
}

static bool add_item(void *patterns, const char *item, size_t length, struct buffer *error) {
    return *item == '@' ? add_file(patterns, (struct span){item, item + length}, error)
                        : patterns_add_one(patterns, item, length, error);
}

bool patterns_add(struct patterns *patterns, const char *text, struct buffer *error) {
    return patterns_each_item(text, add_item, patterns, error);
}

static void add_working_directory(struct buffer *list) {
    struct buffer folder = {0};
    path_add_absolute(&folder, "");
    for (const char *at = buffer_text(&folder); *at; at++)
        buffer_printf(list, strchr(",\\<([{", *at) ? "\\%c" : "%c", *at);
    buffer_free(&folder);
}

bool patterns_anchor_files(const char *text, struct buffer *anchored) {
    const char *copied = text;
    struct span item;
    for (struct list_reader reader = {.rest = text}; next_item(&reader, &item);)
        if (item.start[0] == '@' && item.start[1] != '/') {
            buffer_add(anchored, copied, item.start + 1 - copied);
            add_working_directory(anchored);
            copied = item.start + 1;
        }
    buffer_add_text(anchored, copied);
    return copied != text;
}
