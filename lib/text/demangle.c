#include "lib/text/demangle.h"

#include "lib/base/memory.h"
#include "lib/base/strings.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>
#include <sys/param.h>

/* Back-references let a short symbol stand for an exponentially long name. */
enum { LONGEST_NAME = 64 << 10 };

struct sink {
    struct buffer *out;
    size_t start;
    jmp_buf too_long;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref take, void *sink);

static void take(const char *piece, size_t size, void *context) {
    struct sink *sink = context;
    if (sink->out->size - sink->start + size > LONGEST_NAME)
        longjmp(sink->too_long, 1);
    buffer_add(sink->out, piece, size);
}

static bool attempt(demangler *language, struct buffer *out, const char *symbol, int options) {
    struct sink sink = {.out = out, .start = out->size};
    if (!setjmp(sink.too_long)) {
        if (language(symbol, options, take, &sink))
            return true;
    }
    buffer_truncate(out, sink.start);
    return false;
}

/* libiberty's own would use the program's heap, and exit when that is full. */
void *xrealloc(void *block, size_t size) {
    return mem_resize(block, size);
}

void *xmalloc(size_t size) {
    return mem_resize(NULL, size);
}

static bool is_number(const char *text) {
    size_t digits = strspn(text, "0123456789");
    return digits && (!text[digits] || text[digits] == '.');
}

const char *clone_suffix(const char *symbol) {
    static const char *const numbered[] = {".isra.", ".constprop.", ".part.",
                                           ".llvm.", ".lto_priv.",  ".__uniq."};
    static const char *const others[] = {".cold", ".localalias"};
    const char *dot = symbol;
    while (*dot && *(dot = strchrnul(dot + 1, '.'))) {
        for (size_t i = 0; i < COUNT_OF(numbered); i++)
            if (starts_with(dot, numbered[i]) && is_number(dot + strlen(numbered[i])))
                return dot;
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (starts_with(dot, others[i]) && strchr(".", dot[strlen(others[i])]))
                return dot;
    }
    return dot;
}

void add_clone_mark(struct buffer *out, const char *suffix) {
    if (*suffix)
        buffer_printf(out, " [clone %s]", suffix);
}

/* The D demangler cannot be stopped, so it gets only a few back-references, which start with Q. */
static bool is_modest(const char *symbol) {
    enum { LONGEST_SYMBOL = 1024, MOST_REFERENCES = 32 };
    size_t references = 0;
    for (const char *at = symbol; *at; at++)
        references += *at == 'Q';
    return strlen(symbol) <= LONGEST_SYMBOL && references <= MOST_REFERENCES;
}

/* a.f(int).g!(int).g(int) const becomes a.f.g!(int).g. */
static void add_without_parameters(struct buffer *out, const char *name) {
    size_t depth = 0;
    bool skipping = false;
    for (const char *at = name; *at; at++) {
        if (!depth && *at == '(')
            skipping = at == name || at[-1] != '!';
        else if (!depth && *at == '.')
            skipping = false;
        depth += (*at == '(') - (depth && *at == ')');
        buffer_add(out, at, !skipping);
    }
}

static bool read_d(struct buffer *out, const char *stem, enum name_form form) {
    char *name = starts_with(stem, "_D") && is_modest(stem) ? dlang_demangle(stem, 0) : NULL;
    bool good = name && strlen(name) <= LONGEST_NAME;
    if (good)
        (form == NAME_FULL ? buffer_add_text : add_without_parameters)(out, name);
    mem_free(name);
    return good;
}

/* gfortran writes __MODULE_MOD_NAME in lower case, with MODULE.SUBMODULE for a submodule. */
static bool read_fortran(struct buffer *out, const char *stem) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_$.";
    const char *mark = starts_with(stem, "__") ? strstr(stem + 2, "_MOD_") : NULL;
    if (!mark || !islower((unsigned char)stem[2]) || stem + strspn(stem, letters) != mark + 1 ||
        !mark[5])
        return false;
    for (const char *at = stem + 2; at < mark; at++)
        buffer_add(out, *at == '.' ? "::" : at, *at == '.' ? 2 : 1);
    buffer_printf(out, "::%s", mark + 5);
    return true;
}

/* gcc numbers a nested function, such as Fortran's contained procedures: inner.0. */
static bool read_nested(struct buffer *out, const char *stem) {
    const char *dot = strchr(stem, '.');
    bool nested = dot && dot > stem && dot == strrchr(stem, '.') && is_number(dot + 1);
    if (nested)
        buffer_add(out, stem, (size_t)(dot - stem));
    return nested;
}

static bool read_stem(struct buffer *out, const char *stem, enum name_form form) {
    return read_d(out, stem, form) || read_fortran(out, stem) || read_nested(out, stem);
}

