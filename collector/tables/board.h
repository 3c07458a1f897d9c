/* The board is where the library tells the sampler about its generated code: to which call site a
 * return stub leads, how large a block of thunks is, and where a patch has moved a function's first
 * instructions. It is memory of `phprof run` that all the run's processes share, so it outlasts
 * each of them. A new entry may overwrite an old one. */
#pragma once

#include "lib/base/map.h"

#define BOARD_NAME "phprof-board"
enum { BOARD_SLOTS = 1 << 18, BOARD_VALUE_BITS = 48, BOARD_CODE_ALIGNMENT = 16 };

/* Ends the thunks of patches, for a process that cannot reach the board. */
#define THUNKS_SIGNATURE "\0phprof"

/* Each slot has a value, and above it a check of whose value that is. */
struct board {
    uint64_t slots[BOARD_SLOTS];
};

/* The value for moved instructions: the distance to their function, and above it their size with
 * the jump back. */
static inline uint64_t board_moved_code(uintptr_t start, uintptr_t end, uintptr_t function) {
    return (uint32_t)(function - start) | (uint64_t)(uint8_t)(end - start) << 32;
}

/* Neighbouring stubs get neighbouring slots, so that a process touches few pages. */
static inline size_t board_slot(uint32_t pid, uint64_t address) {
    return (map_mix(pid, 0) + address / BOARD_CODE_ALIGNMENT) % BOARD_SLOTS;
}

static inline uint64_t board_check(uint32_t pid, uint64_t address) {
    return map_mix(map_mix(pid, address), 0) >> BOARD_VALUE_BITS << BOARD_VALUE_BITS;
}

static inline void board_put(struct board *board, uint32_t pid, uint64_t address, uint64_t value) {
    __atomic_store_n(&board->slots[board_slot(pid, address)], board_check(pid, address) ^ value,
                     __ATOMIC_RELAXED);
}

/* 0 when absent. */
static inline uint64_t board_get(const struct board *board, uint32_t pid, uint64_t address) {
    uint64_t slot = __atomic_load_n(&board->slots[board_slot(pid, address)], __ATOMIC_RELAXED);
    uint64_t value = slot ^ board_check(pid, address);
    return value >> BOARD_VALUE_BITS ? 0 : value;
}
