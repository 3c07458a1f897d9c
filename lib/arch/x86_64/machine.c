#include "lib/code/machine.h"
#include "lib/arch/x86_64/encoding.h"
#include "lib/code/references.h"

#include <dwarf.h>
#include <emmintrin.h>
#include <string.h>
#include <sys/param.h>

enum { DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RIP = 16 };
enum { CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb, LEA = 0x8d };

static const uint8_t entry_frame[] = {DW_CFA_def_cfa, DWARF_RSP, 8, DW_CFA_offset | DWARF_RIP, 1};

const struct machine machine = {
    .jump_size = 5,
    .jump_reach = NEAR_REACH,
    .hop_size = 2,
    .hop_reach = SHORT_REACH,
    .entry_frame = {entry_frame, sizeof entry_frame},
};

static int32_t read_32(const uint8_t *bytes) {
    int32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

/* imul, the arithmetic group, mov and test. */
static bool may_have_long_immediate(uint8_t opcode) {
    return opcode == 0x69 || opcode == 0x81 || opcode == 0xc7 || opcode == 0xf7;
}

/* A RIP-relative distance counts from the instruction's end, which an immediate of 1, 2 or 4 bytes
 * moves. */
static void offer_operand(uint8_t opcode, uint64_t from, uint64_t to,
                          struct reference_search *search) {
    if (opcode == LEA) {
        references_offer(search, from, to, REFERENCE_ADDRESS);
        references_offer_table(search, from, to);
        return;
    }
    unsigned longest = may_have_long_immediate(opcode) ? 4 : 1;
    for (unsigned immediate = 0; immediate <= longest; immediate += immediate ? immediate : 1)
        references_offer(search, from, to + immediate, REFERENCE_ACCESS);
}

/* `bytes` are at `address`. The second is the last of an opcode, or a ModRM byte. */
static uint64_t distance_target(const uint8_t *bytes, uint64_t address) {
    return address + 6 + read_32(bytes + 2);
}

static void offer_distance(const uint8_t *bytes, uint64_t address,
                           struct reference_search *search) {
    uint64_t to = distance_target(bytes, address);
    if (bytes[1] == CALL || bytes[1] == JUMP)
        references_offer(search, address + 1, to,
                         bytes[1] == CALL ? REFERENCE_CALL : REFERENCE_JUMP);
    else if (bytes[1] >= 0x80)
        references_offer(search, address, to, REFERENCE_JUMP);
    else
        offer_operand(bytes[0], address, to, search);
}

/* Code is searched in stretches, and those in windows, with a bit for each byte. */
enum { VECTOR = 16, WINDOW = 64, STRETCH = 1024, MARGIN = 8 };

static __m128i load(const uint8_t *bytes) {
    return _mm_loadu_si128((const __m128i *)bytes);
}

/* The bytes that have `value` in the bits of `mask`. */
static __m128i matches(const uint8_t *bytes, uint8_t mask, uint8_t value) {
    return _mm_cmpeq_epi8(load(bytes) & _mm_set1_epi8((char)mask), _mm_set1_epi8((char)value));
}

/* The values that the highest byte of a distance has if it leads to what can be watched. */
struct top_bytes {
    uint8_t lowest, further;
};

static struct top_bytes top_bytes_from(uint64_t address, const struct reference_search *search) {
    enum { SHIFT = 24, SLACK = STRETCH + 2 * LONGEST_INSTRUCTION };
    uint64_t lowest = search->low - address - SLACK;
    return (struct top_bytes){
        lowest >> SHIFT, MIN((lowest % (1 << SHIFT) + search->span + SLACK) >> SHIFT, UINT8_MAX)};
}

/* The bytes that are from `lowest` to `further` more, counting round from 255 to 0. */
static __m128i in_range(__m128i bytes, uint8_t lowest, uint8_t further) {
    __m128i past = _mm_sub_epi8(bytes, _mm_set1_epi8((char)lowest));
    return _mm_cmpeq_epi8(_mm_min_epu8(past, _mm_set1_epi8((char)further)), past);
}

/* The bytes that lie two before a 32-bit distance: of a call, a jump, a branch or an operand. */
static uint64_t before_distances(const uint8_t *window, struct top_bytes useful) {
    __builtin_prefetch((const void *)((uintptr_t)window + STRETCH));
    uint64_t places = 0;
#pragma GCC unroll 4
    for (unsigned at = 0; at < WINDOW; at += VECTOR) {
        const uint8_t *bytes = window + at;
        __m128i branches = matches(bytes, 0xff, 0x0f) & matches(bytes + 1, 0xf0, 0x80);
        __m128i all = matches(bytes + 1, 0xfe, CALL) | branches | matches(bytes + 1, 0xc7, 0x05);
        all &= in_range(load(bytes + 5), useful.lowest, useful.further) | matches(bytes, 0xff, LEA);
        places |= (uint64_t)_mm_movemask_epi8(all) << at;
    }
    return places;
}

/* The bytes that start a 32-bit number from `low` up to `low + span`. */
static uint64_t numbers_within(const uint8_t *window, uint32_t low, uint32_t span) {
    __m128i shift = _mm_set1_epi32((int)(low + INT32_MIN));
    __m128i limit = _mm_set1_epi32((int)(span + INT32_MIN));
    uint64_t places = 0;
#pragma GCC unroll 4
    for (unsigned at = 0; at < WINDOW; at += VECTOR) {
        __m128i all = _mm_setzero_si128();
#pragma GCC unroll 4
        for (unsigned byte = 0; byte < 4; byte++)
            all |= _mm_cmplt_epi32(_mm_sub_epi32(load(window + at + byte), shift), limit) &
                   _mm_set1_epi32((int)(0x80U << 8 * byte));
        places |= (uint64_t)_mm_movemask_epi8(all) << at;
    }
    return places;
}

/* A look at the sieve often misses the cache, so all of a stretch's are asked for first. */
static void search_distances(const uint8_t *stretch, uint64_t address,
                             struct reference_search *search) {
    const struct sieve sieve = search->sieve;
    struct top_bytes useful = top_bytes_from(address, search);
    uint16_t found[STRETCH];
    size_t count = 0;
    for (size_t window = 0; window < STRETCH; window += WINDOW)
        for (uint64_t places = before_distances(stretch + window, useful); places;
             places &= places - 1) {
            size_t at = window + __builtin_ctzll(places);
            __builtin_prefetch(sieve_place(sieve, distance_target(stretch + at, address + at)));
            found[count++] = at;
        }
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bytes = stretch + found[i];
        unsigned watched = sieve_bits(sieve, distance_target(bytes, address + found[i]));
        if ((watched & (bytes[1] == CALL ? 1 : 0x1f)) | (bytes[0] == LEA))
            offer_distance(bytes, address + found[i], search);
    }
}

