#include "collector/report/remarks.h"

#include "collector/report/probe_cost.h"
#include "collector/text/style.h"

__attribute__((format(printf, 3, 4))) static void add(struct remarks *remarks, enum topic topic,
                                                      const char *format, ...) {
    struct remark remark = {.topic = topic};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&remark.text, format, arguments);
    va_end(arguments);
    ARRAY_PUSH(remarks->list, remark);
}

static void add_endings(struct remarks *remarks, const struct profile *profile) {
    size_t killed = profile_count_ending(profile, ENDING_KILLED);
    size_t running = profile_count_ending(profile, ENDING_RUNNING);
    if (killed)
        add(remarks, TOPIC_INCOMPLETE,
            "Incomplete: %s %s killed or crashed. Every call up to then is counted.",
            show_count((double)killed).text, plural(killed, "process was", "processes were"));
    if (running)
        add(remarks, TOPIC_INCOMPLETE, "Incomplete: %s %s still running.",
            show_count((double)running).text, plural(running, "process is", "processes are"));
}

struct remarks remarks_of(struct profile *profile) {
    struct remarks remarks = {0};
    add_endings(&remarks, profile);
    ARRAY_EACH (note, profile->notes) {
        if (note->count > 1)
            add(&remarks, TOPIC_NOTE, "Note: %s (%s times)", note->text,
                show_count((double)note->count).text);
        else
            add(&remarks, TOPIC_NOTE, "Note: %s", note->text);
    }
    ARRAY_EACH (use, profile->patterns)
        if (!use->matched)
            add(&remarks, TOPIC_PATTERN, "Note: '%s' in %s matched nothing", use->pattern,
                use->setting);
    if (profile_is_estimated(profile))
        add(&remarks, TOPIC_ESTIMATES,
            "Times marked ~ are estimated from a sample of the calls. The error is that of the "
            "total, at 95%% confidence. Counts are exact.");
    struct remark advice = {.topic = TOPIC_PROBE_COST};
    if (probe_advice(profile, &advice.text, &advice.command))
        ARRAY_PUSH(remarks.list, advice);
    return remarks;
}

void remarks_free(struct remarks *remarks) {
    ARRAY_EACH (remark, remarks->list) {
        buffer_free(&remark->text);
        buffer_free(&remark->command);
    }
    mem_free(remarks->list.items);
}
