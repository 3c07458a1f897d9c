/* Code that finds its frames by their return addresses, or keeps stacks of its own. Symbols and
 * patches both ask here what they must leave alone. */
#pragma once

#include "lib/elf/elf_file.h"

enum runtime {
    RUNTIME_GO = 1,
    RUNTIME_HASKELL = 2,
    RUNTIME_GPROF = 4, /* built with -pg: each function has its return address read at once */
    RUNTIME_ANY = 7,
};

/* Those that have code in a file. `names` has the symbols: `elf` itself, or its debug file. */
unsigned runtimes_in(const struct elf_file *elf, const struct elf_file *names);

/* Whether a function of a file with those runtimes is theirs, and so must not even be counted.
 * C code beside them is not. `is_described`: it has unwind information. */
bool runtimes_own(unsigned runtimes, const char *name, bool is_described);

/* Whether it is what -pg makes every function call. */
bool runtime_is_mcount(const char *name);
