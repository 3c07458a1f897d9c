/* What the report should say besides figures. Call these only inside the guard. */
#pragma once

#include <stdint.h>

/* Equal notes are counted, not repeated. Past a fixed number of different ones, only counted. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same. Returns the note's count, which may also be raised outside the guard, or NULL. */
uint64_t *note_text(const char *text);

/* Copies the patterns' `matched` flags into the tables. */
void notes_record_patterns(void);
