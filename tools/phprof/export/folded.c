/* Folded stacks, for flamegraph.pl and speedscope: "root;child;leaf SELF_NANOSECONDS". */
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"
#include "tools/phprof/export/stacks.h"

#include <string.h>

struct writer {
    struct export *export;
    const struct label *labels;
    struct buffer path;
    size_t ends[MOST_FRAMES + 1]; /* of the path at each depth */
};

/* The format has no escapes. A semicolon would split a frame, and a last word that is a number
 * would be read as a second weight. */
static void respell(struct buffer *text) {
    for (char *at = text->bytes; (at = strchr(at, ';'));)
        *at = ':';
    char *space = strrchr(text->bytes, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
}

static void add_stack(const struct stack *stack, void *context) {
    struct writer *writer = context;
    const struct buffer *leaf = &writer->labels[stack->node->function].text;
    writer->path.size = writer->ends[stack->depth - 1];
    if (stack->depth > 1)
        buffer_add(&writer->path, ";", 1);
    buffer_add(&writer->path, leaf->bytes, leaf->size);
    writer->ends[stack->depth] = writer->path.size;
    if (!whole_ns(stack->node->self_ns))
        return;
    struct buffer *text = &writer->export->text;
    buffer_add(text, writer->path.bytes, writer->path.size);
    export_add_number(writer->export, " ", whole_ns(stack->node->self_ns));
    buffer_add(text, "\n", 1);
    output_drain(&writer->export->output, text);
}

void export_folded(struct export *export) {
    struct label *labels =
        labels_of(export->profile, (struct label_rules){.mark_estimates = true, respell});
    struct writer writer = {.export = export, .labels = labels};
    walk_stacks(export->profile, add_stack, &writer);
    ARRAY_EACH (caveat, export->caveats)
        warn_user("%s", *caveat);
    buffer_free(&writer.path);
    labels_free(labels, export->profile);
}
