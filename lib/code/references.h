/* Everything in a file that leads to chosen bytes of its code: branches, jump tables, addresses
 * that are taken, and symbols.
 *
 * Decoding a whole file is slow, and misses code that nothing describes. So the search takes every
 * run of bytes that could be a reference, and only the few that matter are decoded later. */
#pragma once

#include "lib/code/layout.h"

enum reference_kind {
    REFERENCE_JUMP, /* or a conditional branch */
    REFERENCE_CALL,
    REFERENCE_ADDRESS, /* code computes the address */
    REFERENCE_ACCESS,  /* code loads from it, or a symbol says that it is an object */
    REFERENCE_TABLE,   /* from the code that computes the table's address */
    REFERENCE_DATA,    /* a stored address or a symbol; it comes from nowhere */
    REFERENCE_ANY,
};

struct reference {
    uint64_t from; /* some byte of an instruction, if it is real */
    uint64_t to;
    enum reference_kind kind;
};

struct reference_search {
    const struct layout *layout;
    bool absolute;      /* the file's addresses are those at run time */
    uint64_t low, span; /* of what the bitmaps cover */
    uint8_t *watched;
    uint8_t *entries; /* where calls and pointers are expected, and not worth keeping */
    ARRAY(struct reference) found, tables;
};

/* Prepares to watch bytes from `low` up to `high`. */
struct reference_search references_begin(const struct layout *layout, uint64_t low, uint64_t high);
void references_watch(struct reference_search *search, uint64_t start, uint64_t end);
void references_expect_calls(struct reference_search *search, uint64_t entry);
void references_find(struct reference_search *search, const struct elf_file *names);
void references_free(struct reference_search *search);

/* Possible references to the bytes from `start` up to `end`. */
const struct reference *references_to(const struct reference_search *search, uint64_t start,
                                      uint64_t end, size_t *count);

/* False if the bytes turn out to mean something else. For a direct jump or branch that could be
 * decoded, sets `*jump`; otherwise its size is 0. */
bool reference_is_real(const struct reference_search *search, const struct reference *reference,
                       struct instruction *jump);

/* Whether a reference of that kind to the bytes from `start` up to `end` may be real. */
bool references_exist(const struct reference_search *search, uint64_t start, uint64_t end,
                      enum reference_kind kind);

/* For machine_find_references. */
void references_keep(struct reference_search *search, struct reference reference);
/* `table` may hold 32-bit offsets from itself. */
void references_offer_table(struct reference_search *search, uint64_t from, uint64_t table);

static inline bool references_bit(const uint8_t *bitmap, uint64_t index) {
    return bitmap[index / 8] >> index % 8 & 1;
}

static inline void references_offer(struct reference_search *search, uint64_t from, uint64_t to,
                                    enum reference_kind kind) {
    if (to - search->low < search->span && references_bit(search->watched, to - search->low))
        references_keep(search, (struct reference){from, to, kind});
}
