#include "shim/marks/footprint.h"

#include "collector/tables/clock.h"
#include "lib/base/files.h"
#include "shim/storage/notes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* /proc/self has no memory once the main thread has ended. */
#define OWN_FOLDER "/proc/thread-self/"
enum { LONGEST_FILE = 1 << 20, FRESH_FOR_WALKS = 50 };

static uint64_t field_kb(const struct buffer *file, const char *label) {
    const char *found = strstr(buffer_text(file), label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* For PSS the kernel walks every page. A loop of short phases in a large process would do little
 * else, so while RSS stands still a recent answer serves again. */
static struct memory_use walk_pages(uint64_t counted_rss_kb) {
    static struct {
        uint64_t counted_rss_kb, stale_at;
        struct memory_use use;
    } last;
    uint64_t start = system_ns(CLOCK_MONOTONIC);
    if (counted_rss_kb == last.counted_rss_kb && start < last.stale_at)
        return last.use;
    struct buffer file = {0};
    file_read(OWN_FOLDER "smaps_rollup", LONGEST_FILE, &file);
    last.use = (struct memory_use){.rss_kb = field_kb(&file, "\nRss:"),
                                   .pss_kb = field_kb(&file, "\nPss:")};
    buffer_free(&file);
    last.counted_rss_kb = counted_rss_kb;
    last.stale_at = start + (system_ns(CLOCK_MONOTONIC) - start) * FRESH_FOR_WALKS;
    return last.use;
}

struct memory_use footprint_read(void) {
    struct buffer status = {0};
    file_read(OWN_FOLDER "status", LONGEST_FILE, &status);
    uint64_t rss_kb = field_kb(&status, "\nVmRSS:"), peak_kb = field_kb(&status, "\nVmHWM:");
    buffer_free(&status);
    struct memory_use use = walk_pages(rss_kb);
    if (!peak_kb || !use.pss_kb)
        note("some of the phases' memory could not be read from /proc, and is shown as 0");
    /* The kernel's counters lag behind its page tables. */
    use.rss_kb = use.rss_kb ? use.rss_kb : rss_kb;
    use.peak_rss_kb = MAX(peak_kb, use.rss_kb);
    return use;
}
