/* The code in one process image: what is mapped where, and what the library has generated there. */
#pragma once

#include "collector/tables/board.h"
#include "tools/phprof/sampler/code_file.h"
#include "tools/phprof/sampler/generated.h"

enum { LINEAGE = 4 };

struct region {
    uint64_t start, end, bias;
    struct code_file *file; /* NULL for generated code */
    bool is_thunks;
};

struct address_space {
    struct code_files *files;
    const struct board *board; /* or NULL */
    pid_t pids[LINEAGE];       /* its own, and then of those that it was forked from; or 0 */
    uint64_t since;
    ARRAY(struct region) regions; /* sorted */
    struct region library;        /* with its data; empty without it */
    bool has_hooks_or_marks;
    struct map call_sites; /* by return stub */
    struct generated generated;
};

void space_map(struct address_space *space, const struct mapped_code *code);
/* Adds what /proc shows to be mapped now. */
void space_read_maps(struct address_space *space);
/* For a fork: what the parent has published holds here too. */
void space_descend(struct address_space *space, const struct address_space *parent);
void space_copy_regions(struct address_space *space, const struct address_space *parent);
/* Leaves it as after an exec. */
void space_clear(struct address_space *space);

const struct region *space_region_at(const struct address_space *space, uint64_t address);
/* Where the return stub around this address leads, or 0 if that cannot be learnt. */
uint64_t space_call_site(struct address_space *space, uint64_t address);
/* The patched function whose first instructions were moved to this address, or 0. */
uint64_t space_moved_function(const struct address_space *space, uint64_t address);

static inline bool region_holds(const struct region *region, uint64_t address) {
    return address >= region->start && address < region->end;
}
