/* Reads a tally's slowest calls. */
#pragma once

#include "collector/tables/tables_view.h"

/* Its entries, some of them empty; NULL after the last. */
const struct slow_entry *slow_entry_at(struct tables_view *view, const struct tally *tally,
                                       size_t index);
/* Copies the entry, and returns its call, which has no thread, node or site yet. */
struct slow_call view_slow_call(struct tables_view *view, const struct slow_entry *shared,
                                struct slow_entry *entry);
