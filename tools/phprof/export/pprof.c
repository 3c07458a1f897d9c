/* pprof's gzipped protocol buffer. Messages that follow each other merge into one, so the profile
 * is written as a run of small ones, and is never whole in memory. */
#include "collector/analysis/wrappers.h"
#include "lib/base/hash.h"
#include "lib/text/escape.h"
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"
#include "tools/phprof/export/line_map.h"
#include "tools/phprof/export/pprof.pb-c.h"
#include "tools/phprof/export/stacks.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8, CHUNK_BYTES = 64 << 10 };
enum { VALUES_WITHOUT_PARTS = 2, MOST_VALUES = 5 };
enum { MAPPING_BITS = 40 }; /* modules get made-up addresses, well apart */

struct writer {
    struct export *export;
    struct buffer packed; /* not yet compressed */
    z_stream gzip;
    int64_t string_count;
    size_t value_count;
    struct line_map lines;
    struct map files;              /* their strings, by hash */
    struct map call_locations;     /* by call_key; their ids follow the functions' */
    uint32_t callers[MOST_FRAMES]; /* the locations of the current stack, root first */
};

static void compress_packed(struct writer *writer, int flush) {
    z_stream *gzip = &writer->gzip;
    struct buffer *text = &writer->export->text;
    gzip->next_in = (Bytef *)writer->packed.bytes;
    gzip->avail_in = (uInt)writer->packed.size;
    do {
        gzip->next_out = (Bytef *)buffer_reserve(text, CHUNK_BYTES);
        gzip->avail_out = CHUNK_BYTES;
        deflate(gzip, flush);
        text->size += CHUNK_BYTES - gzip->avail_out;
    } while (!gzip->avail_out);
    buffer_clear(&writer->packed);
    output_drain(&writer->export->output, &writer->export->text);
}

/* Writes a profile that has only these fields. */
#define ADD_PART(writer, ...)                                                                      \
    add_part(writer,                                                                               \
             &(Pprof__Profile){PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor), __VA_ARGS__})

static void add_part(struct writer *writer, const Pprof__Profile *part) {
    char *end = buffer_reserve(&writer->packed, pprof__profile__get_packed_size(part));
    writer->packed.size += pprof__profile__pack(part, (uint8_t *)end);
    if (writer->packed.size >= CHUNK_BYTES)
        compress_packed(writer, Z_NO_FLUSH);
}

static int64_t add_string(struct writer *writer, const char *text) {
    struct buffer safe = {0};
    escape_terminal(&safe, text);
    ADD_PART(writer, .n_string_table = 1, .string_table = (char *[]){(char *)buffer_text(&safe)});
    buffer_free(&safe);
    return writer->string_count++;
}

/* Returns the type's name. */
static int64_t add_sample_type(struct writer *writer, const char *name, const char *unit) {
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type_string = add_string(writer, name);
    type.unit_string = add_string(writer, unit);
    ADD_PART(writer, .n_sample_type = 1, .sample_type = (Pprof__ValueType *[]){&type});
    return type.type_string;
}

static void add_header(struct writer *writer) {
    const struct profile *profile = writer->export->profile;
    const struct process *first = profile_first_process(profile);
    add_string(writer, "");
    add_sample_type(writer, "calls", "count");
    int64_t time =
        add_sample_type(writer, profile->clock == CLOCK_CPU ? "cpu" : "wall", "nanoseconds");
    writer->value_count = VALUES_WITHOUT_PARTS;
    if (writer->export->measure.is_running && profile->clock != CLOCK_CPU) {
        time = add_sample_type(writer, "cpu", "nanoseconds");
        add_sample_type(writer, "blocked", "nanoseconds");
        add_sample_type(writer, "preempted", "nanoseconds");
        writer->value_count = MOST_VALUES;
    }
    ADD_PART(writer, .time_nanos = first ? first->started_unix_ns : 0,
             .duration_nanos =
                 profile->only_phase ? 0 : (int64_t)whole_ns(profile_wall_ns(profile)),
             .default_sample_type_string = time);
    ARRAY_EACH (caveat, writer->export->caveats) {
        int64_t comment = add_string(writer, *caveat);
        ADD_PART(writer, .n_comment_string = 1, .comment_string = &comment);
    }
}

static void add_mapping(struct writer *writer, uint32_t index) {
    const struct module *module = &writer->export->profile->modules.items[index];
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = index + 1;
    mapping.memory_start = mapping.id << MAPPING_BITS;
    mapping.memory_limit = mapping.memory_start + (1ULL << (MAPPING_BITS - 1));
    mapping.filename_string = add_string(writer, module->path);
    mapping.build_id_string = add_string(writer, module->build_id);
    mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
    ADD_PART(writer, .n_mapping = 1, .mapping = (Pprof__Mapping *[]){&mapping});
}

