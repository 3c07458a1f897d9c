/* Where a call's arguments are, by the System V ABI for x86-64 and by AAPCS64. */
#pragma once

#include "tools/phprof/parameters/types.h"

enum { NO_WORD = -1 };

/* What the arguments so far have taken. Words are numbered as in struct value_key. */
struct passing {
    bool is_arm;
    bool is_lost; /* an argument could not be placed, and so no later one can */
    unsigned integers, floats;
    uint64_t stack_words;
};

/* `result` is NULL for void. */
struct passing passing_begin(bool is_arm, const struct shape *result);
/* Places the next argument. Returns its first word, or NO_WORD if it is in none, or not known. */
int passing_next(struct passing *passing, const struct shape *argument);

/* The word that a register with this number in DWARF holds at a function's entry, or NO_WORD. */
int passing_register(bool is_arm, uint64_t dwarf_register);
