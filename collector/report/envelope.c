#include "collector/report/envelope.h"
#include "collector/analysis/measure.h"
#include "collector/analysis/snapshots.h"
#include "collector/analysis/wrappers.h"
#include "collector/report/remarks.h"
#include "lib/base/files.h"
#include "lib/text/escape.h"

#include <math.h>
#include <string.h>

enum { BRIEF_NOTES = 5, SUMMARY_WIDTH = 120 };
#define NOTABLE_NS 1e6
#define NOTABLE_SHARE 0.05

/* With samples, phprof's own time is known and left out. Without, only its upkeep is known. */
static void add_own_time(struct buffer *line, const struct profile *profile,
                         const struct style *style) {
    double own_ns = profile->probe_cpu_ns;
    if (own_ns >= NOTABLE_NS && own_ns >= NOTABLE_SHARE * profile_cpu_ns(profile))
        buffer_printf(line, " (and %s in phprof%s)", show_time(style, own_ns).text,
                      profile->has_samples ? "" : "'s upkeep");
}

/* It is recorded only for the whole run. */
static double spin_ns(const struct profile *profile) {
    return profile->stretch.to_ns || profile->only_phase ? NAN
                                                         : profile_recorded_usage(profile).spin_ns;
}

static bool was_paused_or_reset(const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (process->wall_ns - process_recorded_ns(process) >= NOTABLE_NS)
            return true;
    return false;
}

static void add_wall_time(struct buffer *line, const struct profile *profile,
                          const struct style *style) {
    double wall_ns = profile_wall_ns(profile);
    double recorded_ns = was_paused_or_reset(profile) ? profile_recorded_ns(profile) : wall_ns;
    buffer_printf(line, "Wall %s", show_time(style, wall_ns).text);
    if (!profile->stretch.to_ns && wall_ns - recorded_ns > NOTABLE_SHARE * wall_ns)
        buffer_printf(line, " (%s recorded)", show_time(style, recorded_ns).text);
    buffer_add_text(line, ", ");
}

static void add_times(struct buffer *out, const struct profile *profile,
                      const struct style *style) {
    if (isnan(run_cpu_ns(profile)))
        return;
    struct buffer line = {0};
    if (!profile->only_phase)
        add_wall_time(&line, profile, style);
    buffer_printf(&line, "CPU %s", show_time(style, profile_cpu_ns(profile)).text);
    add_own_time(&line, profile, style);
    buffer_printf(&line, ", preempted %s", show_time(style, profile_preempted_ns(profile)).text);
    if (spin_ns(profile) > 0)
        buffer_printf(&line, "; spinning in OpenMP, which counts as blocked, %s",
                      show_time(style, spin_ns(profile)).text);
    style_paragraph(out, style, TONE_PLAIN, "%s", buffer_text(&line));
    buffer_free(&line);
}

const char *report_basis(const struct profile *profile) {
    if (profile->has_samples)
        return "sampled CPU time";
    return profile->clock == CLOCK_CPU || measure_of(profile).is_running ? "CPU time" : "wall time";
}

const char *report_state(const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (process->ending == ENDING_KILLED || process_has_losses(process))
            return "incomplete";
    return profile_count_ending(profile, ENDING_RUNNING) ? "running" : "";
}

void report_heading(struct buffer *out, const struct profile *profile, const struct style *style,
                    const char *prefix) {
    const struct process *named = profile_main_process(profile);
    size_t processes = profile_process_count(profile), threads = profile_thread_count(profile);
    size_t calls = 0;
    ARRAY_EACH (function, profile->functions)
        calls += function->calls;
    style_paragraph(out, style, TONE_STRONG, "%s%s: %s %s in %s%s, %s %s, %s %s%s%s", prefix,
                    named ? path_name(named->program) : "no program",
                    show_count((double)calls).text, plural(calls, "call", "calls"),
                    profile->only_phase ? "phase " : "",
                    profile->only_phase ?: show_time(style, profile_wall_ns(profile)).text,
                    show_count((double)processes).text, plural(processes, "process", "processes"),
                    show_count((double)threads).text, plural(threads, "thread", "threads"),
                    *report_state(profile) ? ", " : "", report_state(profile));
    if (profile->stretch.to_ns)
        style_paragraph(out, style, TONE_PLAIN, "Only the intervals from %s to %s",
                        show_offset((double)profile->stretch.from_ns).text,
                        show_offset((double)profile->stretch.to_ns).text);
    add_times(out, profile, style);
    if (profile->probe_ns > 0)
        style_paragraph(
            out, style, TONE_FAINT, "Shares are of %s; clock %s, probe cost %s a call",
            report_basis(profile), clock_names[profile->clock],
            show_time(&(struct style){.unicode = style->unicode}, profile->probe_ns).text);
    else
        style_paragraph(out, style, TONE_FAINT, "Shares are of %s", report_basis(profile));
    buffer_add_text(out, "\n");
}

