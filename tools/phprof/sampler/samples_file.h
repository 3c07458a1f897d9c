/* The sampler's file in a run's folder. */
#pragma once

#include "collector/runs/run_folder.h"

/* Appends a stem that no other sampler has. */
void samples_stem_add(struct buffer *stem);

/* Readers see the old file or the new one. If the folder cannot be written, only the last version
 * is kept, in the run's spool. */
void samples_save(const struct run *run, const char *stem, const struct profile *profile,
                  bool is_last);

/* Adds a file that has only a note. */
void samples_save_note(const struct run *run, enum clock clock, const char *note);
