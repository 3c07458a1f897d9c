/* Readable names for the symbols that show their language: C++, Rust, D and Fortran.
 * source_names.h has the others. */
#pragma once

#include "lib/base/buffer.h"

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

/* Respells std::basic_string<char, ...> as std::string, and likewise its kin, as the full form has
 * them. Returns whether there was one. */
bool name_string_types(char *name);

/* Where a compiler's ending for a copy or part of a function begins, or else the symbol's end. */
const char *clone_suffix(const char *symbol);
/* Appends such an ending, if it is not empty, as the full form has it. */
void add_clone_mark(struct buffer *out, const char *suffix);

/* Demangling is slow, and a search can avoid most of it. The first picks a word, or none, from a
 * part of a name. The second is false where the symbol's name cannot have that part. */
void demangle_find_clue(struct buffer *clue, const char *part, size_t size);
bool demangle_may_have(const char *symbol, const char *clue);
