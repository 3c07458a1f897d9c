#include "tools/phprof/record/readings.h"

#include "collector/analysis/coarsening.h"
#include "collector/analysis/history.h"
#include "collector/runs/interval_log.h"
#include "collector/runs/tables_file.h"
#include "collector/tables/cpu_usage.h"
#include "lib/base/hash.h"

#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

enum { MOST_INTERVALS = 4000, MOST_LOG_BYTES = 16 << 20, MOST_LOGS = 2048, DISK_BLOCK = 4096 };
enum { MOST_REPEATS = 100 }; /* of an idle interval, since the process's clock drifts from ours */
#define LEFT_BY_COARSENING 0.7

/* Whether a process has done anything since these were noted. */
struct activity {
    uint64_t cpu_ns, ticket;
};

struct followed {
    char *stem;
    size_t log_count, log_bytes;

    /* Until it ends. */
    struct tables_file *file; /* NULL unless the last survey found it */
    char *path;
    struct history history;
    struct activity surveyed, read;
    struct interval idle; /* its last interval, if nothing ran in that */
    unsigned repeats_left;
    bool lacked_calls; /* in the last reading */
};

static struct followed *follow(struct readings *readings, const char *stem, const char *path) {
    struct followed *image = map_get_pointer(&readings->by_stem, hash_text(stem, 0));
    if (image)
        return image;
    image = mem_copy(&(struct followed){mem_string(stem), .path = mem_string(path)}, sizeof *image);
    map_put(&readings->by_stem, hash_text(stem, 0), (uintptr_t)image);
    ARRAY_PUSH(readings->images, image);
    return image;
}

static bool has_rested(const struct followed *image) {
    return image->read.cpu_ns && !image->file->header.sharing_children &&
           !memcmp(&image->read, &image->surveyed, sizeof image->read);
}

static bool needs_reading(const struct followed *image) {
    return !has_rested(image) || !image->repeats_left;
}

static void survey_tables(void *context, const char *stem, const struct tables_file *file,
                          enum tables_state state) {
    struct readings *readings = context;
    const struct tables_header *header = &file->header;
    if (state != TABLES_READY || !tables_file_belongs(file, &readings->run) ||
        header->grid.start_unix_ns != readings->grid.start_unix_ns)
        return;
    if (header->ending == ENDING_REPLACED)
        readings->running += header->pid && !kill((pid_t)header->pid, 0);
    if (!file->alive || header->ending != ENDING_RUNNING)
        return;
    struct followed *image = follow(readings, stem, file->path);
    mem_free(image->file);
    image->file = mem_copy(file, sizeof *file);
    image->file->path = image->path;
    image->surveyed = (struct activity){usage_process_cpu_ns(header), header->control.ticket};
    readings->running++;
    readings->busy_bytes += needs_reading(image) ? header->used : 0;
}

static void survey_folder(struct readings *readings) {
    struct paths stems = {0};
    stems_list(readings->run.folder, TABLES_ENDING, &stems);
    ARRAY_EACH (stem, stems.list) {
        struct path path = tables_path_on_disk(readings->run.folder, *stem);
        struct tables_file file;
        survey_tables(readings, *stem, &file, tables_file_peek(path.text, &file));
    }
    paths_free(&stems);
}

static void forget_history(struct followed *image) {
    row_sums_free(&image->history.sums);
    buffer_free(&image->idle.rows);
    image->history = (struct history){0};
    image->repeats_left = 0;
}

void readings_survey(struct readings *readings) {
    readings->running = readings->busy_bytes = 0;
    ARRAY_EACH (image, readings->images) {
        mem_free((*image)->file);
        (*image)->file = NULL;
    }
    tables_file_scan(0, survey_tables, readings);
    if (!readings->is_rank || !readings->running)
        survey_folder(readings);
}

static struct path log_of(const struct readings *readings, const struct followed *image) {
    return interval_log_path(readings->run.folder, image->stem);
}

/* An interval that cannot be saved is left to the next. */
static bool save(const struct readings *readings, struct followed *image,
                 struct interval interval) {
    struct path path = log_of(readings, image);
    struct intervals one = {.list = {&interval, 1, 1}, .ticks_per_ns = image->history.ticks_per_ns};
    bool is_first = !image->history.interval_count;
    if (!(is_first ? interval_log_write : interval_log_append)(path.text, &one)) {
        if (!is_first && access(path.text, F_OK))
            forget_history(image);
        return false;
    }
    history_add(&image->history, &interval);
    image->log_count = (is_first ? 0 : image->log_count) + 1;
    image->log_bytes = (is_first ? 0 : image->log_bytes) + sizeof interval + interval.rows.size;
    return true;
}

/* Tables that grow fast can be misread, and that must not pass for a thread's reset. */
static bool is_believable(struct followed *image, const struct profile *now) {
    bool is_second = image->lacked_calls;
    image->lacked_calls = history_has_more_calls(&image->history, now);
    return !image->lacked_calls || is_second;
}

