/* Whatever the tables hold, the reader refuses them or gives a profile that can be saved and shown.
 */
#include "collector/profile/profile_file.h"
#include "collector/report/flat.h"
#include "collector/tables/collect.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void save_and_show(const struct profile *collected) {
    struct buffer bytes = {0}, error = {0};
    struct profile decoded = {0}, merged = {0};
    profile_encode(collected, &bytes);
    if (!profile_decode(bytes.bytes, bytes.size, &decoded, &error) ||
        !profile_merge(&merged, collected, &(struct merge_options){0}, &error))
        abort();
    flat_summary(&bytes, &merged, &(struct style){0});
    profile_free(&decoded);
    profile_free(&merged);
    buffer_free(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct tables_header *tables = mem_copy(bytes, size);
    struct profile profile = {0};
    struct buffer error = {0};
    if (collect_tables(tables, size, size % 2, &profile, &error))
        save_and_show(&profile);
    else if (!error.size)
        abort();
    profile_free(&profile);
    buffer_free(&error);
    mem_free(tables);
    return 0;
}