static void add_json_failure(struct buffer *out, const struct process *failed) {
    if (!failed) {
        buffer_add_text(out, "null");
        return;
    }
    buffer_add_text(out, "{\"program\": ");
    escape_json(out, failed->program);
    buffer_printf(out, ", \"exit_status\": %s, \"signal\": %s}",
                  failed->exit_status < 0 ? "null" : show_decimal(failed->exit_status, 0).text,
                  failed->signal ? show_decimal(failed->signal, 0).text : "null");
}

static void add_json_time(struct buffer *out, const char *key, double ns) {
    buffer_printf(out, ", \"%s\": %s", key, isnan(ns) ? "null" : show_decimal(ns, 3).text);
}

static void add_json_running_time(struct buffer *out, const struct profile *profile) {
    add_json_time(out, "cpu_ns", run_cpu_ns(profile));
    add_json_time(out, "outside_cpu_ns",
                  measure_of(profile).is_running ? profile_outside_cpu_ns(profile) : NAN);
    add_json_time(out, "preempted_ns", profile_preempted_ns(profile));
    add_json_time(out, "spin_ns", spin_ns(profile));
    add_json_time(out, "probe_cpu_ns", profile->has_samples ? profile->probe_cpu_ns : NAN);
    buffer_printf(out, ", \"sampler\": %s", profile->has_samples ? "true" : "false");
}

static void add_json_heading(struct buffer *out, const struct profile *profile, const char *key) {
    const struct process *named = profile_main_process(profile);
    buffer_printf(out,
                  "{\"complete\": %s, \"failure\": ", profile_complete(profile) ? "true" : "false");
    add_json_failure(out, profile_failure(profile));
    buffer_printf(out, ", \"running\": %s",
                  profile_count_ending(profile, ENDING_RUNNING) ? "true" : "false");
    /* In the views of these names the rows stand in place of the count. */
    if (strcmp(key, "processes") != 0)
        buffer_printf(out, ", \"processes\": %zu", (size_t)profile_process_count(profile));
    if (strcmp(key, "threads") != 0)
        buffer_printf(out, ", \"threads\": %zu", (size_t)profile_thread_count(profile));
    buffer_printf(out, ", \"clock\": \"%s\", \"wall_ns\": %s, \"probe_ns\": %s, \"program\": ",
                  clock_names[profile->clock], show_decimal(profile_wall_ns(profile), 0).text,
                  show_decimal(profile->probe_ns, 3).text);
    escape_json(out, named ? named->program : "");
    add_json_running_time(out, profile);
    if (profile->only_phase) {
        buffer_add_text(out, ", \"phase\": ");
        escape_json(out, profile->only_phase);
    }
    if (profile->stretch.to_ns) {
        add_json_time(out, "from_ns", (double)profile->stretch.from_ns);
        add_json_time(out, "to_ns", (double)profile->stretch.to_ns);
    }
    buffer_printf(out, ",\n\"%s\": ", key);
}

void report_begin(struct buffer *out, const struct profile *profile, const struct style *style,
                  const char *key) {
    if (style->format == FORMAT_TEXT)
        report_heading(out, profile, style, "");
    else if (style->format == FORMAT_JSON)
        add_json_heading(out, profile, key);
}

static bool has_marked_times(const char *text) {
    for (const char *mark = text; (mark = strchr(mark, '~')); mark++)
        if (mark[1] >= '0' && mark[1] <= '9')
            return true;
    return false;
}

