#include "lib/code/walk.h"

#include <limits.h>
#include <stdalign.h>
#include <string.h>
#include <sys/param.h>

enum mark { UNSEEN, PENDING, MENTIONED, FIRST_BYTE, LATER_BYTE };

/* Room for the marks of any one instruction. */
typedef unsigned __int128 mark_row;

/* Its marks follow it, one for each byte of code. */
struct walk {
    const struct layout *layout;
    struct extent extent;
    bool passes_calls;
    bool is_judging; /* whether the block is code at all */
    struct elf_bytes code;
    size_t lowest; /* nothing before this offset is pending */
    bool strays;   /* control runs off its end, or goes where there is no code */
    bool leaves, has_hidden_paths, holds_data;
    uint8_t marks[];
};

/* Adds it to `room`, so it moves when that grows. */
static struct walk *walk_begin(struct buffer *room, const struct layout *layout,
                               const struct block *block, bool passes_calls) {
    struct elf_bytes code = elf_file_bytes_at(layout->elf, block->extent.start);
    code.size = MIN(code.size, block->extent.end - block->extent.start);
    size_t size = roundup(sizeof(struct walk) + code.size + sizeof(mark_row), alignof(struct walk));
    struct walk *walk = memset(buffer_reserve(room, size), UNSEEN, size);
    room->size += size;
    *walk = (struct walk){
        .layout = layout,
        .extent = block->extent,
        .passes_calls = passes_calls,
        .code = code,
        .has_hidden_paths = block->extent.has_landing_pads || block->extent.starts == START_OTHER,
    };
    walk->marks[0] = PENDING;
    return walk;
}

static bool is_decoded(const struct walk *walk, size_t at) {
    return walk->marks[at] >= FIRST_BYTE;
}

static bool decode(const struct walk *walk, size_t at, size_t end, struct instruction *next) {
    return machine_decode((struct elf_bytes){walk->code.bytes + at, end - at},
                          walk->extent.start + at, next);
}

static bool is_past_entry(const struct walk *walk, uint64_t address) {
    return address - walk->extent.start < walk->code.size && address > walk->extent.start;
}

static void mark_pending(struct walk *walk, uint64_t address) {
    size_t at = address - walk->extent.start;
    if (is_past_entry(walk, address) && !is_decoded(walk, at)) {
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
    mark_row marks, later = ((mark_row)1 << CHAR_BIT * instruction->size) - 1 - UINT8_MAX;
    memcpy(&marks, walk->marks + at, sizeof marks);
    if (marks & later)
        return false;
    marks = (marks & ~(mark_row)UINT8_MAX) | FIRST_BYTE |
            (later & ~(mark_row)0 / UINT8_MAX * LATER_BYTE);
    memcpy(walk->marks + at, &marks, sizeof marks);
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

static void run_from(struct walk *walk, size_t at) {
    bool follows_call = false;
    walk->marks[at] = UNSEEN;
    for (struct instruction next; at < walk->code.size && walk->marks[at] <= PENDING;
         at += next.size) {
        if (!decode(walk, at, walk->code.size, &next) || !mark_decoded(walk, at, &next) ||
            !follow(walk, &next))
            return;
        follows_call = next.flow == FLOW_CALL || (follows_call && next.flow == FLOW_NOTHING);
    }
    walk->strays |= at == walk->code.size && !follows_call;
}

/* Follows control, at the lowest place first, until an instruction covers the offset `at`. */
static bool walk_to(struct walk *walk, size_t at) {
    while (!is_decoded(walk, at)) {
        const uint8_t *next =
            memchr(walk->marks + walk->lowest, PENDING, walk->code.size - walk->lowest);
        walk->lowest = next ? (size_t)(next - walk->marks) : walk->code.size;
        if (!next)
            return false;
        run_from(walk, walk->lowest);
    }
    return true;
}

/* After a whole walk: whether the unreached bytes around `at` are whole instructions, which are
 * filler or which a jump table or an exception could lead to. If so, they count as decoded. */
static bool hole_is_code(struct walk *walk, size_t at) {
    size_t start = at, end = at;
    while (start > 0 && !is_decoded(walk, start - 1))
        start--;
    while (end < walk->code.size && !is_decoded(walk, end))
        end++;
    struct instruction next;
    for (at = start; at < end; at += next.size)
        if (!decode(walk, at, end, &next) || !mark_decoded(walk, at, &next) ||
            !(walk->has_hidden_paths || instruction_is_filler(&next))) {
            memset(walk->marks + start, UNSEEN, end - start);
            return false;
        }
    return true;
}

static struct block *block_around(const struct layout *layout, uint64_t address) {
    struct block *block = layout_block(layout, address);
    return block && address < block->extent.end ? block : NULL;
}

/* A large function is asked about again and again, so its walk goes on where it stopped. */
static struct walk *kept_walk(const struct layout *layout, struct block *block) {
    if (!block->walk) {
        block->walk = layout->walks->size + 1;
        walk_begin(layout->walks, layout, block, true);
    }
    return (struct walk *)(layout->walks->bytes + block->walk - 1);
}

bool walk_decode_around(const struct layout *layout, uint64_t address,
                        struct instruction *instruction) {
    struct block *block = block_around(layout, address);
    if (!block)
        return false;
    struct walk *walk = kept_walk(layout, block);
    size_t at = address - block->extent.start;
    if (at >= walk->code.size ||
        (!walk_to(walk, at) && (walk->holds_data || !hole_is_code(walk, at))))
        return false;
    while (walk->marks[at] != FIRST_BYTE)
        at--;
    return decode(walk, at, walk->code.size, instruction);
}

bool walk_proves(const struct layout *layout, uint64_t address) {
    const struct block *block = block_around(layout, address);
    if (!block)
        return false;
    struct buffer room = {0};
    struct walk *walk = walk_begin(&room, layout, block, false);
    size_t at = address - block->extent.start;
    bool proved = at < walk->code.size && walk_to(walk, at) && walk->marks[at] == FIRST_BYTE;
    buffer_free(&room);
    return proved;
}

bool walk_finds_only_code(const struct layout *layout, const struct block *block) {
    struct buffer room = {0};
    struct walk *walk = walk_begin(&room, layout, block, true);
    walk->is_judging = true;
    walk_to(walk, walk->code.size);
    bool only_code = walk->leaves && !walk->strays;
    for (size_t at = 0; only_code && at < walk->code.size; at++)
        only_code = is_decoded(walk, at) || hole_is_code(walk, at);
    buffer_free(&room);
    return only_code;
}
