/* Readable names for C++ and Rust symbols. */
#pragma once

#include "collector/base/buffer.h"

#include <stdbool.h>

enum name_form {
    NAME_FULL,  /* ns::parse<int>(char const*) [clone .cold], without return type or Rust's hash */
    NAME_PLAIN, /* ns::parse<int>, which is what patterns match */
};

/* Appends the name. Returns false, and appends nothing, for a symbol that is not mangled. The plain
 * form of a compiler's copy of a C function (parse.isra.0) is that function's name.
 * A long symbol takes up to DEMANGLE_STACK_BYTES of stack. */
enum { DEMANGLE_STACK_BYTES = 512 << 10 };
bool demangle(struct buffer *out, const char *symbol, enum name_form form);
