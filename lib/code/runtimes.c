#include "lib/code/runtimes.h"

#include "lib/base/memory.h"
#include "lib/base/strings.h"

/* What follows "caml_" in the names of OCaml's generated helpers, and of its assembly. */
static const char *const ocaml_helpers[] = {
    "alloc1",
    "alloc2",
    "alloc3",
    "allocN",
    "apply",
    "assert_stack",
    "c_call",
    "call_gc",
    "call_realloc_stack",
    "curry",
    "ml_array_bound_error",
    "perform",
    "program",
    "raise_ex",
    "reperform",
    "reraise_ex",
    "resume",
    "runstack",
    "send",
    "shared_startup",
    "stack_overflow",
    "start_program",
    "startup__",
    "system",
    "tuplify",
};

/* A module's functions are named "caml" and the module, which starts with a capital. */
static bool is_ocaml(const char *name) {
    if (!starts_with(name, "caml"))
        return false;
    const char *rest = name + strlen("caml");
    for (size_t i = 0; *rest == '_' && i < COUNT_OF(ocaml_helpers); i++)
        if (starts_with(rest + 1, ocaml_helpers[i]))
            return true;
    return *rest == '_' ? ends_with(rest, "_asm") : *rest >= 'A' && *rest <= 'Z';
}

/* GHC's code is jumped to, and has tables before its entries. Only -g describes it. */
static bool is_haskell(const char *name) {
    return ends_with(name, "_info") || ends_with(name, "_slow") || ends_with(name, "zh") ||
           starts_with(name, "stg_") || starts_with(name, "StgR");
}

/* Haskell code cannot do without the closures and frames of GHC's runtime. */
static bool implies_haskell(const char *name) {
    return starts_with(name, "stg_") && (ends_with(name, "_info") || ends_with(name, "_fast"));
}

bool runtime_is_mcount(const char *name) {
    return !strcmp(name, "mcount") || !strcmp(name, "_mcount") || !strcmp(name, "__fentry__");
}

/* A program that defines mcount uses it. A library that defines it, such as libc, need not. */
static unsigned runtimes_named_in(struct elf_symbols symbols, bool is_program) {
    unsigned found = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *symbol = &symbols.items[i];
        elf_prefetch_name(symbols, i);
        const char *name = elf_string(symbols.names, symbol->st_name);
        bool is_own_function = symbol->st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
        if (implies_haskell(name))
            found |= RUNTIME_HASKELL;
        if ((symbol->st_shndx == SHN_UNDEF || (is_program && is_own_function)) &&
            runtime_is_mcount(name))
            found |= RUNTIME_GPROF;
    }
    return found;
}

unsigned runtimes_in(const struct elf_file *elf, const struct elf_file *names) {
    bool is_program = elf_file_import(elf, "__libc_start_main");
    return (elf_file_is_go(elf) ? RUNTIME_GO : 0) |
           runtimes_named_in(elf_file_symbols(elf, SHT_DYNSYM), is_program) |
           runtimes_named_in(elf_file_symbols(names, SHT_SYMTAB), is_program);
}

/* OCaml's code and V8's builtins are known by their names alone, in any file. */
bool runtimes_own(unsigned runtimes, const char *name, bool is_described) {
    return (runtimes & (RUNTIME_GO | RUNTIME_HASKELL) && !is_described) ||
           (runtimes & RUNTIME_HASKELL && is_haskell(name)) || is_ocaml(name) ||
           starts_with(name, "Builtins_") || starts_with(name, "__morestack");
}
