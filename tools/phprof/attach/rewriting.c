#include "tools/phprof/attach/rewriting.h"

#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/base/memory.h"

#include <unistd.h>

/* The process is not trusted. */
enum { MOST_ITEMS = 1 << 24, MOST_REWRITES = 1 << 16 };
enum { SPAN_GAP = 4096 };

struct copied {
    uint64_t address;
    bool is_lasting;
    ARRAY(struct rewrite_edit) edits; /* sorted */
    ARRAY(struct rewrite_move) moves;
};

struct job {
    struct tracer *tracer;
    const struct attachment *state;
    bool undoes;
    ARRAY(struct copied) rewrites;
    struct map moves;
    bool is_in_library; /* some thread is */
    bool doubts_frames;
};

static void *copy_list(struct tracer *tracer, struct rewrite_list list, size_t size,
                       size_t *count) {
    *count = list.count <= MOST_ITEMS ? list.count : 0;
    void *items = mem_zeroed(*count + 1, size);
    if (*count && !tracer_read(tracer, list.items, items, *count * size))
        *count = 0;
    return items;
}

static void copy_rewrites(struct job *job) {
    struct rewrite rewrite = {.next = job->state->rewrites};
    for (size_t i = 0; rewrite.next && i < MOST_REWRITES; i++) {
        struct copied copied = {.address = rewrite.next};
        if (!tracer_read(job->tracer, rewrite.next, &rewrite, sizeof rewrite))
            return;
        if (rewrite.is_void || (rewrite.is_lasting && job->undoes))
            continue;
        copied.is_lasting = rewrite.is_lasting;
        copied.edits.items =
            copy_list(job->tracer, rewrite.edits, sizeof *copied.edits.items, &copied.edits.count);
        copied.moves.items =
            copy_list(job->tracer, job->undoes ? rewrite.ways_out : rewrite.ways_in,
                      sizeof *copied.moves.items, &copied.moves.count);
        ARRAY_EACH (edit, copied.edits)
            edit->size = edit->size <= sizeof edit->after ? edit->size : 0;
        SORT_BY(copied.edits, address);
        ARRAY_PUSH(job->rewrites, copied);
    }
}

/* Edits that lie close together are read and written as one. */
struct span {
    uint64_t address;
    struct buffer bytes;
    bool is_changed;
};

struct change {
    ARRAY(struct span) spans;
    struct map edited; /* the addresses of the edits that it makes */
};

static const struct rewrite_edit *span_end(const struct rewrite_edit *first,
                                           const struct rewrite_edit *end, size_t *size) {
    const struct rewrite_edit *edit = first;
    for (*size = 0; edit < end && edit->address - first->address < *size + SPAN_GAP; edit++)
        if (edit->address + edit->size - first->address > *size)
            *size = edit->address + edit->size - first->address;
    return edit;
}

/* False if the bytes are neither: the module has gone, or someone else has changed it. */
static bool apply(const struct rewrite_edit *edit, bool undoes, struct span *span,
                  struct change *change) {
    char *bytes = span->bytes.bytes + (edit->address - span->address);
    const uint8_t *from = undoes ? edit->after : edit->before;
    const uint8_t *to = undoes ? edit->before : edit->after;
    if (!memcmp(bytes, to, edit->size))
        return true;
    if (memcmp(bytes, from, edit->size) != 0)
        return undoes && memcmp(from, to, edit->size) != 0;
    memcpy(bytes, to, edit->size);
    map_put(&change->edited, edit->address, true);
    return span->is_changed = true;
}

static bool prepare_change(const struct job *job, const struct copied *rewrite,
                           struct change *change) {
    const struct rewrite_edit *edit = rewrite->edits.items, *end = edit + rewrite->edits.count;
    struct rewrite header;
    bool fits =
        tracer_read(job->tracer, rewrite->address, &header, sizeof header) && !header.is_void;
    while (fits && edit < end) {
        struct span span = {.address = edit->address};
        size_t size;
        const struct rewrite_edit *next = span_end(edit, end, &size);
        fits = tracer_read(job->tracer, span.address, buffer_reserve(&span.bytes, size), size);
        span.bytes.size = size;
        for (; fits && edit < next; edit++)
            fits = apply(edit, job->undoes, &span, change);
        ARRAY_PUSH(change->spans, span);
    }
    return fits;
}