static bool read_clone(struct buffer *out, const char *symbol, const char *suffix,
                       enum name_form form) {
    struct buffer stem = {0};
    buffer_add(&stem, symbol, (size_t)(suffix - symbol));
    bool mangled = read_stem(out, stem.bytes, form);
    if (mangled && form == NAME_FULL)
        add_clone_mark(out, suffix);
    else if (!mangled && form == NAME_PLAIN)
        buffer_add_text(out, stem.bytes);
    buffer_free(&stem);
    return mangled || form == NAME_PLAIN;
}

/* All that libiberty may write for a symbol that starts with _Z, other than what it finds there. */
static const char vocabulary[] =
    "Class Complex Float Imaginary JArray String TLS VTT abi alias alignof allocator anonymous arg "
    "auto await basic bfloat boolean byte cast char class clone construction constructors contract "
    "covariant decimal decltype default delete destructors double dynamic false float for friend "
    "function global guard half hidden initializer iostream istream java keyed lambda literal long "
    "module namespace new noexcept non nullptr object operator ostream parameter parm reference "
    "reinterpret requires resource restrict return safe short sizeof static std string template "
    "temporary this throw thunk traits transaction true typeinfo typename ull unnamed unsigned "
    "variable vector virtual void volatile vtable wchar wrapper wstring";

void demangle_find_clue(struct buffer *clue, const char *part, size_t size) {
    struct buffer word = {0};
    for (size_t at = 0; at <= size; at++) {
        if (at < size && (unsigned)((part[at] | 0x20) - 'a') < 26) {
            buffer_add(&word, part + at, 1);
            continue;
        }
        if (word.size > MAX(clue->size, 2) && !strstr(vocabulary, word.bytes)) {
            buffer_clear(clue);
            buffer_add_text(clue, word.bytes);
        }
        buffer_clear(&word);
    }
    buffer_free(&word);
}

bool demangle_may_have(const char *symbol, const char *clue) {
    return !starts_with(symbol, "_Z") || strstr(symbol, clue);
}

/* The length of the standard string type that starts at `at`, after its std::, or else 0. */
static size_t string_type(const char *at, const char **typedef_name) {
#define TRAITS(type) "<" type ", std::char_traits<" type ">"
#define LIBCXX_TRAITS(type) "<" type ", std::__1::char_traits<" type ">"
#define SPELLINGS(type, name)                                                                      \
    {"__cxx11::basic_string" TRAITS(type) ", std::allocator<" type "> >", name},                   \
        {"basic_string" TRAITS(type) ", std::allocator<" type "> >", name},                        \
        {"__1::basic_string" LIBCXX_TRAITS(type) ", std::__1::allocator<" type "> >", name},       \
        {"basic_string_view" TRAITS(type) " >", name "_view"}, {                                   \
        "__1::basic_string_view" LIBCXX_TRAITS(type) " >", name "_view"                            \
    }
    static const char *const types[][2] = {SPELLINGS("char", "string"),
                                           SPELLINGS("wchar_t", "wstring")};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (starts_with(at, types[i][0])) {
            *typedef_name = types[i][1];
            return strlen(types[i][0]);
        }
    return 0;
}

bool name_string_types(char *name) {
    const char *from = name, *typedef_name;
    char *to = name;
    if (!strstr(name, "basic_string"))
        return false;
    for (const char *scope; (scope = strstr(from, "std::"));) {
        while (from < scope + strlen("std::"))
            *to++ = *from++;
        size_t length = string_type(from, &typedef_name);
        if (length) {
            to = mempcpy(to, typedef_name, strlen(typedef_name));
            from += length + starts_with(from + length, " >");
        }
    }
    memmove(to, from, strlen(from) + 1);
    return to != from;
}

static bool read_cxx(struct buffer *out, const char *symbol, int options) {
    size_t start = out->size;
    if (!attempt(cplus_demangle_v3_callback, out, symbol, options))
        return false;
    if (options && name_string_types(out->bytes + start))
        buffer_truncate(out, start + strlen(out->bytes + start));
    return true;
}

/* An old libiberty refuses the suffix that LLVM adds. */
static bool read_rust(struct buffer *out, const char *symbol, int options) {
    const char *suffix = strstr(symbol, ".llvm.");
    struct buffer stem = {0};
    if (suffix)
        buffer_add(&stem, symbol, (size_t)(suffix - symbol));
    bool mangled = attempt(rust_demangle_callback, out, suffix ? stem.bytes : symbol, options);
    buffer_free(&stem);
    return mangled;
}

bool demangle(struct buffer *out, const char *symbol, enum name_form form) {
    int options = form == NAME_FULL ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : 0;
    /* Rust goes first, since its legacy symbols are also valid C++. */
    if (symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R'))
        return read_rust(out, symbol, options) || read_cxx(out, symbol, options);
    if (symbol[0] != '_' && !strchr(symbol, '.'))
        return false;
    const char *suffix = clone_suffix(symbol);
    return *suffix ? read_clone(out, symbol, suffix, form) : read_stem(out, symbol, form);
}
