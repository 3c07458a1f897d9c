#include "lib/code/entry.h"

#include "lib/code/padding.h"
#include "lib/code/walk.h"

#include <sys/param.h>

enum { RELAYS_MOST = 2, MARKER_SIZE = 4 };

struct method {
    bool hops;
    bool moves_call; /* a moved call costs mispredicted returns */
    unsigned relays; /* each adds two jumps to every pass through its loop */
};

/* The fastest first. */
static const struct method methods[] = {
    {.hops = false},
    {.hops = true},
    {.moves_call = true},
    {.hops = true, .moves_call = true},
    {.moves_call = true, .relays = 1},
    {.moves_call = true, .relays = RELAYS_MOST},
};

struct attempt {
    struct plan *plan;
    const struct patch *patch;
    struct reference_search *search;
    const struct layout *layout;
    struct block *block;
    const struct method *method;

    uint64_t site, resume, jump;
    struct instruction moved[MOVED_MOST];
    size_t moved_count;
    bool reached[MOVED_MOST]; /* by a known branch */
    uint64_t relays[MOVED_MOST], next_relay;
};

uint64_t entry_watch_end(const struct block *block) {
    uint64_t end = block->extent.start + MARKER_SIZE + (1 + RELAYS_MOST) * machine.jump_size;
    return MIN(end, block->extent.end);
}

static bool runs_into_padding(const struct attempt *attempt, uint64_t end) {
    return end <= attempt->block->gap_end && padding_is_free(attempt->search, attempt->block);
}

static enum refusal choose_moved(struct attempt *attempt) {
    const struct method *method = attempt->method;
    unsigned lent = attempt->patch->lent;
    unsigned needed = method->hops ? machine.hop_size : (1 + lent) * machine.jump_size;
    uint64_t at = attempt->site, end = attempt->block->extent.end;
    uint64_t wanted = at + needed + method->relays * machine.jump_size;
    bool called = false;
    while (at < wanted && at < end) {
        struct instruction *next = &attempt->moved[attempt->moved_count++];
        /* A call must come last, so that it returns to code that has not moved. */
        if (called || !layout_decode(attempt->layout, at, next) || !next->movable ||
            at + next->size > end)
            return REFUSAL_IMMOVABLE;
        called = next->flow == FLOW_CALL;
        at += next->size;
    }
    if (called && !method->moves_call)
        return REFUSAL_IMMOVABLE;
    if (attempt->patch->fixed_from && at > attempt->patch->fixed_from)
        return REFUSAL_JUMPED_INTO;
    if (at < attempt->site + needed &&
        (called || lent || !runs_into_padding(attempt, attempt->site + needed)))
        return REFUSAL_TOO_SHORT;
    attempt->resume = at;
    attempt->next_relay = attempt->site + needed;
    return REFUSAL_NONE;
}

static bool is_within(uint64_t one, uint64_t other, uint64_t reach) {
    return (one > other ? one - other : other - one) <= reach;
}

static bool is_own(const struct attempt *attempt, uint64_t address) {
    return address >= attempt->block->extent.start && address < attempt->block->extent.end;
}

/* The index of the moved instruction that a branch to `address` runs first, or moved_count. */
static size_t moved_index(const struct attempt *attempt, uint64_t address) {
    address = address == attempt->block->extent.start ? attempt->site : address;
    size_t index = 0;
    while (index < attempt->moved_count && attempt->moved[index].address != address)
        index++;
    return index;
}

static bool is_moved_by_other(const struct attempt *attempt, uint64_t address) {
    const struct patch *other = plan_patch_before(attempt->plan, address);
    return other && other != attempt->patch && address >= other->site && address < other->resume;
}

/* Another symbol may be data, unless the unwind table describes it. */
static bool is_surely_code(const struct attempt *attempt, uint64_t address) {
    return walk_proves(attempt->layout, address) &&
           (is_own(attempt, address) ||
            layout_block(attempt->layout, address)->extent.starts != START_UNKNOWN);
}

static bool redirect(struct attempt *attempt, const struct instruction *branch) {
    size_t index = moved_index(attempt, branch->target);
    if (index == attempt->moved_count || is_moved_by_other(attempt, branch->address) ||
        !is_surely_code(attempt, branch->address))
        return false;
    attempt->reached[index] = true;
    if (branch->address >= attempt->site && branch->address < attempt->resume)
        return true;
    uint64_t *relay = &attempt->relays[index];
    bool reaches_thunk = branch->reach >= machine.jump_reach;
    if (!reaches_thunk && !*relay && attempt->method->relays) {
        *relay = attempt->next_relay;
        attempt->next_relay += machine.jump_size;
    }
    if (!reaches_thunk && (!*relay || attempt->next_relay > attempt->resume ||
                           !is_within(branch->address, *relay, branch->reach)))
        return false;
    ARRAY_PUSH(attempt->plan->redirects, (struct redirect){*branch, reaches_thunk ? 0 : *relay});
    return true;
}

