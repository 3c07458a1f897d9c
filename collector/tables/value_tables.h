/* The part of the tables that says how a function's calls turned out: how many failed, and their
 * figures for each value of an argument, result or label. */
#pragma once

#include "collector/tables/tables.h"
#include "collector/tables/value_key.h"

enum { LONGEST_VALUE = 255 };
#define CUT_MARK "..."
#define NULL_VALUE "(null)"
/* With FROM_ERRNO, the number of a call that did not fail. */
#define NO_ERROR (1ULL << 32)

/* What is to be seen of a function's calls, besides their times. */
struct watch_entry {
    uint32_t failure, key_count;
    struct value_key keys[MOST_KEYS];
    table_ref names[MOST_KEYS];
};

struct caller_entry {
    uint64_t calls, ticks;
    table_ref edge; /* 0 while it is empty */
};

/* The calls that have ended with one value. */
struct value_row {
    uint64_t number; /* of text: its hash */
    uint64_t calls, errors;
    uint64_t ticks;                /* counting recursion once */
    uint64_t timed, sum, min, max; /* the extremes stand for the first two durations */
    unsigned __int128 squares;
    uint64_t unbinned;   /* calls whose octave had no room */
    uint32_t open, kept; /* the open calls and slow calls that refer to it */
    table_ref callers;   /* open addressing, by edge */
    uint32_t caller_mask;
    table_ref text; /* or 0; it has room for LONGEST_VALUE bytes and CUT_MARK */
    table_ref next, next_spare;
    uint8_t stays;
    struct waits waits;     /* in `ticks` */
    uint64_t earlier_calls; /* at the table's last weeding */
    table_ref octaves[ROWS];
};
enum { CALLS_WITHOUT_HISTOGRAM = 2, VALUE_TEXT_SIZE = LONGEST_VALUE + sizeof CUT_MARK };

/* One key's rows. Once it is full, the rarest values make room, and are added up in `other`. */
struct value_table {
    struct value_key key;
    table_ref name;
    table_ref rows, spare, other;
    uint32_t count;
    uint32_t weeds_in; /* new values that go to `other` first, after a weeding that did not help */
    table_ref index;   /* of the rows by their numbers: open addressing */
    uint32_t index_mask;
};

/* Of one tally. */
struct outcomes {
    uint64_t errors;
    uint32_t failure, key_count;
    struct value_table tables[];
};

/* The rows of an open call, with 0 for each that is not known before it returns. */
struct call_values {
    table_ref rows[MOST_KEYS];
    table_ref outcomes; /* 0 while it is spare */
    table_ref next_spare;
    struct waits waits; /* so far; zeros while it is spare */
};