/* Readers take the first mapping for the program. */
static void add_mappings(struct writer *writer) {
    const struct profile *profile = writer->export->profile;
    const struct process *named = profile_main_process(profile);
    char resolved[PATH_MAX];
    const char *program = named ? realpath(named->program, resolved) ?: named->program : "";
    for (int wanted = true; wanted >= false; wanted--)
        for (uint32_t i = 0; i < profile->modules.count; i++)
            if ((strcmp(profile->modules.items[i].path, program) == 0) == wanted)
                add_mapping(writer, i);
}

static void add_location(struct writer *writer, uint32_t id, uint32_t function, uint32_t number) {
    const struct function *source = &writer->export->profile->functions.items[function];
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = function + 1;
    line.line = number;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    if (source->module != NONE) {
        location.mapping_id = source->module + 1;
        location.address = (location.mapping_id << MAPPING_BITS) + source->offset;
    }
    location.n_line = 1;
    location.line = (Pprof__Line *[]){&line};
    ADD_PART(writer, .n_location = 1, .location = (Pprof__Location *[]){&location});
}

static int64_t file_string(struct writer *writer, const char *file) {
    uint64_t key = hash_text(file, 0);
    if (*file && !map_get(&writer->files, key))
        map_put(&writer->files, key, (uint64_t)add_string(writer, file));
    return (int64_t)map_get(&writer->files, key);
}

static void add_function(struct writer *writer, uint32_t index, const char *label) {
    const struct function *source = &writer->export->profile->functions.items[index];
    struct definition definition = writer->lines.definitions[index];
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = index + 1;
    function.name_string = add_string(writer, label);
    /* pprof cuts brackets and what they hold from a name that equals its system name. */
    if (!kind_is_mark(source->kind) && strcmp(label, source->symbol) != 0)
        function.system_name_string = add_string(writer, source->symbol);
    function.filename_string = file_string(writer, definition.file);
    function.start_line = definition.line;
    ADD_PART(writer, .n_function = 1, .function = (Pprof__Function *[]){&function});
    add_location(writer, index + 1, index, definition.line);
}

static uint32_t location_of_calls(struct writer *writer, uint32_t caller, uint32_t callee) {
    uint32_t line = line_of_calls(&writer->lines, caller, callee);
    if (!line)
        return caller + 1;
    uint32_t id = (uint32_t)map_get(&writer->call_locations, call_key(caller, callee));
    if (!id) {
        id = (uint32_t)(writer->export->profile->functions.count + 1 +
                        map_count(&writer->call_locations));
        map_put(&writer->call_locations, call_key(caller, callee), id);
        add_location(writer, id, caller, line);
    }
    return id;
}

static void add_sample(const struct stack *stack, void *context) {
    struct writer *writer = context;
    size_t leaf = stack->depth - 1;
    if (leaf)
        writer->callers[leaf - 1] =
            location_of_calls(writer, stack->functions[leaf - 1], stack->functions[leaf]);
    const struct node *node = stack->node;
    uint64_t values[MOST_VALUES] = {node->calls, whole_ns(node->self_ns),
                                    whole_ns(node->parts.cpu_ns), whole_ns(node->parts.blocked_ns),
                                    whole_ns(node->parts.preempted_ns)};
    if (!values[0] && !values[1] && !values[2])
        return;
    uint32_t locations[MOST_FRAMES];
    locations[0] = stack->functions[leaf] + 1;
    for (size_t i = 1; i <= leaf; i++)
        locations[i] = writer->callers[leaf - i];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_id = stack->depth;
    sample.location_id = locations;
    sample.n_value = writer->value_count;
    sample.value = values;
    ADD_PART(writer, .n_sample = 1, .sample = (Pprof__Sample *[]){&sample});
}

/* They get a stack of one frame, so that each function's own count is exact. */
static void add_pathless_calls(struct writer *writer) {
    uint64_t *calls = export_pathless_calls(writer->export);
    struct node node = {0};
    struct stack stack = {.node = &node, .depth = 1};
    for (uint32_t i = 0; i < writer->export->profile->functions.count; i++) {
        node.calls = calls[i];
        stack.functions[0] = i;
        add_sample(&stack, writer);
    }
    mem_free(calls);
}

void export_pprof(struct export *export) {
    struct writer writer = {.export = export, .lines = line_map_of(export->profile)};
    if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        fail("out of memory");
    add_header(&writer);
    add_mappings(&writer);
    struct label *labels = labels_of(export->profile, (struct label_rules){.mark_estimates = true});
    for (uint32_t i = 0; i < export->profile->functions.count; i++)
        add_function(&writer, i, labels[i].text.bytes);
    labels_free(labels, export->profile);
    walk_stacks(export->profile, NULL, add_sample, &writer);
    add_pathless_calls(&writer);
    compress_packed(&writer, Z_FINISH);
    deflateEnd(&writer.gzip);
    buffer_free(&writer.packed);
    line_map_free(&writer.lines);
    map_free(&writer.files);
    map_free(&writer.call_locations);
}
