#include "tools/phprof/record/conclusion.h"

#include "collector/runs/recovery.h"
#include "collector/runs/summary.h"
#include "tools/phprof/common/debug_info.h"
#include "tools/phprof/common/namesakes.h"
#include "tools/phprof/views/view.h"

#include <sys/param.h>
#include <unistd.h>

void remove_run_if_empty(const struct run *run) {
    struct paths found = {0};
    if (run->identity && folder_list(run->folder, &found) && !found.list.count)
        recovery_finish_run(run, 0, &found);
    if (run->identity && !found.list.count)
        rmdir(run->folder);
    paths_free(&found);
}

/* Only the rows that a summary may have are told apart. */
static void name_functions(struct profile *profile) {
    enum { ROWS = 10 };
    debug_info_name_functions(profile);
    const enum figure orders[] = {measure_of(profile).self, FIGURE_BLOCKED, FIGURE_CALLS};
    struct rows shown = {0};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        struct rows rows = select_functions(profile, &(struct selection){.sort = orders[i]});
        for (size_t row = 0; row < MIN(rows.list.count, ROWS); row++)
            ARRAY_PUSH(shown.list, rows.list.items[row]);
        mem_free(rows.list.items);
    }
    namesakes_rename(profile, &shown);
    mem_free(shown.list.items);
}

void conclude_run(const struct membership *membership, const struct settings *settings,
                  char *const *command_line, struct buffer *text) {
    summary_conclude(&(struct conclusion){.membership = membership,
                                          .settings = settings,
                                          .style = style_for(STDERR_FILENO),
                                          .command_line = command_line,
                                          .name_functions = name_functions,
                                          .add_stack = slowest_add_stack,
                                          .locate_sites = debug_info_locate_sites},
                     text);
    file_write(STDERR_FILENO, text->bytes, text->size);
    if (!settings->run && membership->rank < 0)
        remove_run_if_empty(&membership->run);
}
