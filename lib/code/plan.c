#include "lib/code/plan.h"

#include "lib/code/caller_reads.h"
#include "lib/code/entry.h"
#include "lib/code/lending.h"
#include "lib/code/runtimes.h"
#include "lib/code/special.h"
#include "lib/code/walk.h"

#include <sys/param.h>

enum { CODE_SPAN_MOST = 1 << 30 };

const char *const refusal_reasons[REFUSAL_COUNT] = {
    [REFUSAL_STARTUP] = "start-up code of the C runtime",
    [REFUSAL_FRAGMENT] = "part of another function",
    [REFUSAL_RUNTIME] = "code of a runtime that walks its own stack",
    [REFUSAL_NOT_CALLED] = "not entered by an ordinary call",
    [REFUSAL_NO_ENTRY] = "no function starts at that offset, by the unwind information",
    [REFUSAL_ONLY_JUMPED_TO] = "it is only jumped to, so it may be part of another function",
    [REFUSAL_UNDESCRIBED] = "no unwind information, and no call to it was found",
    [REFUSAL_DATA] = "no unwind information, and it may be data",
    [REFUSAL_OWN_CONVENTION] = "no unwind information, so it may be assembly with its own rules",
    [REFUSAL_ELSEWHERE] = "its code is not in this module",
    [REFUSAL_TOO_SHORT] = "too short for a jump, with no padding nearby",
    [REFUSAL_IMMOVABLE] = "its first instructions cannot be moved",
    [REFUSAL_JUMPED_INTO] = "other code jumps into its first instructions",
    [REFUSAL_RUNNING] = "other threads may be running it already",
    [REFUSAL_CHANGED] = "its code in memory differs from the file",
    [REFUSAL_NO_MEMORY] = "no executable memory could be had near its module",
    [REFUSAL_READ_ONLY] = "the system forbids writing to its code",
};

void plan_add(struct plan *plan, struct elf_function function) {
    ARRAY_PUSH(plan->patches, (struct patch){.function = function});
}

/* The sort is stable, so a chosen function comes before a bystander at its address. */
static void merge_aliases(struct plan *plan) {
    SORT_BY(plan->patches, function.address);
    struct patch *kept = plan->patches.items;
    ARRAY_EACH (patch, plan->patches) {
        if (patch->function.address != kept->function.address)
            *++kept = *patch;
        else if (!patch->is_bystander &&
                 elf_function_is_better_known(&patch->function, &kept->function))
            *kept = *patch;
    }
    plan->patches.count = kept + 1 - plan->patches.items;
}

static enum refusal check_kind(const struct layout *layout, const struct elf_function *function,
                               unsigned runtimes) {
    const struct block *block = layout_block(layout, function->address);
    bool is_entry = block && block->extent.start == function->address;
    if (!*function->name && (!is_entry || block->extent.starts == START_UNKNOWN))
        return REFUSAL_NO_ENTRY;
    if (!layout_code_end(layout, function->address))
        return REFUSAL_ELSEWHERE;
    enum refusal special = special_function(function->name);
    if (special)
        return special;
    if (runtimes_own(runtimes, function->name, block && block->extent.starts != START_UNKNOWN))
        return REFUSAL_RUNTIME;
    return is_entry && block->extent.starts != START_OTHER ? REFUSAL_NONE : REFUSAL_NOT_CALLED;
}

/* Returns whether any function is left. */
static bool check_kinds(struct plan *plan, const struct layout *layout, unsigned runtimes) {
    const struct patch *first = NULL;
    ARRAY_EACH (patch, plan->patches) {
        plan_prefetch_name(plan, patch);
        patch->is_nameless = !*patch->function.name;
        patch->refusal = check_kind(layout, &patch->function, runtimes);
        first = first || patch->refusal ? first : patch;
        if (!patch->refusal && patch->function.address - first->function.address > CODE_SPAN_MOST)
            patch->refusal = REFUSAL_NO_MEMORY;
    }
    return first;
}

static bool is_described(const struct layout *layout, uint64_t address) {
    return layout_block(layout, address)->extent.starts != START_UNKNOWN;
}

/* A local symbol that nothing describes may be any label of hand-written code. */
static bool needs_a_call(const struct layout *layout, const struct patch *patch) {
    return patch->function.binding == STB_LOCAL && !is_described(layout, patch->function.address);
}

/* gcc starts unwind information only after the no-ops of -fpatchable-function-entry. */
static bool starts_with_no_op(const struct layout *layout, const struct block *block) {
    struct instruction first;
    return layout_decode(layout, layout_site(layout, block), &first) && first.flow == FLOW_NOTHING;
}

/* For a function that has a symbol, but no unwind information and no call to it. */
static bool looks_like_code(const struct layout *layout, const struct block *block) {
    const Elf64_Shdr *section = elf_file_section_at(layout->elf, block->extent.start);
    return section && section->sh_flags & SHF_EXECINSTR &&
           ((layout->reserves_no_ops && starts_with_no_op(layout, block)) ||
            walk_finds_only_code(layout, block));
}

