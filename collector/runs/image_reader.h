/* Reads one process image from wherever it is now, or one file. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/files.h"

enum outcome {
    LOADED,
    SKIPPED, /* nothing is there yet, or it recorded nothing */
    WRAPPER, /* it has only the default source, like a shell around the program, and is unwanted */
    ABSENT,  /* there is no such file, or no longer */
    MISSING, /* it was there, but its figures are out of reach */
    FAILED,
};

struct attempt {
    bool wrappers_wanted, pieces_wanted;
    struct profile profile; /* for LOADED */
    struct buffer path;     /* the file that the outcome is about */
    struct buffer reason;   /* for the last three */
};

/* `folder` is NULL for a run that has none. */
enum outcome attempt_image(struct attempt *attempt, const char *folder, const struct paths *spools,
                           const char *stem);
enum outcome attempt_tables(struct attempt *attempt, const char *path);
/* A profile or tables. */
enum outcome attempt_file(struct attempt *attempt, const char *path);
void attempt_free(struct attempt *attempt);
