/* The program and its libraries, as loaded. Use these only inside the guard, except where noted. */
#pragma once

#include "lib/base/map.h"
#include "lib/base/memory.h"
#include "lib/elf/elf_file.h"
#include "shim/modules/dynamic.h"
#include "shim/modules/scope.h"
#include "shim/storage/records.h"

/* What a module is, wherever and however often it is loaded. Never freed. */
struct module_file {
    const char *path, *name; /* name: the path's last part */
    const char *loaded_as;   /* the loader's name for it */
    const char *build_id;
    struct elf_file *elf; /* use module_elf */
    bool unreadable;
    bool deleted; /* when it was loaded, so what is at `path` is another file */
    bool knows_runtimes;
    unsigned runtimes; /* see runtimes.c */
    recorded_ref recorded;
    struct map detours; /* by the offset of a slot, or of a function whose address is taken */
};

struct origin {
    uint32_t place : 31, is_way_in : 1; /* from the start of the thunks */
    uint32_t original;                  /* from the start of the module */
};

struct loaded_module {
    struct module_file *file;
    uintptr_t bias, start, end;
    const Elf64_Phdr *segments;
    size_t segment_count;
    bool is_program;

    struct loaded_module *next; /* in the loader's order */
    struct dynamic dynamic;
    struct scope scope; /* of a plugin, as it was loaded */
    uint64_t fingerprint;
    bool is_libc; /* or libdl or libpthread, which were apart from it before glibc 2.34 */
    bool is_loader, is_vdso;
    bool is_ours;     /* this library, or one that it loaded for itself */
    bool at_start;    /* loaded with the program, and so in every module's scope */
    bool prepared;    /* patched and diverted */
    bool initialised; /* its constructors have begun */
    bool found_late;  /* only after dlopen had returned */
    bool calls_later_modules;
    bool has_hooks;
    bool sought_mcount, calls_mcount; /* see runtimes.c */

    struct journal *journal;

    /* For each piece of its patches' thunks, in order: what it stands for. See patch/origins.h. */
    uintptr_t thunks, thunks_end;
    ARRAY(struct origin) origins;

    /* What the sources have found out about it. */
    struct map hooked;            /* function records, by the address that hooks are given */
    struct map public_addresses;  /* see symbols/addresses.c */
    struct map private_addresses; /* the same */
    bool scanned;                 /* for those */
    struct map kept_slots; /* thunks, by slots that keep their value: see symbols/direct_calls.h */
};

extern struct loaded_module *loaded_modules;

/* Outside the guard: brings the list up to date. `initialising` is an address in a module whose
 * constructors are about to run, or 0. With `ours`, we have just loaded what is new. */
void modules_refresh(uintptr_t initialising, bool ours);

/* Outside the guard, at the entry of dlopen. */
void modules_expect_dlopen(int flags);

/* Undoes every module's journal, and leaves the module to be prepared again. */
void modules_undo(void);

struct loaded_module *module_at(uintptr_t address); /* or NULL */

static inline bool module_holds(const struct loaded_module *module, uintptr_t address) {
    return address >= module->start && address < module->end;
}

static inline bool segment_is_readable_code(const Elf64_Phdr *segment) {
    return segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X);
}

const Elf64_Phdr *module_segment(const struct loaded_module *module, uint32_t type); /* the first */

/* The start of .eh_frame_hdr, in the encoding that linkers write. */
struct unwind_index {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t pointer;
    uint32_t count;
    struct {
        int32_t start, entry;
    } table[];
};

const struct unwind_index *module_unwind_index(const struct loaded_module *module); /* or NULL */

/* The module's file, mapped on first use; NULL if it cannot be read, or has been replaced. */
struct elf_file *module_elf(const struct loaded_module *module);

/* Fills in where a module lies, and its dynamic section. Needs no guard. */
void module_measure(struct loaded_module *module, const struct dl_phdr_info *info);
