#include "shim/detours/stubs.h"

#include "shim/runtime/plain_bytes.h"
#include "shim/storage/board.h"
#include "shim/storage/notes.h"

#include <sys/mman.h>

extern HIDDEN const char thunks[], counting_thunks[], movable_thunk[], movable_thunk_entry[];
extern HIDDEN const struct detour *thunk_detours[THUNK_COUNT];
const struct detour *thunk_detours[THUNK_COUNT];
static size_t thunks_used;

/* Later thunks are copies of movable_thunk, which finds its words at a fixed distance. */
enum { BLOCK_THUNKS = MOVABLE_THUNK_REACH / MOVABLE_THUNK_SIZE };
static struct block {
    char code[BLOCK_THUNKS][MOVABLE_THUNK_SIZE];
    struct {
        _Alignas(MOVABLE_THUNK_SIZE) const struct detour *detour;
        const char *entry;
    } words[BLOCK_THUNKS];
    const struct block *older;
    size_t used;
} * newest;

static bool add_block(void) {
    struct block *block =
        mmap(NULL, sizeof *block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return false;
    for (size_t i = 0; i < BLOCK_THUNKS; i++) {
        plain_memcpy(block->code[i], movable_thunk, MOVABLE_THUNK_SIZE);
        block->words[i].entry = movable_thunk_entry;
    }
    board_publish(block->code, sizeof block->code);
    if (!code_seal((char *)block->code, sizeof block->code)) {
        munmap(block, sizeof *block);
        return false;
    }
    block->older = newest;
    __atomic_store_n(&newest, block, __ATOMIC_RELEASE);
    return true;
}

static bool has_later_thunk(void) {
    static bool cannot_grow;
    if (!cannot_grow && (!newest || newest->used == BLOCK_THUNKS))
        cannot_grow = !add_block();
    return !cannot_grow;
}

/* A plain thunk's calls are counted too, only more slowly. */
static uintptr_t ready_thunk(const struct detour *detour, size_t number) {
    return (ptrdiff_t)number < COUNTING_THUNK_COUNT && detour_wants_counting_thunk(detour)
               ? (uintptr_t)counting_thunks + number * COUNTING_THUNK_SIZE
               : (uintptr_t)thunks + number * THUNK_SIZE;
}

bool thunk_assign(struct detour *detour) {
    if (thunks_used < THUNK_COUNT) {
        thunk_detours[thunks_used] = detour;
        detour->thunk = ready_thunk(detour, thunks_used++);
    } else if (has_later_thunk()) {
        newest->words[newest->used].detour = detour;
        detour->thunk = (uintptr_t)newest->code[newest->used++];
    } else {
        note("the system allows no code for more than %d references to symbols: calls through the "
             "later ones are not counted",
             THUNK_COUNT);
        count_loss();
        return false;
    }
    return true;
}

const struct detour *thunk_detour(uintptr_t address) {
    uintptr_t offset = address - (uintptr_t)thunks;
    if (offset < (uintptr_t)THUNK_COUNT * THUNK_SIZE)
        return offset % THUNK_SIZE ? NULL : thunk_detours[offset / THUNK_SIZE];
    offset = address - (uintptr_t)counting_thunks;
    if (address >= (uintptr_t)counting_thunks &&
        address < (uintptr_t)counting_thunks + COUNTING_THUNK_COUNT * COUNTING_THUNK_SIZE)
        return offset % COUNTING_THUNK_SIZE ? NULL : thunk_detours[offset / COUNTING_THUNK_SIZE];
    for (const struct block *block = __atomic_load_n(&newest, __ATOMIC_ACQUIRE); block;
         block = block->older) {
        offset = address - (uintptr_t)block->code;
        if (offset < sizeof block->code && offset % MOVABLE_THUNK_SIZE == 0)
            return block->words[offset / MOVABLE_THUNK_SIZE].detour;
    }
    return NULL;
}