static void search_numbers(const uint8_t *stretch, uint64_t address,
                           struct reference_search *search) {
    uint16_t found[STRETCH];
    size_t count = 0;
    for (size_t window = 0; window < STRETCH; window += WINDOW)
        for (uint64_t places = numbers_within(stretch + window, search->low, search->span); places;
             places &= places - 1) {
            found[count] = window + __builtin_ctzll(places);
            __builtin_prefetch(sieve_place(search->sieve, read_32(stretch + found[count++])));
        }
    for (size_t i = 0; i < count; i++)
        references_offer(search, address + found[i], (uint32_t)read_32(stretch + found[i]),
                         REFERENCE_ADDRESS);
}

/* The `size` bytes from `at` on, and a margin. Near the code's end they are copied to `spare`. */
static inline const uint8_t *with_margin(struct elf_bytes code, size_t at, size_t size,
                                         uint8_t *spare) {
    if (code.size - at >= size + MARGIN)
        return code.bytes + at;
    return memcpy(memset(spare, 0, size + MARGIN), code.bytes + at, code.size - at);
}

void machine_find_references(struct elf_bytes code, uint64_t address,
                             struct reference_search *search) {
    uint8_t spare[STRETCH + MARGIN];
    /* The very first byte, which has none before it, may start a call or a jump. */
    if (code.size >= machine.jump_size && (*code.bytes == CALL || *code.bytes == JUMP))
        offer_distance((uint8_t *)memcpy(spare + 1, code.bytes, machine.jump_size) - 1, address - 1,
                       search);
    for (size_t at = 0; at < code.size; at += STRETCH) {
        const uint8_t *stretch = with_margin(code, at, STRETCH, spare);
        search_distances(stretch, address + at, search);
        if (search->absolute && search->low <= UINT32_MAX)
            search_numbers(stretch, address + at, search);
    }
}

