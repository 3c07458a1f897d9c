/* What `phprof attach` and the library in the process say to each other. Both are of one build.
 * Addresses are those of that process. */
#pragma once

#include "collector/profile/grid.h"

#include <stdbool.h>
#include <stdint.h>

#define ATTACH_FUNCTION "phprof_attach" /* takes a struct attach_request */
#define ATTACH_STATE "phprof_attachment"
/* A library that is loaded by a path with this start waits for a request. */
#define ATTACH_PATH_START "/./"

enum attach_stage {
    STAGE_PRELOADED, /* the library is not this command's */
    STAGE_LOADED,
    STAGE_IDLE,      /* nothing is changed, and nothing recorded */
    STAGE_RECORDING, /* slots are diverted; the command writes the rewrites */
    STAGE_STOPPED,   /* the profile is saved and slots are restored; the command undoes the rest */
};

enum attach_answer { ATTACH_DONE, ATTACH_BUSY, ATTACH_FAILED };

struct attach_request {
    uint32_t wanted; /* enum attach_stage */
    int32_t command; /* whose recording it is about; the rest is for STAGE_RECORDING */
    int32_t keeper;
    int32_t board; /* the keeper's descriptor of the sampler's board, or 0 */
    bool is_first, is_alone;
    uint64_t run_identity;
    struct grid grid; /* without a start, it begins with this process's recording */
    /* Strings up to an empty one: the run's folder, then VARIABLE=value for each setting, and for
     * each single pattern. */
    char text[];
};

/* Bytes of a module, as they are in its file and as they are to be. */
struct rewrite_edit {
    uint64_t address;
    uint32_t size;
    uint8_t before[16], after[16];
};

/* A thread that is about to run `from` must go on at `to`. */
struct rewrite_move {
    uint64_t from, to;
};

struct rewrite_list {
    uint64_t items, count;
};

/* Edits of one module's code that belong together. Some change nothing: they show that the module
 * is still the same. */
struct rewrite {
    uint64_t next;
    bool is_void;    /* its module has been unloaded */
    bool is_lasting; /* it fills thunks, and is never undone */
    struct rewrite_list edits;
    struct rewrite_list ways_in, ways_out; /* the moves for writing it, and for undoing it */
};

/* The command reads this without stopping the process. */
struct attachment {
    uint32_t stage;
    int32_t command; /* that asked for the last recording */
    uint64_t started_unix_ns;
    bool awaits_rewrites; /* the command clears it */
    uint64_t rewrites;    /* the oldest; a list only grows until the stage is idle again */

    /* The pointer to the tables. The command clears it while no thread is in the library. */
    uint64_t tables_pointer;
    uint64_t code_start, code_end;
    /* From a thread's pointer: a word that is above 0, and a byte that is set, while it is in the
     * library even though its next instruction is not. */
    int64_t turn_offset, suspension_offset;
};
