/* What a reader must know to trust the figures, as sentences. They hold users' bytes. */
#pragma once

#include "collector/profile/profile.h"

enum topic { TOPIC_INCOMPLETE, TOPIC_NOTE, TOPIC_PATTERN, TOPIC_ESTIMATES, TOPIC_PROBE_COST };

/* What a table must show for a remark to apply to it. */
enum subject { ABOUT_RUN, ABOUT_MARKED_TIMES, ABOUT_SHARES, ABOUT_FLAT_VIEW };

struct remark {
    enum topic topic;
    enum subject subject;
    struct buffer text;
    struct buffer command; /* to run, ready for a shell; often empty */
};

struct remarks {
    ARRAY(struct remark) list; /* in the order of the topics */
    const bool *shown;
};

struct remarks remarks_of(struct profile *profile);
/* The same, but of the remarks on single functions only those on `shown` ones, unless it is NULL.
 */
struct remarks remarks_on(struct profile *profile, const bool *shown);
void remarks_free(struct remarks *remarks);

/* Appends how what profile_failure returned ended: "app exited with status 1". */
void describe_failure(struct buffer *out, const struct process *process);
