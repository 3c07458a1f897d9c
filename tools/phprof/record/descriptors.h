/* The descriptors that the command inherited are the program's. A copy here would hold back an end
 * of file, a SIGPIPE, a port or a lock. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Moves it, if need be: where stderr is closed, no message must go to what takes its place. */
int descriptor_past_standard(int fd);
void descriptors_close_others(const int *kept, size_t count);

/* The command's stderr, which it keeps for the summary while the program has it too. */
struct shared_stderr {
    uint64_t identity; /* 0 unless a reader may be waiting for its end */
    unsigned misses;
    int way_back; /* names the pipe without holding it open, or is -1 */
};

struct shared_stderr stderr_share(void);
/* Call it at intervals. Closes stderr once the program has closed its own and keeps running.
 * `process` is the program's folder in /proc. */
void stderr_follow(struct shared_stderr *shared, const char *process);
/* Opens a pipe again for the summary, if it still has a reader. */
void stderr_regain(const struct shared_stderr *shared);
