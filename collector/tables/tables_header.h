/* The start of a process's tables: whose they are, and how others steer and read them. */
#pragma once

#include "collector/profile/grid.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define TABLES_MAGIC "PHPROFTB"
enum { TABLES_VERSION = 3 };

/* A place in the tables, in units of REF_UNIT bytes from the header's start; 0 is nowhere. */
typedef uint32_t table_ref;
enum { REF_UNIT = 8, CACHE_LINE = 64 };
#define TABLES_MAX_BYTES (16ULL << 30)

enum { TICKET_STEP = 8 };

/* Changed only through control.h. Each thread obeys at its next event. */
struct control {
    uint64_t ticket; /* grows by TICKET_STEP with every directive */
    uint32_t paused;
    uint32_t resets;
    table_ref phase;
    uint32_t phase_changes;
    uint64_t paused_at;    /* when the current pause began */
    uint64_t paused_ticks; /* the length of all ended pauses */
    uint64_t
        reset_at; /* on a clock that stands still in pauses: the wall clock less `paused_ticks` */
    /* The same for the process's CPU clock, on which the start counts as a reset. */
    uint64_t cpu_paused_at, cpu_paused_ns, cpu_reset_at;
};

enum { PHASE_CHANGES_KEPT = 32 };

struct phase_change {
    uint64_t at; /* on the clock of `reset_at` */
    table_ref phase;
};

enum shortage {
    SHORTAGE_CAP = 1,     /* PHPROF_MAX_MEMORY */
    SHORTAGE_STORAGE = 2, /* a full file system, or a resource limit */
    SHORTAGE_CLOCK = 4,   /* something that the program did stopped the timing */
};

/* Where the file ends and the segment begins. It is written as one word, and never changes again
 * once there is a segment. */
struct spill {
    _Alignas(uint64_t) uint32_t file_units; /* how much of the file has pages */
    uint32_t segment; /* the id of the System V segment that has the rest, plus one; or 0 */
};
enum { SPILL_UNIT = 4096 };

static inline size_t spill_start(struct spill spill) {
    return (size_t)spill.file_units * SPILL_UNIT;
}

struct tables_header {
    char magic[8]; /* written last */
    uint32_t version;
    uint32_t ending; /* enum ending; ENDING_RUNNING until exit or exec */
    struct control control;

    uint64_t used;      /* bytes handed out, this header included; all of them have pages */
    uint32_t shortages; /* why storage refused to grow */

    uint32_t clock; /* enum clock */
    double ticks_per_ns;
    double cycles_per_ns;          /* of the cycle counter, when it is not the clock; or 0 */
    double probe_ticks;            /* what timing a call costs */
    uint64_t started_at, ended_at; /* on the wall clock: see clock.h */
    int64_t started_unix_ns;
    uint64_t cpu_ended_at; /* the process's CPU clock at exit or exec, or 0 */
    uint64_t start_up_ns;  /* what the library took of that clock before the program began */

    uint64_t lost_events;      /* calls and marks for which there was no room at all */
    uint64_t sharing_children; /* children that record here, since they could reach no file */
    table_ref lanes, counts, notes, patterns, phases, fibers; /* heads of lists */
    uint32_t default_source, is_overview;
    uint32_t slowest_kept; /* for each function; a tally has room for SLOWEST_KEPT in any case */

    uint32_t pid, parent_pid;
    int32_t rank;
    char host[72];
    uint64_t run_identity;       /* file_identity of the run's folder; 0 if the run has none */
    uint64_t root_identity;      /* of "/", which says where `run` has its meaning */
    uint64_t pid_namespace;      /* its identity, which says where `pid` has its meaning */
    uint32_t first_pid;          /* the process that concludes the run */
    uint32_t is_first;           /* this is the program that the run started */
    uint64_t last_directive;     /* the run's directive that it obeyed last */
    char membership[160];        /* MEMBERSHIP_VARIABLE up to its folder, which is `run` */
    int32_t exit_status, signal; /* with ENDING_EXITED; of a killed process, if its parent saw it */
    uint32_t forked;             /* these tables began at a fork, not at an exec */
    uint32_t is_announced;       /* an empty file in the run's folder waits for the profile */

    struct grid grid;
    struct phase_change phase_changes[PHASE_CHANGES_KEPT]; /* a ring, for threads that sleep */

    uint64_t room; /* the most that `used` can come to */
    uint64_t file_identity;
    uint64_t file_size; /* 0 for a file that grows */
    struct spill spill;

    /* These come last, so that the used part of the header usually fits in one page. */
    char program[PATH_MAX / 2];
    char run[PATH_MAX]; /* the run's folder */
};

_Static_assert(offsetof(struct tables_header, run) + PATH_MAX == sizeof(struct tables_header),
               "what follows `run` may not be in the file");
