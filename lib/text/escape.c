#include "lib/text/escape.h"

#include "lib/text/utf8.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* C0 and C1 controls, line separators, and the marks that reorder the text after them. */
static bool is_control(uint32_t character) {
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static void add_hex(struct buffer *out, const char *prefix, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        buffer_printf(out, "%s%02x", prefix, (unsigned char)bytes[i]);
}

/* Writes one character that may not stand as it is. */
typedef void respeller(struct buffer *out, const char *bytes, size_t length, uint32_t character);

/* How much of `text` is printable ASCII without `specials`. Inlined, the search is a few
 * comparisons. */
static inline size_t plain_length(const char *text, const char *specials) {
    size_t length = 0;
    for (; (unsigned char)(text[length] - ' ') <= '~' - ' '; length++)
        for (size_t i = 0; i < strlen(specials); i++)
            if (text[length] == specials[i])
                return length;
    return length;
}

/* Copies `text`, but gives control characters, invalid bytes and `specials` to `respell`. */
__attribute__((always_inline)) static inline void escape(struct buffer *out, const char *text,
                                                         const char *specials, respeller *respell) {
    const char *unwritten = text;
    while (*(text += plain_length(text, specials))) {
        uint32_t character;
        size_t length = utf8_read(text, &character);
        if (character <= '~' || character == NOT_UTF8 || is_control(character)) {
            buffer_add(out, unwritten, (size_t)(text - unwritten));
            respell(out, text, length, character);
            unwritten = text + length;
        }
        text += length;
    }
    buffer_add(out, unwritten, (size_t)(text - unwritten));
}

static void respell_as_hex(struct buffer *out, const char *bytes, size_t length,
                           uint32_t character) {
    (void)character;
    add_hex(out, "\\x", bytes, length);
}

void escape_terminal(struct buffer *out, const char *text) {
    escape(out, text, "", respell_as_hex);
}

static void respell_csv(struct buffer *out, const char *bytes, size_t length, uint32_t character) {
    if (character == '"')
        buffer_add_text(out, "\"\"");
    else
        add_hex(out, "\\x", bytes, length);
}

void escape_csv(struct buffer *out, const char *text) {
    /* Spreadsheets in many locales also split at semicolons. */
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    char first = text[strspn(text, " ")];
    buffer_add_text(out, quote);
    if (first && strchr("=+-@", first))
        buffer_add_text(out, "'");
    escape(out, text, "\"", respell_csv);
    buffer_add_text(out, quote);
}

static void respell_json(struct buffer *out, const char *bytes, size_t length, uint32_t character) {
    if (character == NOT_UTF8)
        add_hex(out, "\\\\x", bytes, length);
    else if (character == '"' || character == '\\')
        buffer_add(out, (char[]){'\\', *bytes}, 2);
    else if (character == '<' && bytes[1] != '/' && bytes[1] != '!')
        buffer_add(out, bytes, 1);
    else
        buffer_printf(out, "\\u%04x", character);
}

void escape_json(struct buffer *out, const char *text) {
    buffer_add(out, "\"", 1);
    escape(out, text, "\"\\<", respell_json);
    buffer_add(out, "\"", 1);
}

static void respell_markdown(struct buffer *out, const char *bytes, size_t length,
                             uint32_t character) {
    if (character == NOT_UTF8 || is_control(character))
        add_hex(out, "\\x", bytes, length);
    else if (strchr("<>&", *bytes))
        buffer_add_text(out, *bytes == '<' ? "&lt;" : *bytes == '>' ? "&gt;" : "&amp;");
    else if (*bytes == '_' && isalnum((unsigned char)bytes[1]))
        buffer_add(out, bytes, 1); /* emphasis cannot close inside a word */
    else
        buffer_add(out, (char[]){'\\', *bytes}, 2);
}

void escape_markdown(struct buffer *out, const char *text) {
    escape(out, text, "\\`*_[]<>&|~$", respell_markdown);
}

static void respell_shell(struct buffer *out, const char *bytes, size_t length,
                          uint32_t character) {
    if (character == '\'') {
        buffer_add_text(out, "'\\''");
        return;
    }
    buffer_add_text(out, "'$'");
    add_hex(out, "\\x", bytes, length);
    buffer_add_text(out, "''");
}

void escape_shell(struct buffer *out, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%";
    const char *quote = *text && !text[strspn(text, plain)] ? "" : "'";
    buffer_add_text(out, quote);
    escape(out, text, "'", respell_shell);
    buffer_add_text(out, quote);
}
