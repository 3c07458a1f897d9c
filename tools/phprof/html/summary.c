/* The run at a glance, and the remarks that go with its figures. */
#include "collector/analysis/measure.h"
#include "collector/analysis/wrappers.h"
#include "collector/report/envelope.h"
#include "collector/report/remarks.h"
#include "collector/report/teams.h"
#include "lib/base/files.h"
#include "lib/text/escape.h"
#include "tools/phprof/html/sections.h"

#include <time.h>

static void add_start_time(struct sheet *sheet, const struct process *first) {
    char text[64] = "";
    time_t seconds = first ? first->started_unix_ns / 1000000000 : 0;
    struct tm calendar;
    if (seconds > 0 && gmtime_r(&seconds, &calendar))
        strftime(text, sizeof text, "%F %R UTC", &calendar);
    sheet_text(sheet, "started", text);
}

/* The options with which `phprof report` shows what the page does. */
static void add_options(struct sheet *sheet, const struct page *page, const char *phase) {
    struct buffer options = {0};
    if (phase) {
        buffer_add_text(&options, " --phase ");
        escape_shell(&options, phase);
    }
    buffer_add_text(&options, buffer_text(&page->input));
    sheet_text(sheet, "options", buffer_text(&options));
    buffer_free(&options);
}

static void add_slowest_thread(struct sheet *sheet, struct profile *profile) {
    struct teams teams = teams_of(profile);
    struct buffer verdict = {0};
    if (!teams.spreads)
        return;
    teams_verdict(&verdict, &teams, profile, &(struct style){.unicode = true});
    sheet_notice(sheet, false, verdict.bytes, "");
    buffer_free(&verdict);
    mem_free(teams.spreads);
}

static void add_remarks(struct page *page, struct profile *profile) {
    struct sheet sheet = {0};
    struct remarks remarks = remarks_of(profile);
    add_slowest_thread(&sheet, profile);
    ARRAY_EACH (remark, remarks.list) {
        sheet_notice(&sheet, remark->topic < TOPIC_ESTIMATES, buffer_text(&remark->text),
                     buffer_text(&remark->command));
    }
    remarks_free(&remarks);
    sheet_finish(&sheet, page, "notices");
}

void sheet_notice(struct sheet *sheet, bool warning, const char *text, const char *command) {
    sheet_number(sheet, "warning", warning);
    sheet_text(sheet, "text", text);
    sheet_text(sheet, "command", command);
    sheet_end_row(sheet);
}

void page_add_summary(struct page *page, struct profile *profile, const char *phase) {
    struct sheet sheet = {0};
    const struct process *named = profile_main_process(profile);
    sheet_text(&sheet, "program", named ? path_name(named->program) : "no program");
    sheet_text(&sheet, "phase", phase ? phase : "");
    add_options(&sheet, page, phase);
    add_start_time(&sheet, profile_first_process(profile));
    sheet_number(&sheet, "from", (double)profile->stretch.from_ns);
    sheet_number(&sheet, "to", (double)profile->stretch.to_ns);
    sheet_text(&sheet, "state", report_state(profile));
    sheet_number(&sheet, "wall", profile_wall_ns(profile));
    sheet_number(&sheet, "timed", profile_timed_ns(profile));
    struct measure measure = measure_of(profile);
    sheet_number(&sheet, "is_running", measure.is_running);
    sheet_number(&sheet, "whole", measure.whole_ns);
    sheet_text(&sheet, "basis", report_basis(profile));
    sheet_number(&sheet, "cpu", profile_cpu_ns(profile));
    sheet_number(&sheet, "preempted", profile_preempted_ns(profile));
    sheet_number(&sheet, "functions", (double)profile->functions.count);
    sheet_number(&sheet, "processes", (double)profile_process_count(profile));
    sheet_number(&sheet, "threads", (double)profile_thread_count(profile));
    sheet_text(&sheet, "clock", clock_names[profile->clock]);
    sheet_decimal(&sheet, "probe", profile->probe_ns);
    sheet_end_row(&sheet);
    sheet_finish(&sheet, page, "summary");
    add_remarks(page, profile);
}
