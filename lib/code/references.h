/* Everything in a file that leads to chosen bytes of its code: branches, jump tables, addresses
 * that are taken, and symbols.
 *
 * Decoding a whole file is slow, and misses code that nothing describes. So the search takes every
 * run of bytes that could be a reference, and only the few that matter are decoded later. */
#pragma once

#include "lib/base/map.h"
#include "lib/code/layout.h"

#include <string.h>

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

struct references {
    ARRAY(struct reference) list;
};

/* A bit for each watched byte. In a large file, bytes that are far apart share one. */
struct sieve {
    uint8_t *bits;
    uint64_t mask;
};

struct reference_search {
    const struct layout *layout;
    bool absolute;      /* the file's addresses are those at run time */
    uint64_t low, span; /* of what can be watched */
    struct sieve sieve;
    ARRAY(struct reference) found, tables;
    size_t tables_checked;
    struct finder finder; /* in `found` */
    struct map arrivals;  /* counts those that were kept, by entry and kind */
    struct references answer;
};

/* Prepares to watch bytes from `low` up to `high`. */
struct reference_search references_begin(const struct layout *layout, uint64_t low, uint64_t high);
/* A function's own jumps to its entry are found if its second byte is watched. */
void references_watch(struct reference_search *search, uint64_t start, uint64_t end);
void references_find(struct reference_search *search, const struct elf_file *names);
void references_free(struct reference_search *search);

/* Possible references to the watched bytes from `start` up to `end`. They last until the next
 * question. */
const struct reference *references_to(struct reference_search *search, uint64_t start, uint64_t end,
                                      size_t *count);

/* False if the bytes turn out to mean something else. For a direct jump or branch that could be
 * decoded, sets `*jump`; otherwise its size is 0. */
bool reference_is_real(const struct reference_search *search, const struct reference *reference,
                       struct instruction *jump);

/* Whether a reference of that kind to the bytes from `start` up to `end` may be real. */
bool references_exist(struct reference_search *search, uint64_t start, uint64_t end,
                      enum reference_kind kind);

/* For machine_find_references. */
void references_keep(struct reference_search *search, struct reference reference);
/* `table` may hold 32-bit offsets from itself. */
void references_offer_table(struct reference_search *search, uint64_t from, uint64_t table);

static inline const uint8_t *sieve_place(struct sieve sieve, uint64_t address) {
    return sieve.bits + (address & sieve.mask) / 8;
}

/* The bits of the eight bytes from `address` on, and maybe more. */
static inline unsigned sieve_bits(struct sieve sieve, uint64_t address) {
    uint16_t bits;
    memcpy(&bits, sieve_place(sieve, address), sizeof bits);
    return bits >> address % 8;
}

static inline void references_offer(struct reference_search *search, uint64_t from, uint64_t to,
                                    enum reference_kind kind) {
    bool may_be_loop = kind == REFERENCE_JUMP || kind == REFERENCE_TABLE;
    if (to - search->low < search->span && sieve_bits(search->sieve, to) & (may_be_loop ? 3 : 1))
        references_keep(search, (struct reference){from, to, kind});
}
