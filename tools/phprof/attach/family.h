/* The process that was named, and its descendants as they come and go. */
#pragma once

#include "lib/base/map.h"
#include "tools/phprof/attach/containers.h"
#include "tools/phprof/attach/target.h"

struct family {
    const struct order *order;
    ARRAY(struct member) members; /* a parent comes before its children */
    struct map known;             /* every pid of the last look, and whether it is a member's */
    struct containers containers;
    size_t attached, left_out;
    struct buffer first_cause; /* why the first process was left out */
};

/* Attaches to the first process, and returns its trouble. That is TROUBLE_GONE also if it is being
 * profiled already. */
enum trouble family_begin(struct family *family, const struct order *order);
void family_add_descendants(struct family *family);
/* Finds new members. It attaches to a program that was there at the last call too. */
void family_follow(struct family *family);
bool family_has_first(const struct family *family);
/* Detaches from all, and delivers their profiles. */
void family_end(struct family *family);