static void add_text_remarks(struct buffer *out, const struct remarks *remarks,
                             const struct style *style, struct contents contents) {
    const bool applies[] = {
        [ABOUT_RUN] = true,
        [ABOUT_MARKED_TIMES] = has_marked_times(buffer_text(out)),
        [ABOUT_SHARES] = strchr(buffer_text(out), '%'),
        [ABOUT_FLAT_VIEW] = contents.is_flat,
    };
    bool brief = contents.is_brief;
    size_t notes = 0, start = out->size;
    ARRAY_EACH (remark, remarks->list) {
        if (!applies[remark->subject])
            continue;
        notes += remark->topic == TOPIC_NOTE;
        if (brief && (remark->topic == TOPIC_PATTERN ||
                      (remark->topic == TOPIC_NOTE && notes > BRIEF_NOTES)))
            continue;
        if (out->size == start)
            buffer_add_text(out, "\n");
        style_paragraph(out, style, remark->topic < TOPIC_ESTIMATES ? TONE_WARNING : TONE_PLAIN,
                        "%s", buffer_text(&remark->text));
        if (remark->command.size)
            report_shell_line(out, style, buffer_text(&remark->command));
    }
    if (brief && notes > BRIEF_NOTES)
        style_paragraph(out, style, TONE_FAINT, "The full report has %s notes.",
                        show_count((double)notes).text);
}

/* A shell joins lines that end in a backslash, also inside a word, but not inside quotes. */
void report_shell_line(struct buffer *out, const struct style *style, const char *command) {
    enum { MARGIN = 2, ENDING = sizeof "'\\" - 1, LONG_PIECE = 16 };
    size_t column = MARGIN;
    buffer_printf(out, "%*s", MARGIN, "");
    style_begin(out, style, TONE_ACCENT);
    bool breakable = style->width && !strchr(command, '\\');
    for (bool quoted = false; *command; command++) {
        bool starts_piece = column > MARGIN && strchr(" ,", command[-1]);
        size_t piece = starts_piece ? strcspn(command, " ,") + 1 : 1;
        bool continues_character = (*command & 0xc0) == 0x80;
        if (breakable && !continues_character && column > LONG_PIECE &&
            column + piece + ENDING > style->width) {
            buffer_add_text(out, quoted ? "'\\\n'" : "\\\n");
            column = quoted;
        }
        quoted ^= *command == '\'';
        buffer_add(out, command, 1);
        column++;
    }
    style_end(out, style, TONE_ACCENT);
    buffer_add_text(out, "\n");
}

static void add_json_remarks(struct buffer *out, const struct remarks *remarks) {
    const char *command = NULL;
    buffer_add_text(out, ",\n\"notes\": [");
    ARRAY_EACH (remark, remarks->list) {
        buffer_add_text(out, remark == remarks->list.items ? "" : ", ");
        escape_json(out, buffer_text(&remark->text));
        if (remark->command.size)
            command = buffer_text(&remark->command);
    }
    buffer_add_text(out, "]");
    if (command) {
        buffer_add_text(out, ", \"suggested_command\": ");
        escape_json(out, command);
    }
    buffer_add_text(out, "}\n");
}

struct style summary_style(const struct style *style) {
    struct style fitted = *style;
    fitted.most_columns = USUAL_COLUMNS;
    fitted.width = style->width ? style->width : SUMMARY_WIDTH;
    return fitted;
}

void report_end(struct buffer *out, struct profile *profile, const struct style *style,
                bool brief) {
    report_end_with(out, profile, style, (struct contents){.is_flat = true, .is_brief = brief});
}

void report_end_with(struct buffer *out, struct profile *profile, const struct style *style,
                     struct contents contents) {
    struct remarks remarks =
        remarks_on(profile, style->format == FORMAT_TEXT ? contents.functions : NULL);
    if (style->format == FORMAT_TEXT)
        add_text_remarks(out, &remarks, style, contents);
    else if (style->format == FORMAT_JSON)
        add_json_remarks(out, &remarks);
    remarks_free(&remarks);
}

void report_omitted(struct buffer *out, const struct style *style, size_t count, const char *one,
                    const char *many) {
    if (count && style->format == FORMAT_TEXT)
        style_paragraph(out, style, TONE_FAINT, "and %s more %s (report --top 0 shows all)",
                        show_count((double)count).text, plural(count, one, many));
}