/* The bytes that start a short jump which may land within `size` bytes from `distance` on. */
static unsigned hops_within(const uint8_t *bytes, uint8_t distance, uint8_t size) {
    __m128i hops =
        matches(bytes, 0xf0, 0x70) | matches(bytes, 0xfc, 0xe0) | matches(bytes, 0xff, SHORT_JUMP);
    __m128i ends = _mm_setr_epi8(2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17);
    return _mm_movemask_epi8(hops & in_range(_mm_add_epi8(load(bytes + 1), ends), distance, size));
}

void machine_find_hops(struct elf_bytes code, uint64_t address, uint64_t start, uint64_t end,
                       struct references *found) {
    uint8_t spare[VECTOR + MARGIN];
    size_t first = start - address > INT8_MAX + 2 ? start - address - (INT8_MAX + 2) : 0;
    for (size_t at = first, last = MIN(end - address + INT8_MAX, code.size); at < last;
         at += VECTOR) {
        const uint8_t *bytes = with_margin(code, at, VECTOR, spare);
        for (unsigned places =
                 hops_within(bytes, start - address - at, MIN(end - start, UINT8_MAX));
             places; places &= places - 1) {
            uint64_t from = address + at + __builtin_ctz(places);
            uint64_t to = from + 2 + (int8_t)bytes[__builtin_ctz(places) + 1];
            if (to >= start && to < end)
                ARRAY_PUSH(found->list, (struct reference){from, to, REFERENCE_JUMP});
        }
    }
}

/* Whether a ModRM byte and what follows it mean `distance` from rsp or rbp. */
static bool is_stack_operand(const uint8_t *bytes, size_t size, unsigned base, int64_t distance) {
    unsigned mode = bytes[0] >> 6, chosen = bytes[0] & 7;
    size_t start = base == DWARF_RSP ? 2 : 1, width = mode == 2 ? 4 : mode;
    if (mode == 3 || size < start + width ||
        (base == DWARF_RSP ? chosen != MODRM_RSP || bytes[1] != 0x24
                           : base != DWARF_RBP || chosen != MODRM_RBP || mode == 0))
        return false;
    return distance == (mode == 0 ? 0 : mode == 1 ? (int8_t)bytes[start] : read_32(bytes + start));
}

size_t machine_find_caller_read(struct elf_bytes code, size_t size, unsigned base,
                                uint64_t offset) {
    enum { REX_WIDE = 0x48, REX_HIGH_TARGET = 0x04, MOV_LOAD = 0x8b };
    uint8_t spare[VECTOR + MARGIN];
    int64_t distance = (int64_t)(offset - sizeof(uint64_t));
    size_t distance_at = base == DWARF_RSP ? 4 : 3;
    for (size_t first = 0; first < size; first += VECTOR) {
        const uint8_t *bytes = with_margin(code, first, VECTOR, spare);
        __m128i loads = matches(bytes + 1, 0xff, MOV_LOAD) &
                        matches(bytes + 2, 7, base == DWARF_RSP ? MODRM_RSP : MODRM_RBP) &
                        matches(bytes + distance_at, distance ? 0xff : 0, (uint8_t)distance);
        for (unsigned places = _mm_movemask_epi8(loads); places; places &= places - 1) {
            size_t at = first + __builtin_ctz(places);
            if (at + 2 < size && (code.bytes[at] & ~REX_HIGH_TARGET) == REX_WIDE &&
                is_stack_operand(code.bytes + at + 2, size - at - 2, base, distance))
                return at;
        }
    }
    return size;
}