static bool write_change(struct tracer *tracer, const struct change *change) {
    ARRAY_EACH (span, change->spans)
        if (span->is_changed &&
            !tracer_write(tracer, span->address, span->bytes.bytes, span->bytes.size))
            return false;
    return true;
}

static void free_change(struct change *change) {
    ARRAY_EACH (span, change->spans)
        buffer_free(&span->bytes);
    mem_free(change->spans.items);
    map_free(&change->edited);
    *change = (struct change){0};
}

/* A way out holds only where its jump was written. */
static void add_moves(struct job *job, const struct copied *rewrite, const struct change *change) {
    ARRAY_EACH (move, rewrite->moves)
        if (job->undoes ? map_get(&change->edited, move->from) : map_count(&change->edited))
            map_put(&job->moves, move->from, move->to);
}

static uint64_t move(uint64_t address, bool is_in_frame, void *argument) {
    struct job *job = argument;
    uint64_t moved = map_get(&job->moves, address);
    job->is_in_library |= address >= job->state->code_start && address < job->state->code_end &&
                          !(is_in_frame && job->doubts_frames);
    return moved ? moved : address;
}

/* Thunks come first, since threads are moved into them. */
static bool change_code(struct tracer *tracer, void *argument) {
    struct job *job = argument;
    struct change *changes = mem_zeroed(job->rewrites.count + 1, sizeof *changes);
    bool is_written = true;
    for (size_t i = 0; i < job->rewrites.count; i++) {
        const struct copied *rewrite = &job->rewrites.items[i];
        bool fits = prepare_change(job, rewrite, &changes[i]);
        if (fits && rewrite->is_lasting)
            is_written &= write_change(tracer, &changes[i]);
        if (!fits || rewrite->is_lasting)
            free_change(&changes[i]);
        add_moves(job, rewrite, &changes[i]);
    }
    job->is_in_library = false;
    if (is_written)
        tracer_move_places(tracer, move, job);
    map_free(&job->moves);
    for (size_t i = 0; i < job->rewrites.count; i++) {
        is_written = is_written && write_change(tracer, &changes[i]);
        free_change(&changes[i]);
    }
    mem_free(changes);
    job->is_in_library = job->is_in_library || tracer_has_occupied_thread(tracer);
    if (is_written && job->undoes && !job->is_in_library)
        return tracer_write(tracer, job->state->tables_pointer, &(uint64_t){0}, sizeof(uint64_t));
    return is_written;
}

static void forget_rewrites(struct job *job) {
    ARRAY_EACH (rewrite, job->rewrites) {
        mem_free(rewrite->edits.items);
        mem_free(rewrite->moves.items);
    }
    mem_free(job->rewrites.items);
    job->rewrites = (__typeof__(job->rewrites)){0};
}

bool rewrites_write(struct tracer *tracer, const struct attachment *state) {
    struct job job = {tracer, state, .undoes = false};
    copy_rewrites(&job);
    bool is_written = tracer_while_stopped(tracer, change_code, &job);
    forget_rewrites(&job);
    return is_written;
}

/* A handler that does not return meanwhile has probably left only its frame behind. */
bool rewrites_undo(struct tracer *tracer, const struct attachment *state) {
    enum { TRIES_WITH_FRAMES = 20, MOST_TRIES = 140, STEP_US = 500 };
    struct job job = {tracer, state, .undoes = true};
    copy_rewrites(&job);
    bool is_undone = tracer_while_stopped(tracer, change_code, &job);
    forget_rewrites(&job);
    for (unsigned tries = 1; is_undone && job.is_in_library; tries++) {
        if (tries > MOST_TRIES)
            return tracer_fail(tracer, TROUBLE_BUSY, "has a thread that stays inside the library");
        usleep(tries * STEP_US);
        job.doubts_frames = tries > TRIES_WITH_FRAMES;
        is_undone = tracer_while_stopped(tracer, change_code, &job);
    }
    return is_undone;
}
