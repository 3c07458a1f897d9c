#include "collector/report/envelope.h"
#include "collector/report/flat.h"
#include "tools/phprof/views/view.h"

#include <math.h>

/* Of the runs that were kept as slowest. A phase without one has not ended yet, and so is last. */
double phase_start_ns(const struct function *phase) {
    double start_ns = INFINITY;
    ARRAY_EACH (call, phase->slowest)
        start_ns = fmin(start_ns, call->start_ns);
    return start_ns;
}

void view_phases(struct view *view) {
    struct rows phases = {0};
    for (uint32_t i = 0; i < view->profile->functions.count; i++) {
        const struct function *phase = &view->profile->functions.items[i];
        if (phase->kind != KIND_PHASE || !is_chosen(&view->selection, i))
            continue;
        double key =
            view->sort_given ? function_key(phase, view->selection.sort) : -phase_start_ns(phase);
        ARRAY_PUSH(phases.list, (struct row){i, i, key});
    }
    size_t count = phases.list.count;
    sort_rows(phases.list.items, count, view->profile, view->selection.sort);
    phases.list.count = top_count(&view->selection, count);
    flat_phases(&view->out, view->profile, &view->style, &phases);
    if (!count && view_is_text(view))
        style_paragraph(&view->out, &view->style, TONE_PLAIN,
                        "There are no phases. A program marks them with phprof_phase().");
    report_omitted(&view->out, &view->style, count - phases.list.count, "phase", "phases");
    mem_free(phases.list.items);
}
