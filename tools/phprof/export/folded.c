/* Folded stacks, for flamegraph.pl and speedscope: "root;child;leaf SELF_NANOSECONDS". */
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"
#include "tools/phprof/export/stacks.h"

#include <string.h>

struct folder {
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
    struct folder *folder = context;
    const struct buffer *leaf = &folder->labels[stack->node->function].text;
    folder->path.size = folder->ends[stack->depth - 1];
    if (stack->depth > 1)
        buffer_add(&folder->path, ";", 1);
    buffer_add(&folder->path, leaf->bytes, leaf->size);
    folder->ends[stack->depth] = folder->path.size;
    if (!whole_ns(stack->node->self_ns))
        return;
    struct buffer *text = &folder->export->text;
    buffer_add(text, folder->path.bytes, folder->path.size);
    export_add_number(folder->export, " ", whole_ns(stack->node->self_ns));
    buffer_add(text, "\n", 1);
    export_drain(folder->export);
}

void export_folded(struct export *export) {
    struct label *labels =
        labels_of(export->profile, (struct label_rules){.mark_estimates = true, respell});
    struct folder folder = {.export = export, .labels = labels};
    walk_stacks(export->profile, add_stack, &folder);
    ARRAY_EACH (caveat, export->caveats)
        warn_user("%s", *caveat);
    buffer_free(&folder.path);
    labels_free(labels, export->profile);
}
