/* The timeline's latest events, which tracks.js lays out. */
#include "collector/analysis/timeline.h"
#include "tools/phprof/html/sections.h"

enum { MOST_EVENTS = 1000000 };

/* Each timed call was an event, until a ring or the page ran out of room. */
static void add_omitted(struct page *page, const struct profile *profile,
                        const struct timeline *timeline) {
    uint64_t *kept = mem_zeroed(profile->functions.count, sizeof *kept), omitted = 0;
    ARRAY_EACH (span, timeline->spans)
        kept[span->function]++;
    for (size_t i = 0; i < profile->functions.count && !profile->stretch.to_ns; i++) {
        const struct function *function = &profile->functions.items[i];
        if (kind_is_in_tree(function->kind) && function->durations.timed > kept[i])
            omitted += function->durations.timed - kept[i];
    }
    mem_free(kept);
    struct sheet sheet = {0};
    sheet_number(&sheet, "calls", (double)omitted);
    sheet_number(&sheet, "by_page", profile->events.count > MOST_EVENTS);
    sheet_end_row(&sheet);
    sheet_finish(&sheet, page, "omitted_events");
}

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
    add_omitted(page, profile, &timeline);
    mem_free(timeline.spans.items);
    sheet_finish(&sheet, page, "events");
}