/* Anything but the function's own jump makes a new call when it arrives at the entry. */
static bool is_new_call(const struct attempt *attempt, const struct reference *reference) {
    if (reference->to == attempt->block->extent.start)
        return !is_own(attempt, reference->from) ||
               (reference->kind != REFERENCE_JUMP && reference->kind != REFERENCE_TABLE);
    return reference->to == attempt->site && reference->kind == REFERENCE_CALL;
}

static bool redirect_branches(struct attempt *attempt) {
    uint64_t end = MIN(attempt->resume, entry_watch_end(attempt->block));
    size_t count;
    const struct reference *references =
        references_to(attempt->search, attempt->block->extent.start, end, &count);
    for (size_t i = 0; i < count; i++) {
        struct instruction branch;
        if (references[i].kind == REFERENCE_ACCESS || is_new_call(attempt, &references[i]) ||
            !reference_is_real(attempt->search, &references[i], &branch))
            continue;
        if (!branch.size || !redirect(attempt, &branch))
            return false;
    }
    return true;
}

static bool is_unread_filler(const struct attempt *attempt, const struct instruction *instruction) {
    return instruction_is_filler(instruction) &&
           !references_exist(attempt->search, instruction->address,
                             instruction->address + instruction->size, REFERENCE_ACCESS);
}

/* Code after a jump or a return, with no branch to it, is entered in a way that the search cannot
 * see: as a landing pad, say. One instruction of filler is alignment, but more may be data. */
static bool all_are_reached(const struct attempt *attempt) {
    bool runs = true, has_filler = false;
    for (size_t i = 0; i < attempt->moved_count; i++) {
        runs |= attempt->reached[i];
        if (!runs && (has_filler || !is_unread_filler(attempt, &attempt->moved[i])))
            return false;
        has_filler = !runs;
        runs &= !instruction_stops(&attempt->moved[i]);
    }
    return true;
}

/* Takes from the gap's end, since a tiny function's own jump needs the start. */
static bool take_padding_after(struct attempt *attempt, struct block *block) {
    uint64_t place = block->gap_end - machine.jump_size;
    if (block->gap_end < block->extent.end + machine.jump_size ||
        !is_within(attempt->site, place, machine.hop_reach) ||
        place < layout_site(attempt->layout, block) + machine.jump_size ||
        !padding_is_free(attempt->search, block))
        return false;
    block->gap_end = attempt->jump = place;
    return true;
}

static bool find_hop_target(struct attempt *attempt) {
    if (attempt->patch->borrowed) {
        attempt->jump = attempt->patch->borrowed;
        return is_within(attempt->site, attempt->jump, machine.hop_reach);
    }
    struct blocks near = layout_blocks_near(attempt->layout, attempt->site);
    while (near.count--) /* the first may be long, and so slow to check */
        if (take_padding_after(attempt, &near.items[near.count]))
            return true;
    return false;
}

static enum refusal try_method(struct attempt *attempt) {
    enum refusal refusal = choose_moved(attempt);
    if (refusal)
        return refusal;
    if (!redirect_branches(attempt) || !all_are_reached(attempt))
        return REFUSAL_JUMPED_INTO;
    return attempt->method->hops && !find_hop_target(attempt) ? REFUSAL_TOO_SHORT : REFUSAL_NONE;
}

static void accept(const struct attempt *attempt, struct patch *patch) {
    struct plan *plan = attempt->plan;
    patch->site = attempt->site;
    patch->resume = attempt->resume;
    patch->moved_count = attempt->moved_count;
    patch->jump = attempt->jump;
    patch->redirect_count = plan->redirects.count - patch->first_redirect;
    for (size_t i = patch->first_redirect; i < plan->redirects.count; i++) {
        uint64_t branch = plan->redirects.items[i].branch.address;
        struct patch *holder = plan_patch_before(plan, branch);
        if (holder && holder != patch && (!holder->fixed_from || branch < holder->fixed_from))
            holder->fixed_from = branch;
    }
}

enum refusal entry_plan(struct plan *plan, struct patch *patch, struct reference_search *search) {
    struct block *block = layout_block(search->layout, patch->function.address);
    uint64_t site = layout_site(search->layout, block);
    enum refusal reason = REFUSAL_TOO_SHORT;
    size_t first_redirect = plan->redirects.count;
    for (const struct method *method = methods; method < methods + COUNT_OF(methods); method++) {
        if (method->hops ? !machine.hop_size || patch->lent
                         : method->relays + patch->lent > RELAYS_MOST)
            continue;
        struct attempt attempt = {.plan = plan,
                                  .patch = patch,
                                  .search = search,
                                  .layout = search->layout,
                                  .block = block,
                                  .method = method,
                                  .site = site,
                                  .jump = site};
        enum refusal refusal = try_method(&attempt);
        if (!refusal) {
            patch->first_redirect = first_redirect;
            accept(&attempt, patch);
            return REFUSAL_NONE;
        }
        plan->redirects.count = first_redirect;
        if (method->moves_call && !method->hops && !method->relays)
            reason = refusal; /* the plain method's is the one that explains most */
    }
    return reason;
}
