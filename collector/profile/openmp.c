#include "collector/profile/openmp.h"

#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "lib/text/demangle.h"

#include <inttypes.h>
#include <stdlib.h>

/* Those that start a region wait at its end. A static runtime also shows its threads' functions. */
bool openmp_waits_in(const char *symbol) {
    static const char *const beginnings[] = {
        "GOMP_barrier",          "GOMP_loop_end",      "GOMP_parallel",
        "GOMP_sections_end",     "GOMP_single_copy_",  "GOMP_taskgroup_end",
        "GOMP_taskwait",         "gomp_thread_start",  "__kmpc_barrier",
        "__kmpc_cancel_barrier", "__kmpc_copyprivate", "__kmpc_end_reduce",
        "__kmpc_end_taskgroup",  "__kmpc_fork_",       "__kmpc_omp_taskwait",
        "__kmpc_reduce",         "__kmp_launch_",      OPENMP_WORKER};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (*symbol == *beginnings[i] && starts_with(symbol, beginnings[i]))
            return !ends_with(symbol, "_end_nowait") && !ends_with(symbol, "end_reduce_nowait");
    return false;
}

bool function_is_outlined_as(const struct function *function, const char *construct) {
    return function->outlined && starts_with(function->outlined, construct);
}

/* False, and nothing is appended, where the compiler had no debug information. */
static bool add_field(struct buffer *out, const char *outlined, unsigned index) {
    for (; index && outlined; index--)
        outlined = *outlined ? strchr(outlined + 1, ';') : NULL;
    if (!outlined || starts_with(outlined, ";unknown;"))
        return false;
    buffer_add(out, outlined + 1, strcspn(outlined + 1, ";"));
    return out->size;
}

/* As in solve._omp_fn.0 and solve.omp_outlined. */
static bool add_host_of_symbol(struct buffer *out, const char *symbol) {
    const char *end = strstr(symbol, "._omp_fn.") ?: strstr(symbol, ".omp_outlined");
    struct buffer host = {0};
    buffer_add(&host, symbol, end && end > symbol ? (size_t)(end - symbol) : strlen(symbol));
    if (host.size && !demangle(out, host.bytes, NAME_PLAIN))
        buffer_add_text(out, host.bytes);
    buffer_free(&host);
    return *symbol;
}

void openmp_spell_name(struct buffer *out, const struct profile *profile,
                       const struct function *function, const char *file, uint32_t line) {
    enum { FILE_FIELD = 1, FUNCTION_FIELD, LINE_FIELD };
    const char *outlined = function->outlined;
    struct buffer given_file = {0}, given_line = {0};
    if (add_field(&given_file, outlined, FILE_FIELD) &&
        add_field(&given_line, outlined, LINE_FIELD)) {
        file = given_file.bytes;
        line = (uint32_t)strtoul(given_line.bytes, NULL, 10);
    }
    bool has_host =
        add_field(out, outlined, FUNCTION_FIELD) || add_host_of_symbol(out, function->symbol);
    if (!has_host)
        profile_spell_address(out, profile, function->module, function->offset);
    buffer_printf(out, " [%.*s", (int)strcspn(outlined, ";"), outlined);
    if (file)
        buffer_printf(out, " %s:%u", path_name(file), line);
    else if (has_host)
        buffer_printf(out, " 0x%" PRIx64, function->offset);
    buffer_add_text(out, "]");
    buffer_free(&given_file);
    buffer_free(&given_line);
}
