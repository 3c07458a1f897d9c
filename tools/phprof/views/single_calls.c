#include "tools/phprof/views/single_calls.h"

#include "lib/text/escape.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

void fill_thread_cells(struct cell *cells, const struct profile *profile, uint32_t index,
                       uint32_t tid) {
    enum { RANK, PID, TID, THREAD };
    cells[TID].number = tid;
    cells[RANK].number = cells[PID].number = NAN;
    if (index == NONE)
        return;
    const struct thread *thread = &profile->threads.items[index];
    const struct process *process = &profile->processes.items[thread->process];
    cells[RANK].number = rank_figure(process);
    cells[PID].number = pid_figure(process);
    cells[THREAD].text = thread->name;
}

struct shown show_moment(const struct view *view, const struct process *first, double ns) {
    uint64_t origin = first ? (uint64_t)first->started_unix_ns : 0;
    return show_unix_time(view, origin, origin + whole_ns(ns));
}

struct shown show_unix_time(const struct view *view, uint64_t origin_unix_ns, uint64_t unix_ns) {
    const uint64_t half_a_day_ns = 12 * 3600 * 1000000000ULL;
    time_t seconds = (time_t)(unix_ns / 1000000000);
    struct shown shown = {""};
    struct tm local;
    if (!view_is_text(view)) {
        snprintf(shown.text, sizeof shown.text, "%" PRIu64, unix_ns);
    } else if (localtime_r(&seconds, &local)) {
        size_t length = strftime(shown.text, sizeof shown.text,
                                 unix_ns > origin_unix_ns + half_a_day_ns ? "%F %T" : "%T", &local);
        snprintf(shown.text + length, sizeof shown.text - length, ".%03u",
                 (unsigned)(unix_ns / 1000000 % 1000));
    }
    return shown;
}

void list_begin_item(const struct view *view, struct buffer *list) {
    if (view->style.format == FORMAT_JSON)
        buffer_add_text(list, list->size ? ", " : "[");
    else if (list->size)
        buffer_add_text(list, " > ");
}

void list_spell(const struct view *view, struct buffer *out, const char *text) {
    (view->style.format == FORMAT_JSON ? escape_json : buffer_add_text)(out, text);
}

const char *list_end(const struct view *view, struct buffer *list) {
    if (view->style.format == FORMAT_JSON)
        buffer_add_text(list, list->size ? "]" : "[]");
    return buffer_text(list);
}

const char *spelling_of(struct spellings *spellings, const struct view *view, uint32_t function) {
    if (!spellings->places)
        spellings->places = mem_zeroed(view->profile->functions.count, sizeof(size_t));
    if (!spellings->places[function]) {
        spellings->places[function] = spellings->text.size + 1;
        list_spell(view, &spellings->text, profile_function_name(view->profile, function));
        buffer_add(&spellings->text, "", 1);
    }
    return spellings->text.bytes + spellings->places[function] - 1;
}

const char *spell_path(struct buffer *list, struct spellings *spellings, const struct view *view,
                       const uint32_t *callers, size_t count) {
    buffer_clear(list);
    while (count--) {
        list_begin_item(view, list);
        buffer_add_text(list, spelling_of(spellings, view, callers[count]));
    }
    return list_end(view, list);
}

void spellings_free(struct spellings *spellings) {
    buffer_free(&spellings->text);
    mem_free(spellings->places);
}
