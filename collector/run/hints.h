/* What to try next, when a run did not record what was asked for. */
#pragma once

#include "collector/profile/profile.h"
#include "collector/settings/settings.h"

/* Appends the end of a sentence that says that the pattern matched nothing. */
void hint_for_pattern(struct buffer *out, const struct pattern_use *use, const char *program);

/* Appends a sentence on why no call was recorded, if the reason can be told. */
void hint_for_empty_run(struct buffer *out, const struct settings *settings, const char *program);
