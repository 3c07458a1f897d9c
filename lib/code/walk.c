#include "lib/code/walk.h"

#include <string.h>
#include <sys/param.h>

enum mark { UNSEEN, PENDING, MENTIONED, DECODED };

struct walk {
    const struct layout *layout;
    struct extent extent;
    bool passes_calls;
    bool is_judging; /* whether the block is code at all */
    struct elf_bytes code;
    uint8_t *marks; /* one for each byte */
    size_t lowest;  /* nothing before this offset is pending */
    bool strays;    /* control runs off its end, or goes where there is no code */
    bool leaves, has_hidden_paths, holds_data;
};

static struct walk walk_begin(const struct layout *layout, const struct block *block,
                              bool passes_calls) {
    struct walk walk = {.layout = layout,
                        .extent = block->extent,
                        .passes_calls = passes_calls,
                        .code = elf_file_bytes_at(layout->elf, block->extent.start)};
    walk.code.size = MIN(walk.code.size, block->extent.end - block->extent.start);
    walk.marks = mem_zeroed(walk.code.size + 1, 1);
    walk.marks[0] = PENDING;
    walk.has_hidden_paths = block->extent.has_landing_pads || block->extent.starts == START_OTHER;
    return walk;
}

static bool decode(const struct walk *walk, size_t at, size_t end, struct instruction *next) {
    return machine_decode((struct elf_bytes){walk->code.bytes + at, end - at},
                          walk->extent.start + at, next);
}

static bool covers(const struct instruction *instruction, uint64_t address) {
    return address - instruction->address < instruction->size;
}

static bool is_past_entry(const struct walk *walk, uint64_t address) {
    return address > walk->extent.start && address - walk->extent.start < walk->code.size;
}

static void mark_pending(struct walk *walk, uint64_t address) {
    size_t at = address - walk->extent.start;
    if (is_past_entry(walk, address) && walk->marks[at] != DECODED) {
        walk->marks[at] = PENDING;
        walk->lowest = MIN(walk->lowest, at);
    }
}

/* An address that a function takes of itself may be data. It may also be a label, or a table's
 * address less its first index, so it is ignored when judging whether the block is code. */
static void mark_mentioned(struct walk *walk, uint64_t address) {
    if (walk->is_judging || !is_past_entry(walk, address))
        return;
    walk->holds_data = true;
    if (walk->marks[address - walk->extent.start] == UNSEEN)
        walk->marks[address - walk->extent.start] = MENTIONED;
}

/* Fails where instructions would overlap each other or data. */
static bool mark_decoded(struct walk *walk, size_t at, const struct instruction *instruction) {
    for (size_t i = 1; i < instruction->size; i++)
        if (walk->marks[at + i] != UNSEEN)
            return false;
    memset(walk->marks + at, DECODED, instruction->size);
    return true;
}

/* Marks where control can go next, and returns whether that includes the next instruction. A call
 * into its own function is a way to fetch the address of the data that follows. */
static bool follow(struct walk *walk, const struct instruction *instruction) {
    mark_pending(walk, instruction->target);
    mark_mentioned(walk, instruction->mentions);
    mark_mentioned(walk, instruction->accesses);
    walk->has_hidden_paths |= instruction->flow == FLOW_JUMP && !instruction->target;
    walk->strays |= walk->is_judging && instruction->target &&
                    !layout_code_end(walk->layout, instruction->target);
    walk->leaves |= instruction_ends_code(instruction) && instruction->flow != FLOW_TRAP;
    if (instruction->flow == FLOW_CALL)
        return walk->passes_calls && !is_past_entry(walk, instruction->target);
    return !instruction_stops(instruction);
}

static bool run_to(struct walk *walk, size_t at, uint64_t address, struct instruction *next) {
    bool follows_call = false;
    walk->marks[at] = UNSEEN;
    for (; at < walk->code.size && walk->marks[at] <= PENDING; at += next->size) {
        if (!decode(walk, at, walk->code.size, next) || !mark_decoded(walk, at, next))
            return false;
        if (covers(next, address))
            return true;
        if (!follow(walk, next))
            return false;
        follows_call = next->flow == FLOW_CALL || (follows_call && next->flow == FLOW_NOTHING);
    }
    walk->strays |= at == walk->code.size && !follows_call;
    return false;
}

/* Follows control, at the lowest place first, until an instruction covers `address`. */
static bool walk_to(struct walk *walk, uint64_t address, struct instruction *found) {
    const uint8_t *next;
    while ((next = memchr(walk->marks + walk->lowest, PENDING, walk->code.size - walk->lowest))) {
        walk->lowest = next - walk->marks;
        if (run_to(walk, walk->lowest, address, found))
            return true;
    }
    return false;
}

/* After a whole walk: whether the unreached bytes around `address` are whole instructions, which
 * are filler or which a jump table or an exception could lead to. */
static bool hole_is_code(struct walk *walk, uint64_t address, struct instruction *found) {
    size_t at = address - walk->extent.start, end = at;
    while (at > 0 && walk->marks[at - 1] != DECODED)
        at--;
    while (end < walk->code.size && walk->marks[end] != DECODED)
        end++;
    for (struct instruction next; at < end; at += next.size) {
        if (!decode(walk, at, end, &next) || !mark_decoded(walk, at, &next) ||
            !(walk->has_hidden_paths || instruction_is_filler(&next)))
            return false;
        if (covers(&next, address))
            *found = next;
    }
    return true;
}

static const struct block *block_around(const struct layout *layout, uint64_t address) {
    const struct block *block = layout_block(layout, address);
    return block && address < block->extent.end ? block : NULL;
}

bool walk_decode_around(const struct layout *layout, uint64_t address,
                        struct instruction *instruction) {
    const struct block *block = block_around(layout, address);
    if (!block)
        return false;
    struct walk walk = walk_begin(layout, block, true);
    bool found = address - block->extent.start < walk.code.size &&
                 (walk_to(&walk, address, instruction) ||
                  (!walk.holds_data && hole_is_code(&walk, address, instruction)));
    mem_free(walk.marks);
    return found;
}

bool walk_proves(const struct layout *layout, uint64_t address) {
    const struct block *block = block_around(layout, address);
    if (!block)
        return false;
    struct instruction found;
    struct walk walk = walk_begin(layout, block, false);
    bool proved = walk_to(&walk, address, &found) && found.address == address;
    mem_free(walk.marks);
    return proved;
}

bool walk_finds_only_code(const struct layout *layout, const struct block *block) {
    struct instruction any;
    struct walk walk = walk_begin(layout, block, true);
    walk.is_judging = true;
    walk_to(&walk, block->extent.end, &any);
    bool only_code = walk.leaves && !walk.strays;
    for (size_t at = 0; only_code && at < walk.code.size; at++)
        only_code =
            walk.marks[at] == DECODED || hole_is_code(&walk, block->extent.start + at, &any);
    mem_free(walk.marks);
    return only_code;
}
