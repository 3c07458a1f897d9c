#include "collector/runs/summary.h"

#include "collector/analysis/combine.h"
#include "collector/analysis/wrappers.h"
#include "collector/report/envelope.h"
#include "collector/report/flat.h"
#include "collector/runs/hints.h"
#include "collector/runs/image_file.h"
#include "collector/runs/recovery.h"
#include "collector/runs/run_reader.h"
#include "lib/text/escape.h"
#include "lib/text/message.h"

/* Beyond this, reading the run would hold up the end of the program for seconds. */
enum { MAX_IMAGES_SUMMARISED = 20000 };
/* Each hint searches the program's symbols, and a file can hold thousands of patterns. */
enum { MOST_HINTS = 5 };

static void add_unmatched(const struct profile *profile, struct buffer *out) {
    bool still_runs = profile_count_ending(profile, ENDING_RUNNING);
    size_t hints = 0;
    ARRAY_EACH (use, profile->patterns) {
        if (use->matched)
            continue;
        struct buffer hint = {0};
        if (hints++ < MOST_HINTS)
            hint_for_pattern(&hint, use, profile_main_process(profile)->program);
        message_add(out, "%s: '%s' matched nothing%s%s%s", use->setting, use->pattern,
                    still_runs ? " so far" : "", hint.size ? "; " : "", buffer_text(&hint));
        buffer_free(&hint);
    }
}

static void add_hint(const struct conclusion *conclusion, const struct profile *profile,
                     struct buffer *out) {
    struct buffer hint = {0};
    hint_for_run(&hint, conclusion->settings, profile, conclusion->own_stem);
    if (hint.size)
        style_paragraph(out, &conclusion->style, TONE_PLAIN, "%s", hint.bytes);
    buffer_free(&hint);
}

static void add_report_command(const struct conclusion *conclusion, struct buffer *out) {
    bool stacks = conclusion->settings->stacks;
    struct buffer command = {0};
    bool values = !stacks && conclusion->settings->by.list.count;
    buffer_printf(&command, "phprof report %s",
                  stacks   ? "--view slowest "
                  : values ? "--view values "
                           : "");
    escape_shell(&command, conclusion->membership->run.folder);
    buffer_printf(out, "\nFor %s:\n",
                  stacks   ? "all the stacks"
                  : values ? "all the values"
                           : "the whole profile");
    report_shell_line(out, &conclusion->style, buffer_text(&command));
    buffer_free(&command);
}

static void add_summary(const struct conclusion *conclusion, struct profile *profile,
                        struct buffer *out) {
    const struct run *run = &conclusion->membership->run;
    profile_combine(profile);
    profile->command_line = conclusion->command_line;
    if (conclusion->name_functions)
        conclusion->name_functions(profile);
    flat_summary(out, profile, &conclusion->style);
    if (conclusion->settings->stacks && conclusion->add_stack)
        conclusion->add_stack(out, profile, &conclusion->style);
    values_summary(out, profile, &conclusion->style, conclusion->locate_sites);
    add_hint(conclusion, profile, out);
    if (profile->functions.count && run->identity && !conclusion->own_is_lost)
        add_report_command(conclusion, out);
}

static void report_run(const struct conclusion *conclusion, struct buffer *out) {
    const struct load_options options = {0};
    struct profile whole = {0};
    struct buffer error = {0};
    struct reading reading = {
        &options, &whole, &error, conclusion->own_stem, conclusion->own, MAX_IMAGES_SUMMARISED};
    bool quiet = conclusion->settings->quiet;
    if (read_run(&reading, &conclusion->membership->run)) {
        add_unmatched(&whole, out);
        if (!quiet)
            add_summary(conclusion, &whole, out);
    } else if (!quiet) {
        message_add(out, "no summary of the run: %s", buffer_text(&error));
        profile_free(&whole);
        if (conclusion->own && profile_merge(&whole, conclusion->own, &options.merge, &error))
            add_summary(conclusion, &whole, out);
    }
    profile_free(&whole);
    buffer_free(&error);
}

bool summary_may_print(const struct membership *membership, const struct settings *settings) {
    return membership->first_reports &&
           !(settings->quiet && patterns_all_matched(&settings->symbols) &&
             patterns_all_matched(&settings->patch) && patterns_all_matched(&settings->exclude) &&
             groupings_all_matched(&settings->by));
}

void summary_conclude(const struct conclusion *conclusion, struct buffer *out) {
    const struct membership *membership = conclusion->membership;
    if (summary_may_print(membership, conclusion->settings)) {
        report_run(conclusion, out);
    } else {
        recovery_finish_run(&membership->run, 0, NULL);
        /* Not every rank of thousands must list the job's folder. */
        if (membership->first_reports)
            recovery_finish_on_disk(&membership->run);
    }
    if (membership->first_reports && membership->run.identity)
        images_remove_idle(membership->run.folder);
    if (!membership->run.identity)
        recovery_discard_run(&membership->run);
}
