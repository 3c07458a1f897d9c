#include "lib/code/special.h"

#include "lib/base/strings.h"

#include <string.h>

static const char *const startup_code[] = {
    "_start",
    "_init",
    "_fini",
    "register_tm_clones",
    "deregister_tm_clones",
    "frame_dummy",
    "call_weak_fn",
    "__do_global_dtors_aux",
};

static const struct {
    const char *prefix;
    enum refusal refusal;
} prefixes[] = {
    {"__x86_indirect_", REFUSAL_NOT_CALLED},
    {"__x86_return_thunk", REFUSAL_NOT_CALLED},
    {"__llvm_retpoline_", REFUSAL_NOT_CALLED},
    {"__llvm_lvi_thunk_", REFUSAL_NOT_CALLED},
    {"__restore_rt", REFUSAL_NOT_CALLED},
    {"__start_context", REFUSAL_NOT_CALLED}, /* makecontext's functions return to it */
    {"__startcontext", REFUSAL_NOT_CALLED},
    {"OUTLINED_FUNCTION_", REFUSAL_FRAGMENT},
};

/* The suffixes of gcc and clang. */
static bool is_fragment(const char *name) {
    const char *suffix = strchr(name, '.');
    return suffix && (strstr(suffix, ".cold") || strstr(suffix, ".__part."));
}

enum refusal special_function(const char *name) {
    bool is_mangled = starts_with(name, "_Z");
    for (size_t i = 0; !is_mangled && i < COUNT_OF(startup_code); i++)
        if (strcmp(name, startup_code[i]) == 0)
            return REFUSAL_STARTUP;
    for (size_t i = 0; !is_mangled && i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i].prefix))
            return prefixes[i].refusal;
    return is_fragment(name) ? REFUSAL_FRAGMENT : REFUSAL_NONE;
}
