#include "collector/analysis/phases.h"
#include "collector/report/envelope.h"
#include "collector/report/flat.h"
#include "tools/phprof/views/view.h"

void view_phases(struct view *view) {
    struct rows phases = select_phases(view->profile, &view->selection);
    if (!view->sort_given)
        sort_phases_by_start(&phases, view->profile);
    size_t count = phases.list.count;
    phases.list.count = top_count(&view->selection, count);
    flat_phases(&view->out, view->profile, &view->style, &phases);
    if (!count && view_is_text(view))
        style_paragraph(&view->out, &view->style, TONE_PLAIN,
                        "There are no phases. A program marks them with phprof_phase().");
    report_omitted(&view->out, &view->style, count - phases.list.count, "phase", "phases");
    mem_free(phases.list.items);
}
