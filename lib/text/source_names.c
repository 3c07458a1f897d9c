#include "lib/text/source_names.h"

#include "lib/base/memory.h"
#include "lib/base/strings.h"
#include "lib/elf/elf_units.h"

#include <stdlib.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Without a file, any unit may exist. */
static bool has_unit(struct elf_file *elf, enum unit unit, const char *name, size_t length) {
    return !elf || elf_file_has_unit(elf, unit, name, length);
}

static bool starts_in(const char *text, const char *letters) {
    return *text && strchr(letters, *text);
}

static void add_ada_part(struct buffer *out, const char *part, size_t length) {
    static const char *const operators[][2] = {
        {"Oabs", "abs"},  {"Oand", "and"},    {"Omod", "mod"},  {"Onot", "not"}, {"Oor", "or"},
        {"Orem", "rem"},  {"Oxor", "xor"},    {"Oeq", "="},     {"One", "/="},   {"Olt", "<"},
        {"Ole", "<="},    {"Ogt", ">"},       {"Oge", ">="},    {"Oadd", "+"},   {"Osubtract", "-"},
        {"Oconcat", "&"}, {"Omultiply", "*"}, {"Odivide", "/"}, {"Oexpon", "**"}};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strlen(operators[i][0]) == length && starts_with(part, operators[i][0]))
            return buffer_printf(out, "\"%s\"", operators[i][1]);
    const char *in_body = memchr(part, 'X', length);
    buffer_add(out, part, in_body ? (size_t)(in_body - part) : length);
}

/* GNAT's exp_dbug.ads has the encoding. libiberty's ada_demangle can overrun its buffer. */
static bool read_ada(struct buffer *out, const char *symbol, struct elf_file *elf) {
    bool is_unit = starts_with(symbol, "_ada_");
    const char *at = symbol + (is_unit ? strlen("_ada_") : 0), *end = at + strcspn(at, ".");
    size_t length = ada_first_part(at, (size_t)(end - at));
    if (!starts_in(at, LOWER) || (at + length == end && !is_unit) ||
        !has_unit(elf, UNIT_ADA, at, length))
        return false;
    buffer_add(out, at, length);
    while ((at += length) < end) {
        at += 2;
        length = ada_first_part(at, (size_t)(end - at));
        if (starts_in(at, DIGITS))
            continue; /* the number of an overload */
        buffer_add_text(out, ".");
        add_ada_part(out, at, length);
    }
    return true;
}

static bool read_modula(struct buffer *out, const char *symbol, struct elf_file *elf) {
    size_t module = strspn(symbol, UPPER LOWER DIGITS);
    if (!module || symbol[module] != '_' || !starts_in(symbol + module + 1, UPPER LOWER) ||
        !has_unit(elf, UNIT_MODULA, symbol, module))
        return false;
    const char *procedure = symbol + module + 1;
    buffer_printf(out, "%.*s.%.*s", (int)module, symbol, (int)strcspn(procedure, "."), procedure);
    return true;
}

/* Colons have become underscores, and a selector that has any ends in one. */
static void add_selector(struct buffer *out, const char *selector) {
    size_t length = strcspn(selector, "."), own = strspn(selector, "_");
    for (size_t i = 0; i < length; i++) {
        bool colon = i >= own && selector[i] == '_' && selector[length - 1] == '_';
        buffer_add(out, colon ? ":" : selector + i, 1);
    }
}

/* _i_CLASS_CATEGORY_SELECTOR. A class's name may have underscores too. */
static bool read_objc(struct buffer *out, const char *symbol, struct elf_file *elf) {
    if (!starts_with(symbol, "_i_") && !starts_with(symbol, "_c_"))
        return false;
    const char *class = symbol + 3;
    for (const char *end = class; (end = strchr(end, '_')); end++) {
        const char *category = end + 1, *selector = strchr(category, '_');
        if (!selector || !has_unit(elf, UNIT_OBJC, class, (size_t)(selector - class)))
            continue;
        buffer_printf(out, "%c[%.*s", symbol[1] == 'i' ? '-' : '+', (int)(end - class), class);
        buffer_printf(out, selector > category ? "(%.*s) " : "%.*s ", (int)(selector - category),
                      category);
        add_selector(out, selector + 1);
        buffer_add_text(out, "]");
        return true;
    }
    return false;
}

/* Returns the length of the escape after an underscore, or 0 if there is none. */
static size_t add_go_escape(struct buffer *out, const char *escape) {
    static const char codes[] = "_0123456789abc", meanings[] = "_./*,{}[]()\" ;";
    if (starts_in(escape, codes)) {
        buffer_add(out, &meanings[strchr(codes, *escape) - codes], 1);
        return 1;
    }
    size_t digits = *escape == 'x' ? 2 : *escape == 'u' ? 4 : *escape == 'U' ? 8 : 0;
    if (!digits || strspn(escape + 1, DIGITS "abcdef") < digits)
        return 0;
    char number[9] = {0};
    buffer_add_utf8(out, (uint32_t)strtoul(memcpy(number, escape + 1, digits), NULL, 16));
    return 1 + digits;
}

static bool read_go(struct buffer *out, const char *symbol, struct elf_file *elf) {
    const char *end = clone_suffix(symbol);
    const char *dot = memchr(symbol, '.', (size_t)(end - symbol));
    if (!dot || starts_in(dot + 1, DIGITS) || !has_unit(elf, UNIT_GO, "", 0))
        return false;
    size_t start = out->size;
    for (const char *at = symbol; at < end; at++) {
        size_t escape = *at == '_' ? add_go_escape(out, at + 1) : 0;
        if (*at == '_' && !escape) {
            buffer_truncate(out, start);
            return false;
        }
        buffer_add(out, at, !escape);
        at += escape;
    }
    return true;
}

static bool read_any(struct buffer *out, const char *symbol, struct elf_file *elf) {
    return read_go(out, symbol, elf) || read_objc(out, symbol, elf) || read_ada(out, symbol, elf) ||
           read_modula(out, symbol, elf);
}

bool source_name_is_possible(const char *symbol) {
    struct buffer name = {0};
    bool possible = read_any(&name, symbol, NULL);
    buffer_free(&name);
    return possible;
}

bool source_name(struct buffer *out, const char *symbol, struct elf_file *elf,
                 enum name_form form) {
    if (!elf || !read_any(out, symbol, elf))
        return demangle(out, symbol, form);
    if (form == NAME_FULL)
        add_clone_mark(out, clone_suffix(symbol));
    return true;
}
