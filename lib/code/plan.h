/* Decides how the entry of each chosen function can be diverted, or why it cannot.
 *
 * The first instructions are moved to a thunk, and a jump takes their place. Where that jump does
 * not fit, a hop leads to one in nearby padding or in room that a neighbour lends. Branches into
 * the moved instructions are redirected to their copies: directly, or through a relay, which is a
 * further jump after the first. */
#pragma once

#include "lib/base/memory.h"
#include "lib/code/machine.h"

enum refusal {
    REFUSAL_NONE,
    REFUSAL_STARTUP,
    REFUSAL_FRAGMENT,
    REFUSAL_RUNTIME,
    REFUSAL_NOT_CALLED,
    REFUSAL_NO_ENTRY,
    REFUSAL_ONLY_JUMPED_TO,
    REFUSAL_UNDESCRIBED,
    REFUSAL_DATA,
    REFUSAL_OWN_CONVENTION,
    REFUSAL_ELSEWHERE,
    REFUSAL_TOO_SHORT,
    REFUSAL_IMMOVABLE,
    REFUSAL_JUMPED_INTO,
    REFUSAL_RUNNING,
    REFUSAL_CHANGED,
    REFUSAL_NO_MEMORY,
    REFUSAL_READ_ONLY,
    REFUSAL_COUNT,
};

/* Each completes "not patched: ...". */
extern const char *const refusal_reasons[REFUSAL_COUNT];

#define READS_CALLER "counted but not timed: it reads its own return address"

enum { MOVED_MOST = 16 }; /* instructions */

struct redirect {
    struct instruction branch;
    uint64_t relay; /* the place for a jump that it goes through, or 0 if it reaches the thunk */
};

struct patch {
    struct elf_function function;
    enum refusal refusal;
    bool is_bystander;     /* not chosen, and nameless: it is moved only to lend room */
    bool is_nameless;      /* chosen by its offset, and without a symbol */
    bool reads_caller;     /* it can be counted, but not timed */
    uint64_t site, resume; /* the start and end of the moved instructions */
    size_t moved_count;
    uint64_t jump;     /* where the jump to the thunk goes: the site, or padding */
    uint64_t borrowed; /* that place, if a neighbour lends it */
    unsigned lent;     /* how many neighbours' jumps follow its own */
    size_t first_redirect, redirect_count;
    uint64_t fixed_from; /* a branch that another patch rewrites, so it cannot move; or 0 */
};

struct plan {
    ARRAY(struct patch) patches;
    ARRAY(struct redirect) redirects;
};

/* Of aliases, the best known is kept. A function without a symbol has an empty name. */
void plan_add(struct plan *plan, struct elf_function function);

/* Sorts the patches by address and fills them in. `names` has the symbols: `elf` itself, or its
 * debug file. Needs machine_prepare. */
void plan_make(struct plan *plan, const struct elf_file *elf, struct elf_file *names);

/* After plan_make: the last patch at or before `address`, or NULL. */
struct patch *plan_patch_before(const struct plan *plan, uint64_t address);

void plan_free(struct plan *plan);

/* For a loop over the patches that has got to `patch`. Their names lie in another order. */
static inline void plan_prefetch_name(const struct plan *plan, const struct patch *patch) {
    enum { AHEAD = 4 };
    if (plan->patches.items + plan->patches.count - patch > AHEAD)
        __builtin_prefetch(patch[AHEAD].function.name);
}
