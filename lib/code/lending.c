#include "lib/code/lending.h"

#include "lib/code/entry.h"

static bool may_need_room(const struct layout *layout, const struct block *block) {
    return block->gap_end - block->extent.start < 2 * (uint64_t)machine.jump_size &&
           block->gap_end < layout_site(layout, block) + machine.jump_size;
}

void lending_add_neighbours(struct plan *plan, const struct layout *layout) {
    for (size_t i = 0, chosen = plan->patches.count; i < chosen && machine.hop_size; i++) {
        uint64_t entry = plan->patches.items[i].function.address;
        if (plan->patches.items[i].refusal || !may_need_room(layout, layout_block(layout, entry)))
            continue;
        struct blocks near = layout_blocks_near(layout, entry);
        ARRAY_EACH (block, near)
            if (block->extent.starts == START_CALLED)
                ARRAY_PUSH(plan->patches, (struct patch){.function.address = block->extent.start,
                                                         .is_bystander = true});
    }
}

/* Changes both patches or neither. */
static bool try_lender(struct plan *plan, struct patch *patch, struct patch *lender,
                       struct reference_search *search) {
    struct patch before = *lender;
    lender->lent++;
    if (!entry_plan(plan, lender, search)) {
        patch->borrowed = lender->site + (uint64_t)lender->lent * machine.jump_size;
        if (!entry_plan(plan, patch, search))
            return true;
    }
    patch->borrowed = 0;
    *lender = before;
    return false;
}

enum refusal lending_plan(struct plan *plan, struct patch *patch, struct reference_search *search) {
    struct blocks near = layout_blocks_near(search->layout, patch->function.address);
    ARRAY_EACH (block, near) {
        struct patch *lender = plan_patch_before(plan, block->extent.start);
        if (lender && lender->function.address == block->extent.start && !lender->refusal &&
            try_lender(plan, patch, lender, search))
            return REFUSAL_NONE;
    }
    return REFUSAL_TOO_SHORT;
}
