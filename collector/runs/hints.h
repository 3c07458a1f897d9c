/* What to try next, when a run did not record what was asked for. */
#pragma once

#include "collector/profile/profile.h"
#include "collector/settings/settings.h"

/* Appends the end of a sentence that says that the pattern matched nothing. */
void hint_for_pattern(struct buffer *out, const struct pattern_use *use, const char *program);

/* Appends why there are no calls, or no samples, if that is so and can be helped. `is_preloaded`
 * says that the run has no command beside it. */
void hint_for_run(struct buffer *out, const struct settings *settings,
                  const struct profile *profile, bool is_preloaded);
