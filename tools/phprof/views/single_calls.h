/* What the views of single calls share: where and when a call ran, and lists of names. */
#pragma once

#include "tools/phprof/views/view.h"

/* Without a limit, a chain of N functions would take N * N lines. */
enum { LONGEST_PATH = 256 };

/* Cells, in this order, for the thread that made a call. `thread` may be NONE. */
enum { THREAD_CELLS = 4 };
/* clang-format off */
#define THREAD_COLUMNS                                                                             \
    {.key = "rank", .title = "Rank", .type = COLUMN_ID, .optional = true},                         \
    {.key = "pid", .title = "PID", .type = COLUMN_ID, .spare = 5},                                 \
    {.key = "tid", .title = "TID", .type = COLUMN_ID, .spare = 2},                                 \
    {.key = "thread", .title = "Thread", .type = COLUMN_TEXT, .spare = 4}
/* clang-format on */
void fill_thread_cells(struct cell *cells, const struct profile *profile, uint32_t thread,
                       uint32_t tid);

/* So long after the run began: in text the local time of day, and elsewhere Unix nanoseconds. */
struct shown show_moment(const struct view *view, const struct process *first, double ns);

/* The same for any moment. Text has the date too, if the moment is long after `origin_unix_ns`. */
struct shown show_unix_time(const struct view *view, uint64_t origin_unix_ns, uint64_t unix_ns);

/* A list is an array in JSON, and one field in CSV. These append to it. */
void list_begin_item(const struct view *view, struct buffer *list);
void list_spell(const struct view *view, struct buffer *out, const char *text);
const char *list_end(const struct view *view, struct buffer *list);

/* Lists name the same functions again and again, so each is spelled once. Empty when zeroed. */
struct spellings {
    struct buffer text;
    size_t *places; /* for each function: its place there plus one, or 0 */
};

const char *spelling_of(struct spellings *spellings, const struct view *view, uint32_t function);
/* Spells a list of functions into `list`, from the last of `callers` to the first. */
const char *spell_path(struct buffer *list, struct spellings *spellings, const struct view *view,
                       const uint32_t *callers, size_t count);
void spellings_free(struct spellings *spellings);
