/* Where a file's functions lie, named or not, and the padding between them. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/finder.h"
#include "lib/base/memory.h"
#include "lib/code/machine.h"
#include "lib/code/unwind_entries.h"

#define PATCHABLE_ENTRIES "__patchable_function_entries"

enum { PADDING_MOST = 64 }; /* a longer gap is taken for code that nothing describes */
enum { USUAL_ALIGNMENT = 16 };

struct block {
    struct extent extent;
    uint64_t gap_end; /* the gap starts at the extent's end */
    bool gap_checked; /* the check empties a gap that is not padding */
    size_t walk;      /* 1 more than its place in `walks`, or 0 */
};

struct layout {
    const struct elf_file *elf;
    ARRAY(struct block) blocks; /* by start */
    struct finder finder;
    struct buffer *walks; /* see walk.c */
    bool reserves_no_ops; /* for tools like this one: -fpatchable-function-entry */
};

/* `names` has the symbols: `elf` itself, or its debug file. */
struct layout layout_read(const struct elf_file *elf, struct elf_file *names);
void layout_free(struct layout *layout);

/* The last block that starts at or before `address`, or NULL. */
struct block *layout_block(const struct layout *layout, uint64_t address);

struct blocks {
    struct block *items;
    size_t count;
};

/* Those that a hop from `address` may reach. */
struct blocks layout_blocks_near(const struct layout *layout, uint64_t address);

/* The end of the executable segment that holds `address`, or 0. */
uint64_t layout_code_end(const struct layout *layout, uint64_t address);

bool layout_decode(const struct layout *layout, uint64_t address, struct instruction *instruction);

/* Where a function's entry is patched: past a marker, which stays for indirect calls to land on. */
uint64_t layout_site(const struct layout *layout, const struct block *block);
