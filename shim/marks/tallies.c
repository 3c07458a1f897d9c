#include "shim/marks/tallies.h"

#include "collector/tables/mark_tables.h"
#include "shim/marks/names.h"
#include "shim/modules/entries.h"
#include "shim/modules/registry.h"
#include "shim/record/fast_path.h"

enum { EXCLUDED = 1 }; /* in place of a tally's address */

struct request {
    struct lane *lane;
    const char *name;
    enum kind kind;
    table_ref function, phase;
};

static uint64_t key_of_name(const struct lane *lane, const char *name, enum kind kind) {
    return map_mix(name_key(name, kind) + kind, lane_phase(lane)) | HASHED_NAME;
}

static uint64_t key_of_mark(table_ref function, table_ref phase) {
    return (uint64_t)phase << 32 | function;
}

static struct tally *known_tally(const struct lane *lane, uint64_t key) {
    uintptr_t known = map_get(&marks_of(lane)->tallies, key);
    return known == EXCLUDED ? NULL : (struct tally *)known;
}

static void find_by_mark(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    table_ref tally = tally_in_phase(lane, request->function, request->phase);
    if (tally)
        map_put(&marks_of(lane)->tallies, key_of_mark(request->function, request->phase),
                (uintptr_t)table_at(lane->tables, tally));
}

static void find_by_name(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    struct function_record *record = name_record(request->name, request->kind);
    table_ref function = record->excluded ? 0 : function_ref(record);
    table_ref tally = function ? tally_for(lane, function) : 0;
    if (tally || record->excluded)
        map_put(&marks_of(lane)->tallies, key_of_name(lane, request->name, request->kind),
                tally ? (uintptr_t)table_at(lane->tables, tally) : EXCLUDED);
}

struct tally *known_tally_of_name(const struct lane *lane, const char *name, enum kind kind) {
    return known_tally(lane, key_of_name(lane, name, kind));
}

struct tally *tally_of_name(struct lane *lane, const char *name, enum kind kind) {
    const struct map *tallies = &marks_of(lane)->tallies;
    uint64_t key = key_of_name(lane, name, kind);
    if (!map_get(tallies, key)) {
        lane_upkeep(lane, find_by_name, &(struct request){lane, name, kind, 0, 0});
        key = key_of_name(lane, name, kind); /* the name may have been one too many */
        if (!map_get(tallies, key))
            count_loss();
    }
    return known_tally(lane, key);
}

struct tally *tally_of_mark(struct lane *lane, table_ref function, table_ref phase) {
    struct tally *tally = known_tally(lane, key_of_mark(function, phase));
    if (tally)
        return tally;
    lane_upkeep(lane, find_by_mark,
                &(struct request){.lane = lane, .function = function, .phase = phase});
    tally = known_tally(lane, key_of_mark(function, phase));
    if (!tally)
        count_loss();
    return tally;
}

void timeline_add_mark(struct lane *lane, const struct tally *tally, uint64_t start,
                       uint64_t ticks) {
    if (lane->timeline && clock_is_readable())
        timeline_add(lane, start, ticks, ref_of(lane->tables, tally) | EVENT_OF_TALLY);
}
