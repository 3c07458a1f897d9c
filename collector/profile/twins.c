#include "collector/profile/twins.h"

#include "lib/text/demangle.h"

#include <string.h>

void twins_set(struct profile *profile, uint32_t function, const char *symbols) {
    if (symbols && *symbols && !profile->functions.items[function].twins)
        profile->functions.items[function].twins = profile_string(profile, symbols);
}

bool twins_next(const char **rest, struct buffer *symbol) {
    const char *end = *rest ? strchr(*rest, '\n') : NULL;
    if (!end)
        return false;
    buffer_clear(symbol);
    buffer_add(symbol, *rest, end - *rest);
    *rest = end + 1;
    return true;
}

size_t twins_count(const struct function *function) {
    size_t count = 0;
    for (const char *at = function->twins; at && *at; at++)
        count += *at == '\n';
    return count;
}

void twins_spell(struct buffer *out, const struct function *function, size_t most) {
    struct buffer symbol = {0};
    const char *rest = function->twins;
    for (size_t i = 0; i < most && twins_next(&rest, &symbol); i++) {
        buffer_add_text(out, i ? "; " : "");
        if (!demangle(out, buffer_text(&symbol), NAME_FULL))
            buffer_add_text(out, buffer_text(&symbol));
    }
    buffer_free(&symbol);
}
