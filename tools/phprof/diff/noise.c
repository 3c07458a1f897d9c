#include "tools/phprof/diff/noise.h"

#include "tools/phprof/diff/statistics.h"

enum { LEAST_PACE_SETTERS = 8 };
static const double RELATIVE_DOUBT = 5; /* a second try gets less of the chance */

/* A run's pace is how much slower than usual its median function was. Relative to the pace, the
 * functions' noise is independent, so a test can borrow much from the others. Absolute times all
 * vary with the pace, so it can borrow little. */
enum basis { BASIS_ABSOLUTE, BASIS_RELATIVE, BASIS_COUNT };
static const double most_borrowed_freedom[BASIS_COUNT] = {2, 16};

/* On which sides a test leaves out the slowest runs, as disturbed. */
enum trim { TRIM_NONE, TRIM_BASE, TRIM_NEW, TRIM_BOTH, TRIM_COUNT };

struct noise {
    size_t runs[SIDE_COUNT];
    double *paces[MEASURE_COUNT][SIDE_COUNT]; /* for each run; NULL with too few functions */
    struct variances peers[MEASURE_COUNT][BASIS_COUNT][TRIM_COUNT];
    double *values[SIDE_COUNT]; /* room for one number a run */
};

static size_t gather(const struct noise *noise, const struct series *series, enum side side,
                     enum measure measure, enum basis basis) {
    size_t count = 0;
    ARRAY_EACH (seen, series->sides[side]) {
        double pace = basis == BASIS_RELATIVE ? noise->paces[measure][side][seen->run] : 0;
        if (seen->measures[measure] > 0)
            noise->values[side][count++] = log(seen->measures[measure]) - pace;
    }
    return count;
}

static size_t trimmed_runs(enum trim trim, enum side side, size_t count) {
    if (trim == TRIM_BOTH)
        return count / ENOUGH_RUNS;
    return count >= ENOUGH_RUNS && trim == (side == SIDE_BASE ? TRIM_BASE : TRIM_NEW);
}

static bool find_differences(const struct noise *noise, const struct series *series,
                             enum measure measure, enum basis basis,
                             struct difference differences[TRIM_COUNT]) {
    if (basis == BASIS_RELATIVE && !noise->paces[measure][SIDE_BASE])
        return false;
    struct sample samples[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        size_t count = gather(noise, series, side, measure, basis);
        if (!count)
            return false;
        sort_numbers(noise->values[side], count);
        samples[side] = (struct sample){noise->values[side], count, 0};
    }
    for (enum trim trim = 0; trim < TRIM_COUNT; trim++) {
        for (enum side side = 0; side < SIDE_COUNT; side++)
            samples[side].trimmed = trimmed_runs(trim, side, samples[side].count);
        differences[trim] = difference_of(&samples[SIDE_BASE], &samples[SIDE_NEW]);
    }
    return true;
}

static bool is_in_every_run(const struct noise *noise, const struct series *series,
                            enum measure measure) {
    return gather(noise, series, SIDE_BASE, measure, BASIS_ABSOLUTE) == noise->runs[SIDE_BASE] &&
           gather(noise, series, SIDE_NEW, measure, BASIS_ABSOLUTE) == noise->runs[SIDE_NEW];
}

static void find_paces(struct noise *noise, struct series *const *peers, size_t count,
                       enum measure measure) {
    struct setter {
        const struct series *series;
        double usual;
    };
    ARRAY(struct setter) setters = {0};
    for (size_t i = 0; i < count; i++) {
        if (!is_in_every_run(noise, peers[i], measure))
            continue;
        double base = median_of(noise->values[SIDE_BASE], noise->runs[SIDE_BASE]);
        double next = median_of(noise->values[SIDE_NEW], noise->runs[SIDE_NEW]);
        ARRAY_PUSH(setters, (struct setter){peers[i], (base + next) / 2});
    }
    double *deviations = mem_zeroed(setters.count, sizeof *deviations);
    for (enum side side = 0; side < SIDE_COUNT && setters.count >= LEAST_PACE_SETTERS; side++) {
        noise->paces[measure][side] = mem_zeroed(noise->runs[side], sizeof(double));
        for (size_t run = 0; run < noise->runs[side]; run++) {
            for (size_t i = 0; i < setters.count; i++) {
                const struct observation *seen = &setters.items[i].series->sides[side].items[run];
                deviations[i] = log(seen->measures[measure]) - setters.items[i].usual;
            }
            noise->paces[measure][side][run] = median_of(deviations, setters.count);
        }
    }
    mem_free(setters.items);
    mem_free(deviations);
}

static void add_peer(struct noise *noise, const struct series *peer, enum measure measure,
                     enum basis basis) {
    struct difference differences[TRIM_COUNT];
    if (find_differences(noise, peer, measure, basis, differences))
        for (enum trim trim = 0; trim < TRIM_COUNT; trim++)
            variances_add(&noise->peers[measure][basis][trim], &differences[trim]);
}

struct noise *noise_survey(struct series *const *peers, size_t count,
                           const size_t runs[SIDE_COUNT]) {
    struct noise *noise = mem_zeroed(1, sizeof *noise);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        noise->runs[side] = runs[side];
        noise->values[side] = mem_zeroed(runs[side], sizeof(double));
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        find_paces(noise, peers, count, measure);
        for (enum basis basis = 0; basis < BASIS_COUNT; basis++)
            for (size_t i = 0; i < count; i++)
                add_peer(noise, peers[i], measure, basis);
    }
    return noise;
}

void noise_free(struct noise *noise) {
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        mem_free(noise->values[side]);
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            mem_free(noise->paces[measure][side]);
    }
    mem_free(noise);
}

/* The sharpest of the tests with and without the slowest runs. */
static struct finding test_on_basis(const struct noise *noise, const struct series *series,
                                    enum measure measure, enum basis basis, double chance) {
    struct difference differences[TRIM_COUNT];
    if (!find_differences(noise, series, measure, basis, differences))
        return (struct finding){NAN, INFINITY};
    struct finding best = {differences[TRIM_BOTH].change, INFINITY};
    double z = normal_deviate(chance);
    for (enum trim trim = 0; trim < TRIM_COUNT; trim++) {
        double margin = difference_margin(&differences[trim], &noise->peers[measure][basis][trim],
                                          most_borrowed_freedom[basis], z);
        if (margin < best.margin)
            best = (struct finding){differences[trim].change, margin};
    }
    best.margin = fmax(best.margin, LEAST_CHANGE);
    return best;
}

struct finding noise_test_absolute(const struct noise *noise, const struct series *series,
                                   enum measure measure, double chance) {
    return test_on_basis(noise, series, measure, BASIS_ABSOLUTE, chance);
}

/* A function that stands out from the others has changed, however much the runs' pace varies. But
 * it also stands out if only the others changed, so the smaller of the two changes counts. */
struct finding noise_test(const struct noise *noise, const struct series *series,
                          enum measure measure, double chance) {
    struct finding absolute = noise_test_absolute(noise, series, measure, chance);
    if (is_clear(absolute))
        return absolute;
    struct finding relative =
        test_on_basis(noise, series, measure, BASIS_RELATIVE, chance / RELATIVE_DOUBT);
    bool agreed = absolute.change * relative.change > 0 && fabs(absolute.change) > LEAST_CHANGE;
    if (!is_clear(relative) || !agreed)
        return absolute;
    if (fabs(absolute.change) < fabs(relative.change))
        return (struct finding){absolute.change, LEAST_CHANGE};
    return relative;
}
