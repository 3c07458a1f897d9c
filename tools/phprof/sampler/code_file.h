/* The files whose code the sampled processes have mapped, and what is known of each address. */
#pragma once

#include "collector/profile/profile.h"
#include "tools/phprof/sampler/function_bounds.h"
#include "tools/phprof/sampler/unwind_rule.h"

/* What tail_calls.c has learnt of a file. */
struct links {
    bool are_indexed;
    struct map slots;   /* to the names of their functions */
    struct map exports; /* from a name's hash to its address */
    struct map callees; /* from a return address to a function, plus one */
};

struct code_file {
    uint64_t key;
    size_t users; /* mappings */
    char *path;
    struct elf_file *elf; /* NULL if it cannot be read */
    bool is_library;      /* libphprof.so */
    bool has_hooks_or_marks;
    Elf *for_libdw;
    Dwarf_CFI *unwind_table;
    struct function_bounds functions;
    struct map places; /* by address */
    struct links links;
};

struct code_files {
    struct profile *profile; /* gets the modules and functions */
    struct map by_key;
    ARRAY(struct code_file *) all;
    size_t next_sweep;
};

enum place_role {
    PLACE_ORDINARY,
    PLACE_LINKAGE, /* in the procedure linkage table */
    PLACE_STARTER, /* the runtime's code above main or a thread's function */
    PLACE_ENTRY,   /* the same, where the process begins */
    PLACE_HELPER,  /* makes a system call for a function of libc's */
    PLACE_UNNAMED, /* in libc or a static program, so it may be a starter or a helper */
};

struct place {
    struct unwind_rule *rule; /* or NULL */
    /* These three are not set in the library. */
    enum place_role role;
    uint32_t function;
    uint64_t function_start;
};

/* The file behind a mapping of a process, or NULL if its code was generated. `bias` gets what was
 * added to the file's addresses. Files without users may be closed at the next call. */
struct code_file *code_file_for(struct code_files *files, pid_t pid, const struct mapped_code *code,
                                uint64_t *bias);
const char *soname_of(const struct elf_file *elf);    /* or empty */
uint64_t code_file_end(const struct code_file *file); /* of its last segment */

const struct place *code_file_place(struct code_files *files, struct code_file *file,
                                    uint64_t address);
