/* The body of a profile file. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/buffer.h"

void sections_write(const struct profile *profile, struct buffer *out);
/* False if the bytes hold an impossible value. The caller then frees what was read. */
bool sections_read(const char *bytes, size_t size, uint32_t version, struct profile *profile);
