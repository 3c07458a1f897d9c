/* Turns one process's tables into a profile: at exit, after a kill, or while they are written. */
#pragma once

#include "collector/profile/profile.h"
#include "collector/tables/tables_header.h"

/* Trusts nothing in the `size` bytes at `tables`. `alive` says that their process still runs.
 * `profile` must be empty, and keeps its phases apart. On failure `error` has the reason. */
bool collect_tables(const struct tables_header *tables, size_t size, bool alive,
                    struct profile *profile, struct buffer *error);
/* The same. A profile of each thread alone, which an ended process always gets, is added too. */
bool collect_tables_with_pieces(const struct tables_header *tables, size_t size, bool alive,
                                struct profile *profile, struct buffer *error);
