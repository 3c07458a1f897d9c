#include "collector/text/demangle.h"

#include "collector/base/memory.h"
#include "collector/base/strings.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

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

static bool strip_clone_suffix(struct buffer *out, const char *symbol) {
    static const char *const suffixes[] = {".isra.", ".constprop.", ".part.",   ".cold",
                                           ".llvm.", ".lto_priv.",  ".__uniq.", ".localalias"};
    const char *dot = strchr(symbol, '.');
    for (size_t i = 0; dot && dot > symbol && i < COUNT_OF(suffixes); i++) {
        if (starts_with(dot, suffixes[i])) {
            buffer_add(out, symbol, (size_t)(dot - symbol));
            return true;
        }
    }
    return false;
}

bool demangle(struct buffer *out, const char *symbol, enum name_form form) {
    int options = form == NAME_FULL ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : 0;
    /* Rust goes first, since its legacy symbols are also valid C++. */
    if (symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R'))
        return attempt(rust_demangle_callback, out, symbol, options) ||
               attempt(cplus_demangle_v3_callback, out, symbol, options);
    return form == NAME_PLAIN && strip_clone_suffix(out, symbol);
}
