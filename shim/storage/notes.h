/* What the report should say besides figures. Call these only inside the guard. */
#pragma once

#include "collector/settings/settings.h"
#include <stdint.h>

/* Equal notes are counted, not repeated. Past a fixed number of different ones, only counted. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same. Returns the note's count, which may also be raised outside the guard, or NULL. */
uint64_t *note_text(const char *text);

/* The second copies the `matched` flags of these settings' patterns into the tables. */
void notes_watch_patterns(struct settings *settings);
void notes_record_patterns(void);
