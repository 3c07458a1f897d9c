/* --pid and --thread: takes the chosen part of each file, before the files are merged. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/map.h"

struct choice {
    uint32_t pid;       /* or 0 for all */
    const char *thread; /* an id, a name or a glob; or NULL for all */
};

/* Zeroed, but for `choice`, before the first file. */
struct chooser {
    struct choice choice;
    struct map verdicts; /* on the library's threads, which the sampler's then follow */
    uint64_t pooled;     /* processes or threads that may be chosen ones, but cannot be told */
};

static inline bool choice_is_made(struct choice choice) {
    return choice.pid || choice.thread;
}

/* Adds the chosen part of `from` to `chosen`, with its phases apart. Fails, with the cause, if that
 * part cannot be separated from the rest. */
bool chooser_take(struct chooser *chooser, const struct profile *from, struct profile *chosen,
                  struct buffer *error);
/* After the last file, with all that was taken. Fails if that is nothing. */
bool chooser_conclude(const struct chooser *chooser, struct profile *taken, struct buffer *error);
void chooser_free(struct chooser *chooser);

/* Lets a merged profile still be chosen from: adds `from` to the pieces of `into`, unless all the
 * pieces so far have too many `bytes`. */
void pieces_keep(struct profile *into, const struct profile *from, size_t *bytes);
