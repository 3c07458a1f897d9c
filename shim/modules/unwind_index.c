#include "shim/modules/unwind_index.h"

uintptr_t unwind_entry_start(const struct unwind_index *index, uintptr_t address) {
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((intptr_t)index + index->table[middle].start <= (intptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    /* An entry's 32-bit words are its length, its CIE, and usually a relative start and a size. */
    const int32_t *entry = (const int32_t *)((intptr_t)index + index->table[low - 1].entry);
    intptr_t start = (intptr_t)index + index->table[low - 1].start;
    bool covers = (intptr_t)&entry[2] + entry[2] != start || (intptr_t)address - start < entry[3];
    return covers ? (uintptr_t)start : 0;
}
