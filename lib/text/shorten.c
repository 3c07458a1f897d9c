#include "lib/text/shorten.h"

#include "lib/base/memory.h"
#include "lib/base/strings.h"
#include "lib/text/utf8.h"

#include <stdbool.h>
#include <string.h>

#define GAP ".."
enum { GAP_COLUMNS = sizeof GAP - 1, LEAST_CLASS = 8 };

/* wcwidth answers only in a UTF-8 locale, and the library may not set the program's. These are the
 * large blocks of combining and of East Asian wide characters. */
static size_t character_columns(uint32_t character) {
    static const struct {
        uint32_t first, last, columns;
    } blocks[] = {
        {0x0300, 0x036f, 0}, {0x1100, 0x115f, 2}, {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2}, {0xfe00, 0xfe0f, 0},   {0xfe30, 0xfe6f, 2},
        {0xff01, 0xff60, 2}, {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };
    for (size_t i = 0; i < COUNT_OF(blocks) && character >= blocks[i].first; i++)
        if (character <= blocks[i].last)
            return blocks[i].columns;
    return 1;
}

/* Passes over as much of `text` as fits in *columns, and takes that off *columns. */
static const char *skip_columns(const char *text, size_t *columns) {
    while (*text) {
        uint32_t character;
        size_t length = utf8_read(text, &character), wide = character_columns(character);
        if (wide > *columns)
            break;
        *columns -= wide;
        text += length;
    }
    return text;
}

size_t text_columns(const char *text) {
    size_t ascii = printable_ascii_length(text), left = SIZE_MAX - ascii;
    skip_columns(text + ascii, &left);
    return SIZE_MAX - left;
}

/* The longest end of `text` that fits. */
static const char *last_columns(const char *text, size_t columns) {
    size_t all = text_columns(text), excess = all > columns ? all - columns : 0;
    uint32_t character;
    text = skip_columns(text, &excess);
    return excess ? text + utf8_read(text, &character) : text;
}

static void cut(struct buffer *out, const char *text, size_t columns, size_t head) {
    if (text_columns(text) <= columns || columns <= GAP_COLUMNS) {
        buffer_add_text(out, last_columns(text, columns));
        return;
    }
    size_t tail = columns - GAP_COLUMNS - head;
    buffer_add(out, text, (size_t)(skip_columns(text, &head) - text));
    buffer_add_text(out, GAP);
    buffer_add_text(out, last_columns(text, tail + head));
}

void shorten_path(struct buffer *out, const char *path, size_t columns) {
    cut(out, path, columns, 0);
}

void shorten_prose(struct buffer *out, const char *text, size_t columns) {
    cut(out, text, columns, columns - GAP_COLUMNS);
}

/* The length of what starts at `at` and only looks like a bracket, or else 0. */
static size_t false_bracket(const char *at) {
    static const char *const spellings[] = {"operator<=>",
                                            "operator<<=",
                                            "operator>>=",
                                            "operator<<",
                                            "operator>>",
                                            "operator<=",
                                            "operator>=",
                                            "operator<",
                                            "operator>",
                                            "operator()",
                                            "->",
                                            "()",
                                            "(anonymous namespace)",
                                            "[]"};
    if (*at != 'o' && *at != '-' && *at != '(' && *at != '[')
        return 0;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (starts_with(at, spellings[i]))
            return strlen(spellings[i]);
    return 0;
}

void collapse_brackets(struct buffer *out, const char *name, const char *pair, size_t kept_depth,
                       const char *filler) {
    /* Rust's <Type as Trait>::method has its subject in the first brackets, as has -[Box f]. */
    size_t depth = 0, deepest = kept_depth + (name[strspn(name, "+-")] == pair[0]);
    while (*name) {
        size_t length = false_bracket(name);
        bool opens = !length && *name == pair[0], closes = !length && *name == pair[1] && depth;
        length += !length;
        depth -= closes;
        if (depth <= deepest)
            buffer_add(out, name, length);
        if (opens && depth++ == deepest)
            buffer_add_text(out, filler);
        if (closes && !depth)
            deepest = kept_depth;
        name += length;
    }
}

/* What follows the first scope of `name`, or NULL. A {lambda} belongs to the name before it. */
static const char *inner_scope(const char *name) {
    for (int depth = 0; *name; name++) {
        size_t skipped = false_bracket(name);
        if (skipped)
            name += skipped - 1;
        else if (strchr("<({", *name))
            depth++;
        else if (strchr(">)}", *name))
            depth--;
        else if (!depth && name[0] == ':' && name[1] == ':' && name[2] != '{')
            return name + 2;
    }
    return NULL;
}

/* A method's name says little alone, so it keeps as much of its class as fits. */
static bool cut_class(struct buffer *out, const char *class, const char *method, size_t columns) {
    size_t taken = text_columns(method) + strlen("::");
    if (inner_scope(method) || taken + LEAST_CLASS > columns)
        return false;
    size_t room = columns - taken - GAP_COLUMNS;
    size_t fitting = (size_t)(skip_columns(class, &room) - class), plain = strcspn(class, "<:");
    buffer_add(out, class, plain < fitting ? plain : fitting);
    buffer_printf(out, GAP "::%s", method);
    return true;
}

static void drop_scopes(struct buffer *out, const char *name, size_t columns) {
    size_t room = columns > GAP_COLUMNS ? columns - GAP_COLUMNS : 0;
    if (text_columns(name) > columns) {
        const char *fitting = last_columns(name, room), *inner;
        for (; name < fitting && (inner = inner_scope(name)); name = inner)
            if (cut_class(out, name, inner, columns))
                return;
        if (name >= fitting && room)
            buffer_add_text(out, GAP);
    }
    cut(out, name, columns, room / 2);
}

static void remove_ending(struct buffer *name, const char *ending) {
    if (name->size > strlen(ending) && ends_with(name->bytes, ending))
        buffer_truncate(name, name->size - strlen(ending));
}

static const char *innermost_scope(const char *name) {
    for (const char *inner; (inner = inner_scope(name));)
        name = inner;
    return name;
}

/* Once the brackets are empty, what follows the name says nothing. */
static void trim_ending(struct buffer *name, size_t columns) {
    static const char *const endings[] = {" [" GAP "]", " [" GAP "]", " &&", " &", " const"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        remove_ending(name, endings[i]);
    const char *call = strstr(buffer_text(name), "}::operator()");
    if (call && !inner_scope(call + strlen("}::")))
        buffer_truncate(name, (size_t)(call + 1 - name->bytes));
    if (text_columns(innermost_scope(buffer_text(name))) + GAP_COLUMNS > columns) {
        remove_ending(name, "(" GAP ")");
        remove_ending(name, "<" GAP ">");
    }
}

void shorten_name(struct buffer *out, const char *name, size_t columns) {
    static const struct {
        const char *pair;
        size_t kept_depth;
    } steps[] = {{"<>", 1}, {"<>", 0}, {"[]", 0}, {"()", 0}};
    struct buffer drafts[COUNT_OF(steps)] = {0};
    for (size_t i = 0; i < COUNT_OF(steps) && text_columns(name) > columns; i++) {
        collapse_brackets(&drafts[i], name, steps[i].pair, steps[i].kept_depth, GAP);
        if (i + 1 == COUNT_OF(steps))
            trim_ending(&drafts[i], columns);
        name = buffer_text(&drafts[i]);
    }
    drop_scopes(out, name, columns);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        buffer_free(&drafts[i]);
}

void wrap_text(struct buffer *out, const char *text, size_t columns, size_t indent) {
    for (size_t margin = 0; columns > indent; margin = indent) {
        size_t room = columns - margin;
        const char *end = skip_columns(text, &room);
        if (!*end)
            break;
        /* A word longer than the line stays whole: it may be a path that someone will copy. */
        const char *space = memrchr(text, ' ', (size_t)(end - text) + 1);
        if (!space && !(space = strchr(end, ' ')))
            break;
        buffer_add(out, text, (size_t)(space - text));
        buffer_printf(out, "\n%*s", (int)indent, "");
        text = space + 1;
    }
    buffer_printf(out, "%s\n", text);
}
