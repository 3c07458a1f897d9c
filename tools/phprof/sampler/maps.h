/* A process's mappings, as /proc lists them. */
#pragma once

#include "lib/base/files.h"
#include "tools/phprof/sampler/events.h"

struct maps_entry {
    struct mapped_code mapped;
    int protection; /* PROT_* */
};

/* Empty when zeroed. */
struct maps {
    struct buffer text;
    ARRAY(struct maps_entry) entries; /* sorted */
};

void maps_read(struct maps *maps, pid_t pid); /* replaces what was there */
const struct maps_entry *maps_entry_at(const struct maps *maps, uint64_t address); /* or NULL */
void maps_free(struct maps *maps);
