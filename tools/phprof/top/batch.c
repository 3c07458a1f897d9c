#include "tools/phprof/top/batch.h"

#include "tools/phprof/common/command.h"
#include "tools/phprof/common/output.h"
#include "tools/phprof/top/lines.h"

#include <limits.h>
#include <math.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

#define LONGEST_EXEC_S 0.2

static void sleep_until(double due_s) {
    poll(NULL, 0, (int)ceil(1000 * fmax(due_s - seconds_now(), 0)));
}

static void print_update(struct watch *watch, struct screen *screen) {
    struct style style = style_for(STDOUT_FILENO);
    struct lines lines = lines_of(screen, watch, &style, !watch->interval_s, INT_MAX);
    char clock[32] = "";
    struct tm local;
    if (localtime_r(&(time_t){time(NULL)}, &local))
        strftime(clock, sizeof clock, "%F %T", &local);
    struct buffer text = {0};
    style_paragraph(&text, &style, TONE_STRONG, "%s, at %s", buffer_text(&lines.title), clock);
    style_paragraph(&text, &style, TONE_PLAIN, "%s", buffer_text(&lines.status));
    buffer_printf(&text, "\n%s\n", buffer_text(&lines.table));
    write_output(NULL, &text);
    lines_free(&lines);
}

/* Between two images of one process nothing seems to run, so an end is checked once more. */
void batch_follow(struct watch *watch, struct screen *screen, double delay_s, size_t count) {
    for (size_t printed = 0; !count || printed < count; printed++) {
        bool was_running = watch_is_running(watch);
        sleep_until(watch->taken_s + (was_running ? watch_delay(watch, delay_s) : LONGEST_EXEC_S));
        if (!watch_refresh(watch))
            fail("%s", buffer_text(&watch->problem));
        bool has_ended = !was_running && !watch_is_running(watch);
        if (!has_ended || !printed)
            print_update(watch, screen);
        if (has_ended)
            return;
    }
}
