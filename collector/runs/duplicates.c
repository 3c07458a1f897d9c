#include "collector/runs/duplicates.h"

#include "lib/base/hash.h"

#include <sys/param.h>

struct member {
    uint64_t identity;
    uint64_t progress; /* larger in a later state of the same process or folded record; never 0 */
};

struct input_file {
    uint64_t origin, key;
    char *path;
    size_t first, count; /* its members */
    uint64_t processes, weight;
    bool has_folded, origin_folds, is_stale, is_taken;
};

static uint64_t progress_of(const struct process *process) {
    if (process->folded)
        return process->folded;
    return process->ending == ENDING_RUNNING ? whole_ns(process->wall_ns) + 1 : UINT64_MAX;
}

bool duplicates_admit(struct duplicates *duplicates, uint64_t origin, const char *name,
                      const char *path, const struct profile *profile) {
    struct input_file file = {origin, hash_text(name, origin), mem_string(path),
                              .first = duplicates->members.count};
    ARRAY_EACH (process, profile->processes) {
        ARRAY_PUSH(duplicates->members,
                   (struct member){process_identity(process), progress_of(process)});
        file.processes += process_count(process);
        file.has_folded |= process->folded != 0;
    }
    ARRAY_EACH (identity, profile->absorbed)
        ARRAY_PUSH(duplicates->members, (struct member){*identity, UINT64_MAX});
    file.count = duplicates->members.count - file.first;
    ARRAY_PUSH(duplicates->files, file);
    return !map_get(&duplicates->left_out, file.key);
}

#define EACH_MEMBER(member, duplicates, file)                                                      \
    for (const struct member *member = (duplicates)->members.items + (file)->first;                \
         member < (duplicates)->members.items + (file)->first + (file)->count; member++)

/* A run with folded records must be taken or left whole, so each of its files has the weight of
 * all of them. */
static void weigh(struct duplicates *duplicates) {
    struct map latest = {0}, origins = {0}, folding = {0};
    ARRAY_EACH (member, duplicates->members)
        if (member->progress > map_get(&latest, member->identity))
            map_put(&latest, member->identity, member->progress);
    ARRAY_EACH (file, duplicates->files) {
        map_put(&origins, file->origin, map_get(&origins, file->origin) + MAX(file->processes, 1));
        if (file->has_folded)
            map_put(&folding, file->origin, true);
    }
    ARRAY_EACH (file, duplicates->files) {
        file->origin_folds = map_get(&folding, file->origin);
        file->weight = file->origin_folds ? map_get(&origins, file->origin) : file->processes;
        EACH_MEMBER (member, duplicates, file)
            file->is_stale |= member->progress < map_get(&latest, member->identity);
    }
    map_free(&latest);
    map_free(&origins);
    map_free(&folding);
}

/* The newest first, then what holds the most. */
static int by_preference(const void *first, const void *second, void *unused) {
    (void)unused;
    const struct input_file *one = first, *other = second;
    if (one->is_stale != other->is_stale)
        return COMPARE(one->is_stale, other->is_stale);
    if (one->weight != other->weight)
        return COMPARE(other->weight, one->weight);
    if (one->origin != other->origin)
        return COMPARE(one->origin, other->origin);
    return COMPARE(other->count, one->count);
}

struct choice {
    const struct duplicates *duplicates;
    struct map holders;  /* identity to the file that is taken for it */
    struct map progress; /* identity to its progress in that file */
    struct map sources;  /* origins from which a file is taken */
};

static const struct input_file *rival_of(const struct choice *choice,
                                         const struct input_file *file) {
    EACH_MEMBER (member, choice->duplicates, file)
        if (map_get(&choice->holders, member->identity))
            return map_get_pointer(&choice->holders, member->identity);
    return NULL;
}

static void take(struct choice *choice, struct input_file *file) {
    file->is_taken = true;
    map_put(&choice->sources, file->origin, true);
    EACH_MEMBER (member, choice->duplicates, file) {
        map_put(&choice->holders, member->identity, (uintptr_t)file);
        map_put(&choice->progress, member->identity, member->progress);
    }
}

/* Whether the files that are taken hold all that this one does. A folded record does not list all
 * its processes, so two copies of a run that has one can never be mixed. */
static bool is_covered(const struct choice *choice, const struct input_file *file) {
    EACH_MEMBER (member, choice->duplicates, file)
        if (map_get(&choice->progress, member->identity) < member->progress)
            return false;
    const struct input_file *rival = rival_of(choice, file);
    return rival->origin == file->origin || !map_get(&choice->sources, file->origin) ||
           !(rival->origin_folds || file->origin_folds);
}

static enum duplicates_verdict judge(struct duplicates *duplicates, const struct choice *choice,
                                     struct buffer *error) {
    enum duplicates_verdict verdict = DUPLICATES_SETTLED;
    ARRAY_EACH (file, duplicates->files) {
        if (!file->is_taken && !is_covered(choice, file)) {
            buffer_printf(error,
                          "%s and %s hold some of the same processes, which would count twice; "
                          "leave one of them out",
                          rival_of(choice, file)->path, file->path);
            return DUPLICATES_INSEPARABLE;
        }
        if (file->is_taken == (bool)map_get(&duplicates->left_out, file->key))
            verdict = DUPLICATES_READ_AGAIN;
    }
    map_free(&duplicates->left_out);
    ARRAY_EACH (file, duplicates->files)
        if (!file->is_taken)
            map_put(&duplicates->left_out, file->key, true);
    return verdict;
}

enum duplicates_verdict duplicates_settle(struct duplicates *duplicates, struct buffer *error) {
    weigh(duplicates);
    mem_sort(duplicates->files.items, duplicates->files.count, sizeof *duplicates->files.items,
             by_preference, NULL);
    struct choice choice = {.duplicates = duplicates};
    ARRAY_EACH (file, duplicates->files)
        if (!rival_of(&choice, file))
            take(&choice, file);
    enum duplicates_verdict verdict = judge(duplicates, &choice, error);
    map_free(&choice.holders);
    map_free(&choice.progress);
    map_free(&choice.sources);
    return verdict;
}

void duplicates_begin_pass(struct duplicates *duplicates) {
    ARRAY_EACH (file, duplicates->files)
        mem_free(file->path);
    duplicates->files.count = duplicates->members.count = 0;
}

void duplicates_free(struct duplicates *duplicates) {
    duplicates_begin_pass(duplicates);
    mem_free(duplicates->files.items);
    mem_free(duplicates->members.items);
    map_free(&duplicates->left_out);
}
