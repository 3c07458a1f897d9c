/* Whatever the reader accepts must merge, show in every view, and survive being written again. */
#include "collector/analysis/combine.h"
#include "collector/analysis/stretch.h"
#include "collector/profile/profile_file.h"
#include "collector/report/envelope.h"
#include "collector/report/flat.h"
#include "tools/phprof/common/output.h"
#include "tools/phprof/views/view.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void show(struct profile *profile, size_t choice) {
    static void (*const views[])(struct view *) = {view_modules,   view_tree,      view_callers,
                                                   view_slowest,   view_histogram, view_threads,
                                                   view_processes, view_phases,    view_intervals};
    struct view view = {
        .profile = profile,
        .style = {.format = choice % 3,
                  .unit = choice % 5,
                  .width = choice % 4 * 30,
                  .unicode = true},
        .selection = {.sort = choice % (BY_NAME + 1), .top = choice % 7},
        .measure = measure_of(profile),
        .output = output_open("/dev/null"),
    };
    profile_settle_intervals(profile);
    report_begin(&view.out, profile, &view.style, "functions");
    flat_functions(&view.out, profile, &view.style, &view.selection);
    report_end(&view.out, profile, &view.style, false);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        views[i](&view);
        outside_remove(profile);
    }
    output_close(&view.output, &view.out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct profile read = {0}, merged = {0};
    struct buffer bytes = {0}, error = {0};
    buffer_add(&bytes, data, size);
    /* No mutation would get past the checksum. */
    if (size >= PROFILE_HEADER_SIZE)
        profile_seal(bytes.bytes, size);
    if (profile_decode(bytes.bytes, size, &read, &error)) {
        for (int i = 0; i < 2; i++)
            profile_merge(&merged, &read, &(struct merge_options){0}, &error);
        show(&merged, size);
        if (profile_cut(&merged, (struct stretch){size % 3, UINT64_MAX}, false))
            show(&merged, size);
        /* A single file is shown without being merged. */
        profile_combine(&read);
        show(&read, size);
        buffer_clear(&bytes);
        profile_free(&read);
        profile_encode(&merged, &bytes);
        if (!profile_decode(bytes.bytes, bytes.size, &read, &error))
            abort();
    }
    profile_free(&read);
    profile_free(&merged);
    buffer_free(&bytes);
    buffer_free(&error);
    return 0;
}
