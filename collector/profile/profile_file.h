/* The finished profile's bytes. docs/format.md describes them. */
#pragma once

#include "collector/profile/profile.h"

#define PROFILE_MAGIC "PHPROFPF"

void profile_encode(const struct profile *profile, struct buffer *bytes);
/* The last step of encoding: sets the size and checksum in the header that `bytes` start with. */
void profile_seal(void *bytes, size_t size);

/* Trusts nothing in `bytes`. On failure `error` has the reason, and `profile` is left empty. */
bool profile_decode(const void *bytes, size_t size, struct profile *profile, struct buffer *error);

/* Whether every process in the file has the default source, from its first bytes alone. */
enum { PROFILE_HEADER_SIZE = 32 };
bool profile_has_only_default_source(const void *bytes, size_t size);
