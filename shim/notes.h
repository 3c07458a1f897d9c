/* What the report should say besides figures. Call these only inside the guard. */
#pragma once

/* Equal notes are counted, not repeated. Past a fixed number of different ones, only counted. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Copies the patterns' `matched` flags into the tables. */
void notes_record_patterns(void);
