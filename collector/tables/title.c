#include "collector/tables/title.h"

#include "lib/base/memory.h"

#include <stdbool.h>

static bool is_role_word(const char *word, size_t length) {
    static const char *const words[] = {
        "archiver", "autovacuum",  "background", "cache",         "checkpointer", "collector",
        "io",       "launcher",    "loader",     "logger",        "logical",      "manager",
        "master",   "parallel",    "pool",       "process",       "replication",  "startup",
        "stats",    "walreceiver", "walsender",  "walsummarizer", "walwriter",    "worker",
        "writer"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == length && !strncmp(words[i], word, length))
            return true;
    return false;
}

/* PostgreSQL can have a cluster's name first: "postgres: 15/main: checkpointer". */
void title_add_role(struct buffer *name, const char *command_line) {
    for (const char *colon = command_line; (colon = strstr(colon, ": ")); colon++) {
        const char *end = colon + 1;
        while (*end == ' ' && is_role_word(end + 1, strcspn(end + 1, " ")))
            end += 1 + strcspn(end + 1, " ");
        if (end > colon + 1)
            return buffer_add(name, colon, (size_t)(end - colon));
    }
}
