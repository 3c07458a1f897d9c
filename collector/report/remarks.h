/* What a reader must know to trust the figures, as sentences. They hold users' bytes. */
#pragma once

#include "collector/profile/profile.h"

enum topic { TOPIC_INCOMPLETE, TOPIC_NOTE, TOPIC_PATTERN, TOPIC_ESTIMATES, TOPIC_PROBE_COST };

struct remark {
    enum topic topic;
    struct buffer text;
    struct buffer command; /* to run, ready for a shell; often empty */
};

struct remarks {
    ARRAY(struct remark) list; /* in the order of the topics */
};

struct remarks remarks_of(struct profile *profile);
void remarks_free(struct remarks *remarks);

/* Appends how what profile_failure returned ended: "app exited with status 1". */
void describe_failure(struct buffer *out, const struct process *process);
