/* Lists of NAME or NAME@MODULE globs, as in PHPROF_SYMBOLS, and of MODULE+0xOFFSET. Empty when
 * zeroed. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/memory.h"
#include "lib/elf/elf_file.h"

#include <stdbool.h>

struct pattern {
    const char *text; /* as the user wrote it */
    bool matched;     /* set by patterns_match */
    bool is_address;  /* MODULE+0xOFFSET */
    uint64_t offset;
};

struct patterns {
    ARRAY(struct pattern) list;
    bool wildcards_mean_program; /* PHPROF_PATCH's rule for patterns without MODULE; set it first */
    bool needs_files;            /* some pattern can be matched only with the module's ELF file */
    struct pattern_index *index;
};

/* Adds comma-separated patterns and @FILEs. Where one is bad it adds the others and returns false,
 * with the first reason in `error`. */
bool patterns_add(struct patterns *patterns, const char *text, struct buffer *error);

/* Cuts a list at its commas as patterns_add does. False if `take` is for any item. */
typedef bool item_taker(void *context, const char *item, size_t length, struct buffer *error);
bool patterns_each_item(const char *text, item_taker *take, void *context, struct buffer *error);

/* Adds the patterns in the bytes of an @FILE. */
bool patterns_add_lines(struct patterns *patterns, const void *bytes, size_t size,
                        struct buffer *error);

/* `symbol` is raw, and `module` is a file name without its folder (empty for a mark). Flags every
 * pattern that matches. */
bool patterns_match(struct patterns *patterns, const char *symbol, const char *module,
                    bool is_program);

/* The same, with the module's file or NULL, for the names of source_names.h. */
bool patterns_match_in(struct patterns *patterns, const char *symbol, const char *module,
                       bool is_program, struct elf_file *elf);

/* The same, but only for patterns without a wildcard. An address spells a function out too: ask
 * patterns_match_address as well. */
bool patterns_spell_out(struct patterns *patterns, const char *symbol, const char *module,
                        bool is_program, struct elf_file *elf);

/* Whether a pattern is MODULE+0xOFFSET for this place. Flags those that are. */
bool patterns_match_address(struct patterns *patterns, uint64_t offset, const char *module);

bool patterns_all_matched(const struct patterns *patterns);

/* False when no function of this module can match. */
bool patterns_reach_module(const struct patterns *patterns, const char *module, bool is_program);

/* Appends the list `text` with each @FILE made absolute. Returns whether any was relative. */
bool patterns_anchor_files(const char *text, struct buffer *anchored);

/* Adds exactly one NAME or NAME@MODULE. */
bool patterns_add_one(struct patterns *patterns, const char *text, size_t length,
                      struct buffer *error);

void patterns_free(struct patterns *patterns);
