/* The input is a pattern file, a list, and a symbol to match. */
#include "collector/settings/patterns.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct buffer text = {0}, anchored = {0}, error = {0};
    buffer_add(&text, bytes, size);
    struct patterns patterns = {.wildcards_mean_program = size % 2};
    if (patterns_add_lines(&patterns, bytes, size, &error) == (error.size > 0))
        abort();
    /* The fuzzer must not choose files to read. */
    patterns_anchor_files(text.bytes, &anchored);
    if (!strchr(text.bytes, '@'))
        patterns_add(&patterns, text.bytes, &error);
    const char *const symbols[] = {text.bytes, "malloc", "_ZN4PairIidE3getB5cxx11Ev"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (patterns_match(&patterns, symbols[i], "libz.so.1", false) &&
            !patterns_reach_module(&patterns, "libz.so.1", false))
            abort();
    patterns_free(&patterns);
    buffer_free(&text);
    buffer_free(&anchored);
    buffer_free(&error);
    return 0;
}
