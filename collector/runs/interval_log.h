/* RUN/STEM.intervals: the intervals of one process image that the command has taken so far. It
 * grows at its end and is replaced in one step, so a kill at any point loses at most the last one.
 */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/files.h"

struct path interval_log_path(const char *folder, const char *stem);
struct path interval_log_beside(const char *path); /* of a profile or tables */

bool interval_log_write(const char *path, const struct intervals *intervals);
/* Fails if there is no log. A failure leaves the log as it was. */
bool interval_log_append(const char *path, const struct intervals *intervals);
/* Adds what can be read. */
void interval_log_read(const char *path, struct intervals *intervals);

/* Gives the profile of one image all its intervals: those of its log, and one for the rest. Leaves
 * other profiles as they are. Frees `logged`, which must not be newer than the profile. */
void interval_log_complete(struct profile *profile, struct intervals *logged);
