/* What two profiles have in common. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/map.h"

/* Each process by its identity. The caller frees the map. */
struct map processes_by_identity(const struct profile *profile);

/* Whether `whole` has every call that `part` has. */
bool profile_includes(const struct profile *whole, const struct profile *part);
