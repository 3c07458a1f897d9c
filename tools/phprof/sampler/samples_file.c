#include "tools/phprof/sampler/samples_file.h"

#include "collector/profile/profile_file.h"
#include "collector/runs/image_file.h"
#include "collector/runs/spool.h"

#include <sys/utsname.h>
#include <unistd.h>

void samples_stem_add(struct buffer *stem) {
    struct utsname system;
    uname(&system);
    buffer_add_text(stem, SAMPLES_PREFIX);
    stamp_add_now(stem);
    buffer_printf(stem, "-%d-", (int)getpid());
    name_add_safe(stem, system.nodename, HOST_NAME_MAX);
}

void samples_save(const struct run *run, const char *stem, const struct profile *profile,
                  bool is_last) {
    struct buffer bytes = {0};
    profile_encode(profile, &bytes);
    bool is_there = run->identity && file_identity(run->folder) == run->identity;
    if (!(is_there && image_replace(profile_path(run->folder, stem).text, &bytes)) && is_last)
        spool_write(run_key(run), stem, &bytes, false);
    buffer_free(&bytes);
}

void samples_save_note(const struct run *run, enum clock clock, const char *note) {
    struct profile profile = {.clock = clock};
    struct buffer stem = {0};
    samples_stem_add(&stem);
    profile_note(&profile, note, 1);
    samples_save(run, stem.bytes, &profile, true);
    profile_free(&profile);
    buffer_free(&stem);
}
