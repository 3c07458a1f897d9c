#include "collector/analysis/modules.h"
#include "collector/report/envelope.h"
#include "tools/phprof/views/view.h"

#include <math.h>

/* clang-format off */
enum {
    NAME, MODULE, PATH, SHARE, BAR, CPU_PERCENT, SELF_CPU, KERNEL, BLOCKED, PREEMPTED, PERCENT, SELF,
    CALLS, FUNCTIONS, SHOWN_NAME, BUSIEST, COLUMNS
};
/* clang-format on */

static const struct column columns[COLUMNS] = {
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [PATH] = {.key = "path", .type = COLUMN_TEXT},
    [SHARE] = {.title = "Share", .type = COLUMN_PERCENT},
    [BAR] = {.title = "", .type = COLUMN_BAR, .spare = 4},
    [CPU_PERCENT] = {.key = "cpu_percent", .type = COLUMN_PERCENT},
    [SELF_CPU] = {"self_cpu", "Self CPU", COLUMN_TIME, .optional = true},
    [KERNEL] = {"kernel", "In kernel", COLUMN_TIME, .spare = 1, .optional = true},
    [BLOCKED] = {"blocked", "Blocked", COLUMN_TIME, .spare = 2, .optional = true},
    [PREEMPTED] = {"preempted", "Preempted", COLUMN_TIME, .spare = 7, .optional = true},
    [PERCENT] = {.key = "percent", .type = COLUMN_PERCENT},
    [SELF] = {"self", "Self", COLUMN_TIME, .spare = 8, .optional = true},
    [CALLS] = {"calls", "Calls", COLUMN_COUNT, .spare = 5, .optional = true},
    [FUNCTIONS] = {.key = "function_count", .type = COLUMN_COUNT},
    [SHOWN_NAME] = {.title = "Module", .type = COLUMN_NAME},
    [BUSIEST] = {"busiest_function", "Busiest function", COLUMN_TEXT, .spare = 3},
};

static void add_module(struct view *view, struct table *table, const struct module_sums *module,
                       double timed_ns) {
    struct cell cells[COLUMNS] = {
        [NAME].text = module->name,
        [MODULE].text = module->name,
        [PATH].text = module->path,
        [CPU_PERCENT].number = measure_cpu_share(&view->measure, module->self_cpu_ns),
        [SELF_CPU].number = module->self_cpu_ns,
        [KERNEL].number = module->kernel_ns,
        [BLOCKED].number = module->blocked_ns,
        [PREEMPTED].number = module->preempted_ns,
        [PERCENT].number = module->self_ns / timed_ns,
        [SELF].number = module->self_ns,
        [CALLS].number = module->calls,
        [FUNCTIONS].number = module->functions,
        [SHOWN_NAME].text = module->name,
        [BUSIEST].text =
            module->busiest == NONE ? NULL : profile_function_name(view->profile, module->busiest),
    };
    cells[SHARE] = cells[BAR] = cells[view->measure.is_running ? CPU_PERCENT : PERCENT];
    table_add_row(table, cells);
}

void view_modules(struct view *view) {
    view_add_outside(view);
    struct modules modules = modules_of(view->profile, &view->measure, &view->selection);
    size_t shown = top_count(&view->selection, modules.list.count);
    double timed_ns = profile_timed_ns(view->profile);
    struct table table = table_begin(&view->out, &view->style, columns, COLUMNS);
    for (size_t i = 0; i < shown; i++)
        add_module(view, &table, &modules.list.items[i], timed_ns);
    view_end_table(view, &table, "There are no calls to show.");
    report_omitted(&view->out, &view->style, modules.list.count - shown, "module", "modules");
    mem_free(modules.list.items);
}