static void read_image(const struct readings *readings, struct followed *image, uint64_t end) {
    struct profile now = {0};
    struct buffer error = {0};
    image->repeats_left = 0;
    if (tables_file_collect(image->file, &now, &error) && is_believable(image, &now)) {
        bool goes_on = history_check(&image->history, &now);
        buffer_free(&image->idle.rows);
        struct interval interval = history_next(&image->history, &now, end);
        bool is_idle = save(readings, image, interval) && goes_on && has_rested(image) &&
                       !interval_calls(&interval);
        image->read = image->surveyed;
        image->repeats_left = is_idle ? MOST_REPEATS : 0;
        if (is_idle)
            image->idle = interval;
        else
            buffer_free(&interval.rows);
    }
    profile_free(&now);
    buffer_free(&error);
}

static void repeat_idle_interval(const struct readings *readings, struct followed *image,
                                 uint64_t end) {
    struct interval interval = history_repeat(&image->history, &image->idle, end);
    image->repeats_left--;
    save(readings, image, interval);
    buffer_free(&interval.rows);
}

static void free_image(struct followed *image) {
    forget_history(image);
    mem_free(image->file);
    mem_free(image->path);
    mem_free(image->stem);
    mem_free(image);
}

/* A fold removes a log, unless it happens in a spool. */
static void forget_folded(struct readings *readings) {
    size_t kept = 0, count = readings->images.count;
    map_free(&readings->by_stem);
    for (size_t i = 0; i < count; i++) {
        struct followed *image = readings->images.items[i];
        struct path log = log_of(readings, image);
        if (!image->file && i + MOST_LOGS < count &&
            access(profile_path(readings->run.folder, image->stem).text, F_OK))
            unlink(log.text);
        if (image->file || !access(log.text, F_OK)) {
            readings->images.items[kept++] = image;
            map_put(&readings->by_stem, hash_text(image->stem, 0), (uintptr_t)image);
        } else {
            free_image(image);
        }
    }
    readings->images.count = kept;
}

static void coarsen_log(const struct readings *readings, struct followed *image,
                        uint64_t now_unix_ns) {
    struct path path = log_of(readings, image);
    struct intervals intervals = {0};
    interval_log_read(path.text, &intervals);
    size_t count = intervals.list.count;
    intervals_coarsen(&intervals, &readings->grid, now_unix_ns, readings->fineness);
    if (intervals.list.count == count || interval_log_write(path.text, &intervals)) {
        image->log_count = intervals.list.count;
        image->log_bytes = intervals.bytes;
    }
    intervals_free(&intervals);
}

/* Above 1 where one log is too long, or all are too large. */
static double fullness(const struct readings *readings) {
    double bytes = 0, count = 0;
    ARRAY_EACH (image, readings->images) {
        bytes += (double)(*image)->log_bytes + DISK_BLOCK;
        count = MAX(count, (double)(*image)->log_count);
    }
    return MAX(bytes / MOST_LOG_BYTES, count / MOST_INTERVALS);
}

/* All logs get the same fineness, since a reader must go by the coarsest. */
static void limit_logs(struct readings *readings, uint64_t now_unix_ns) {
    if (fullness(readings) <= MAX(readings->fullness_allowed, 1))
        return;
    forget_folded(readings);
    size_t longest = 0;
    ARRAY_EACH (image, readings->images)
        longest = MAX(longest, (*image)->log_count);
    size_t next = readings->fineness ? MIN(readings->fineness * 4 / 3 + 1, longest) : longest / 3;
    for (; next && fullness(readings) > LEFT_BY_COARSENING; next = coarser(next)) {
        readings->fineness = next;
        ARRAY_EACH (image, readings->images)
            if ((*image)->log_count > 1)
                coarsen_log(readings, *image, now_unix_ns);
    }
    readings->fullness_allowed = fullness(readings) / LEFT_BY_COARSENING;
}

void readings_take(struct readings *readings, uint64_t end_unix_ns) {
    if (file_identity(readings->run.folder) != readings->run.identity)
        return;
    ARRAY_EACH (each, readings->images) {
        struct followed *image = *each;
        if (!image->file) {
            if (image->history.interval_count && access(image->path, F_OK))
                forget_history(image);
        } else if ((uint64_t)image->file->header.started_unix_ns >= end_unix_ns) {
            continue;
        } else if (needs_reading(image)) {
            read_image(readings, image, end_unix_ns);
        } else {
            repeat_idle_interval(readings, image, end_unix_ns);
        }
    }
    limit_logs(readings, end_unix_ns);
}

void readings_free(struct readings *readings) {
    ARRAY_EACH (image, readings->images)
        free_image(*image);
    mem_free(readings->images.items);
    map_free(&readings->by_stem);
}
