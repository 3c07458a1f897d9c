#include "tools/phprof/export/line_map.h"

#include "lib/base/files.h"
#include "tools/phprof/common/namesakes.h"

/* Only a function that was timed on every call has all its sites. */
static bool may_have_line(const struct line_map *lines, const struct profile *profile,
                          const struct call *call) {
    return call->caller != NONE && lines->definitions[call->caller].line &&
           function_is_timed(&profile->functions.items[call->callee]);
}

static uint32_t own_line(const struct line_map *lines, struct profile *profile,
                         const struct call *call) {
    const struct site *site = call->site == NONE ? NULL : &profile->sites.items[call->site];
    bool is_own = site && site->line &&
                  namesakes_is_name(profile_function_name(profile, call->caller), site->function) &&
                  !strcmp(path_name(site->file), path_name(lines->definitions[call->caller].file));
    return is_own ? site->line : NONE;
}

struct line_map line_map_of(struct profile *profile) {
    struct line_map lines = {.definitions = debug_info_definitions(profile, NULL)};
    bool *wanted = mem_zeroed(profile->sites.count, sizeof *wanted);
    ARRAY_EACH (call, profile->calls)
        if (call->site != NONE && may_have_line(&lines, profile, call))
            wanted[call->site] = true;
    debug_info_locate_sites(profile, wanted);
    mem_free(wanted);
    ARRAY_EACH (call, profile->calls) {
        if (!may_have_line(&lines, profile, call))
            continue;
        uint64_t key = call_key(call->caller, call->callee), known = map_get(&lines.calls, key);
        uint32_t line = own_line(&lines, profile, call);
        map_put(&lines.calls, key, !known || known == line ? line : NONE);
    }
    return lines;
}

void line_map_free(struct line_map *lines) {
    mem_free(lines->definitions);
    map_free(&lines->calls);
}

uint32_t line_of_calls(const struct line_map *lines, uint32_t caller, uint32_t callee) {
    uint64_t line = map_get(&lines->calls, call_key(caller, callee));
    return line == NONE ? 0 : (uint32_t)line;
}
