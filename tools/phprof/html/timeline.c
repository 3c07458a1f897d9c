/* The timeline's latest events, which tracks.js lays out. */
#include "collector/analysis/timeline.h"
#include "tools/phprof/html/sections.h"

enum { MOST_EVENTS = 1000000 };

void page_add_timeline(struct page *page, const struct profile *profile) {
    struct timeline timeline = timeline_of(profile, &(struct selection){.top = MOST_EVENTS});
    struct sheet sheet = {0};
    ARRAY_EACH (span, timeline.spans) {
        if (!kind_is_in_tree(profile->functions.items[span->function].kind))
            continue;
        sheet_index(&sheet, "thread", span->thread);
        sheet_index(&sheet, "tid", span->tid);
        sheet_index(&sheet, "function", span->function);
        sheet_number(&sheet, "start", (double)span->start);
        sheet_number(&sheet, "duration", (double)(span->end - span->start));
        sheet_end_row(&sheet);
    }
    mem_free(timeline.spans.items);
    sheet_finish(&sheet, page, "events");
}