/* Without a name, a cold part looks like a function that is reached by tail calls, but it shares
 * the flags and the red zone of the code that jumps there. Compilers do not align it. */
static bool may_be_cold_part(struct reference_search *search, uint64_t entry) {
    size_t count;
    const struct reference *references = references_to(search, entry, entry + 1, &count);
    bool may_be = false;
    for (const struct reference *reference = references; count--; reference++) {
        struct instruction jump;
        if (!reference_is_real(search, reference, &jump))
            continue;
        if (reference->kind == REFERENCE_CALL)
            return false;
        may_be |= reference->kind == REFERENCE_TABLE ||
                  (reference->kind == REFERENCE_JUMP &&
                   (jump.flow != FLOW_JUMP || entry % USUAL_ALIGNMENT));
    }
    return may_be;
}

static enum refusal check_is_code(struct reference_search *search, const struct patch *patch) {
    const struct layout *layout = search->layout;
    uint64_t entry = patch->function.address;
    const struct block *block = layout_block(layout, entry);
    if (patch->is_nameless && may_be_cold_part(search, entry))
        return REFUSAL_ONLY_JUMPED_TO;
    if (is_described(layout, entry))
        return REFUSAL_NONE;
    if (references_exist(search, entry, entry_watch_end(block), REFERENCE_ACCESS))
        return REFUSAL_DATA;
    /* Hand-written code may pass values in the scratch registers. */
    if (needs_a_call(layout, patch) && machine.uses_scratch_registers &&
        !starts_with_no_op(layout, block))
        return REFUSAL_OWN_CONVENTION;
    if (references_exist(search, entry, entry + 1, REFERENCE_CALL))
        return REFUSAL_NONE;
    if (needs_a_call(layout, patch))
        return REFUSAL_UNDESCRIBED;
    return looks_like_code(layout, block) ? REFUSAL_NONE : REFUSAL_DATA;
}

static struct reference_search watch_entries(const struct plan *plan, const struct layout *layout) {
    uint64_t low = UINT64_MAX, high = 0, margin = machine.hop_reach + 2 * PADDING_MOST;
    ARRAY_EACH (patch, plan->patches)
        if (!patch->refusal) {
            low = MIN(low, patch->function.address);
            high = patch->function.address;
        }
    struct reference_search search =
        references_begin(layout, low > margin ? low - margin : 0, high + margin);
    ARRAY_EACH (block, layout->blocks)
        references_watch(&search, block->extent.end, block->gap_end);
    ARRAY_EACH (patch, plan->patches) {
        uint64_t entry = patch->function.address;
        if (patch->refusal)
            continue;
        bool expects_calls = is_described(layout, entry) && !patch->is_nameless;
        references_watch(&search, entry + expects_calls,
                         entry_watch_end(layout_block(layout, entry)));
    }
    return search;
}

static void plan_entries(struct plan *plan, const struct layout *layout, struct elf_file *names) {
    struct reference_search search = watch_entries(plan, layout);
    references_find(&search, names);
    ARRAY_EACH (patch, plan->patches) {
        if (!patch->refusal)
            patch->refusal = check_is_code(&search, patch);
        if (!patch->refusal && !patch->is_bystander)
            patch->refusal = entry_plan(plan, patch, &search);
    }
    ARRAY_EACH (patch, plan->patches)
        if (patch->refusal == REFUSAL_TOO_SHORT)
            patch->refusal = lending_plan(plan, patch, &search);
    references_free(&search);
}

static void drop_idle_bystanders(struct plan *plan) {
    size_t kept = 0;
    ARRAY_EACH (patch, plan->patches)
        if (!patch->is_bystander || patch->lent)
            plan->patches.items[kept++] = *patch;
    plan->patches.count = kept;
}

static void find_caller_reads(struct plan *plan, const struct layout *layout, unsigned runtimes) {
    bool are_routine = caller_reads_are_routine(layout->elf);
    ARRAY_EACH (patch, plan->patches)
        patch->reads_caller =
            !patch->refusal &&
            (runtimes & RUNTIME_GPROF ||
             (!are_routine &&
              caller_is_read(layout, layout_block(layout, patch->function.address))));
}

void plan_make(struct plan *plan, const struct elf_file *elf, struct elf_file *names) {
    if (!plan->patches.count)
        return;
    merge_aliases(plan);
    struct layout layout = layout_read(elf, names);
    unsigned runtimes = runtimes_in(elf, names);
    if (check_kinds(plan, &layout, runtimes)) {
        lending_add_neighbours(plan, &layout);
        merge_aliases(plan);
        plan_entries(plan, &layout, names);
        drop_idle_bystanders(plan);
        find_caller_reads(plan, &layout, runtimes);
    }
    layout_free(&layout);
}

struct patch *plan_patch_before(const struct plan *plan, uint64_t address) {
    size_t before =
        COUNT_UP_TO(plan->patches.items, plan->patches.count, function.address, address);
    return before ? &plan->patches.items[before - 1] : NULL;
}

void plan_free(struct plan *plan) {
    mem_free(plan->patches.items);
    mem_free(plan->redirects.items);
    *plan = (struct plan){0};
}
