/* The tables of another process, from outside. */
#pragma once

#include "collector/runs/run_folder.h"

#include <sys/stat.h>

struct tables_file {
    const char *path;
    struct stat status;
    bool alive;                  /* their process may still write to them */
    bool wants_pieces;           /* for tables_file_collect: see collect_tables_with_pieces */
    struct tables_header header; /* a copy, with its strings ended */
};

enum tables_state {
    TABLES_READY,
    TABLES_BLANK,      /* their process has not yet filled in the header, or died before it could */
    TABLES_UNREADABLE, /* errno says why */
    TABLES_FOREIGN,    /* not tables of this version */
};

/* Takes the lock that says "alive". It lasts for as long as the file stays open or mapped. */
void tables_file_hold(int fd);

/* Keeps `path`, but no descriptor. */
enum tables_state tables_file_peek(const char *path, struct tables_file *file);
bool tables_file_belongs(const struct tables_file *file, const struct run *run);

typedef void tables_visitor(void *context, const char *stem, const struct tables_file *file,
                            enum tables_state state);

/* Visits the readable tables on tmpfs: those of `pid`, or all if it is 0. */
void tables_file_scan(pid_t pid, tables_visitor *visit, void *context);

/* As collect_tables. `error` gets the reason, but not the path. */
bool tables_file_collect(const struct tables_file *file, struct profile *profile,
                         struct buffer *error);

/* Removes the file and its segment. */
void tables_file_remove(const char *path, const struct tables_header *tables);

/* Appends the path of the tables that a process has mapped. Fails with ENODATA if it has none. */
bool tables_file_of_process(pid_t pid, struct buffer *path);
