/* What to tell the user when the system does not let the sampler work. */
#pragma once

#include "lib/base/buffer.h"

/* Reasons besides an errno. */
enum { REFUSAL_FATAL = -1, REFUSAL_OTHER_PROC = -2 };

/* Appends the cause, and the cure if there is one. */
void refusal_explain(struct buffer *out, int reason);
