#include "cpu.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"

#include <cpuid.h>
#include <emmintrin.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool cpu_has_xsave; /* for the assembly */

void cpu_prepare(void) {
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    cpu_has_xsave = ecx & bit_OSXSAVE;
    jump_buffer_prepare();
}

uintptr_t call_target(const struct saved_registers *call, uintptr_t first, uintptr_t second) {
    uintptr_t (*target)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t) =
        (void *)call->target;
    const uintptr_t *others = call->arguments;
    return target(first, second, others[2], others[3], others[4], others[5]);
}

uintptr_t call_resolver(uintptr_t resolver) {
    return ((uintptr_t(*)(void))resolver)();
}

/* The stub's push and its jump each end in a distance. */
void cpu_copy_stub(char *stub, const char *model, const uintptr_t *site) {
    enum { PUSH_END = 10, JUMP_END = 15 };
    int32_t to_site = (int32_t)((intptr_t)site - (intptr_t)(stub + PUSH_END)), to_exit;
    memcpy(&to_exit, model + JUMP_END - sizeof to_exit, sizeof to_exit);
    to_exit -= (int32_t)((intptr_t)stub - (intptr_t)model);
    memcpy(stub, model, STUB_SIZE);
    memcpy(stub + PUSH_END - sizeof to_site, &to_site, sizeof to_site);
    memcpy(stub + JUMP_END - sizeof to_exit, &to_exit, sizeof to_exit);
}

bool cpu_allows_stubs(void) {
    return true;
}

int cpu_code_protection(const uint32_t *properties, size_t size) {
    (void)properties, (void)size;
    return PROT_EXEC;
}

static bool counter_is_invariant(void) {
    enum { POWER_MANAGEMENT = 7, INVARIANT_TSC = 1 << 8 };
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000000 + POWER_MANAGEMENT, &eax, &ebx, &ecx, &edx) &&
           edx & INVARIANT_TSC;
}

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/"

static bool read_sources(const char *path, struct buffer *line) {
    buffer_clear(line);
    return file_read(path, PIPE_BUF, line) && line->size;
}

/* The kernel checks the TSC against other clocks and across CPUs, and drops it when it fails. A
 * guest may prefer its hypervisor's clock even to a good one. */
bool cpu_counter_is_trusted(void) {
    struct buffer line = {0};
    bool trusted;
    if (!read_sources(CLOCK_SOURCES "current_clocksource", &line))
        trusted = counter_is_invariant();
    else if (!strcmp(line.bytes, "kvm-clock\n") || starts_with(line.bytes, "hyperv"))
        trusted = read_sources(CLOCK_SOURCES "available_clocksource", &line) &&
                  strstr(line.bytes, "tsc ") && counter_is_invariant();
    else
        trusted = !strcmp(line.bytes, "tsc\n");
    buffer_free(&line);
    return trusted;
}

/* An opcode, a ModRM byte and a displacement from the next instruction. */
enum { RELATIVE_LENGTH = 6 };

static const uint8_t *next_relative(uint8_t opcode, const uint8_t *at, const uint8_t *end) {
    enum { MODE_AND_BASE = 0xc7, RIP_RELATIVE = 0x05, VECTOR = 16 };
    for (; end - at >= VECTOR + RELATIVE_LENGTH; at += VECTOR) {
        __m128i first = _mm_loadu_si128((const __m128i *)at);
        __m128i second =
            _mm_loadu_si128((const __m128i *)(at + 1)) & _mm_set1_epi8((char)MODE_AND_BASE);
        unsigned places = _mm_movemask_epi8(_mm_cmpeq_epi8(first, _mm_set1_epi8((char)opcode)) &
                                            _mm_cmpeq_epi8(second, _mm_set1_epi8(RIP_RELATIVE)));
        if (places)
            return at + __builtin_ctz(places);
    }
    for (; end - at >= RELATIVE_LENGTH; at++)
        if (at[0] == opcode && (at[1] & MODE_AND_BASE) == RIP_RELATIVE)
            return at;
    return NULL;
}

static uintptr_t relative_operand(const uint8_t *at) {
    int32_t displacement;
    memcpy(&displacement, at + 2, sizeof displacement);
    return (uintptr_t)at + RELATIVE_LENGTH + (uintptr_t)(intptr_t)displacement;
}

void cpu_find_slot_calls(const uint8_t *code, size_t size,
                         void (*found)(const uint8_t *displacement, uintptr_t slot, void *context),
                         void *context) {
    enum { INDIRECT = 0xff, CALL = 0x15, JUMP = 0x25 };
    for (const uint8_t *at = code; (at = next_relative(INDIRECT, at, code + size)); at++)
        if (at[1] == CALL || at[1] == JUMP)
            found(at + 2, relative_operand(at), context);
}

void cpu_find_taken_addresses(const uint8_t *code, size_t size,
                              void (*found)(uintptr_t address, void *context), void *context) {
    enum { LEA = 0x8d };
    for (const uint8_t *at = code; (at = next_relative(LEA, at, code + size)); at++)
        found(relative_operand(at), context);
}
