/* Folded stacks, for flamegraph.pl and speedscope: "root;child;leaf SELF_NANOSECONDS". */
#include "collector/analysis/heaviest.h"
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"
#include "tools/phprof/export/stacks.h"

#include <string.h>
#include <sys/param.h>

enum { LONGEST_WEIGHT = sizeof " 9223372036854775807" };
static const char JOINED[] = "(short paths)";

struct writer {
    struct export *export;
    const struct label *labels;
    double *joined_ns; /* for each node, the time of the children that were cut; last for roots */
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

/* `frame` may be NULL, or follows the path. */
static void add_line(struct writer *writer, const char *frame, double ns) {
    struct buffer *text = &writer->export->text;
    if (!whole_ns(ns))
        return;
    buffer_add(text, buffer_text(&writer->path), writer->path.size);
    if (frame)
        buffer_printf(text, "%s%s", writer->path.size ? ";" : "", frame);
    export_add_number(writer->export, " ", whole_ns(ns));
    buffer_add(text, "\n", 1);
    output_drain(&writer->export->output, text);
}

static void add_stack(const struct stack *stack, void *context) {
    struct writer *writer = context;
    const struct buffer *leaf = &writer->labels[stack->node->function].text;
    writer->path.size = writer->ends[stack->depth - 1];
    if (stack->depth > 1)
        buffer_add(&writer->path, ";", 1);
    buffer_add(&writer->path, leaf->bytes, leaf->size);
    writer->ends[stack->depth] = writer->path.size;
    add_line(writer, NULL, node_figure(stack->node, writer->export->weight));
    add_line(writer, JOINED, writer->joined_ns[stack->node - writer->export->profile->nodes.items]);
}

/* For each node, at most how many bytes its lines take: its own, and that of its cut children. */
static size_t *line_sizes(const struct writer *writer) {
    const struct profile *profile = writer->export->profile;
    size_t *paths = mem_zeroed(profile->nodes.count, sizeof *paths);
    size_t *sizes = mem_zeroed(profile->nodes.count, sizeof *sizes);
    bool *has_child = mem_zeroed(profile->nodes.count, sizeof *has_child);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        size_t above = node->parent == NONE ? 0 : paths[node->parent];
        paths[i] = above + writer->labels[node->function].text.size + 1;
        if (whole_ns(node_figure(node, writer->export->weight)))
            sizes[i] = paths[i] + LONGEST_WEIGHT;
        if (node->parent != NONE && !has_child[node->parent]) {
            sizes[node->parent] += above + sizeof JOINED + LONGEST_WEIGHT;
            has_child[node->parent] = true;
        }
    }
    mem_free(paths);
    mem_free(has_child);
    return sizes;
}

/* Returns which nodes get lines of their own, and sets `joined_ns`. */
static bool *choose_paths(struct writer *writer) {
    const struct export *export = writer->export;
    size_t count = export->profile->nodes.count, *sizes = line_sizes(writer);
    double *weights = profile_node_weights(export->profile, export->weight), all_joined_ns = 0;
    bool *shown = mem_zeroed(count, sizeof *shown);
    for (size_t i = 0; i < count; i++)
        shown[i] = weights[i] > 0;
    size_t cut = keep_heaviest(export->profile, weights, sizes,
                               export->unabridged ? SIZE_MAX : MOST_EXPORT_BYTES, shown);
    double longest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = export->profile->nodes.items[i].parent;
        if (shown[i] || (parent != NONE && !shown[parent]))
            continue;
        writer->joined_ns[parent == NONE ? count : parent] += weights[i];
        all_joined_ns += weights[i];
        longest_ns = MAX(longest_ns, weights[i]);
    }
    if (cut)
        warn_user("%s paths of up to %s each, and %s in all, are joined as %s; --unabridged keeps "
                  "them apart",
                  show_count((double)cut).text, show_time(&(struct style){0}, longest_ns).text,
                  show_time(&(struct style){0}, all_joined_ns).text, JOINED);
    mem_free(sizes);
    mem_free(weights);
    return shown;
}

void export_folded(struct export *export) {
    struct label *labels =
        labels_of(export->profile, (struct label_rules){.mark_estimates = true, respell});
    size_t count = export->profile->nodes.count;
    struct writer writer = {export, labels, .joined_ns = mem_zeroed(count + 1, sizeof(double))};
    bool *shown = choose_paths(&writer);
    add_line(&writer, JOINED, writer.joined_ns[count]);
    walk_stacks(export->profile, shown, add_stack, &writer);
    mem_free(shown);
    mem_free(writer.joined_ns);
    ARRAY_EACH (caveat, export->caveats)
        warn_user("%s", *caveat);
    buffer_free(&writer.path);
    labels_free(labels, export->profile);
}
