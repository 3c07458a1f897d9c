// The figures of a range of intervals. A point is one function in one interval, and a band is a
// range of durations.

export const BANDS_PER_OCTAVE = 8;

/** @typedef {{first: number, last: number}} Range rows of `intervals` */

/**
 * The shortest duration in it.
 * @param {number} band
 */
export function bandNs(band) {
    return 2 ** (band / BANDS_PER_OCTAVE);
}

/**
 * The intervals that reach into a time, or null for none.
 * @param {import("./sheet.js").Sheet} intervals
 * @param {number} from
 * @param {number} to
 * @returns {Range | null}
 */
export function rangeBetween(intervals, from, to) {
    const rows = intervals.rows().filter(row =>
        intervals.numbers("to")[row] > from && intervals.numbers("from")[row] < to);
    return rows.length && from < to ? {first: rows[0], last: rows[rows.length - 1]} : null;
}

/**
 * @param {import("./sheet.js").Sheet} intervals
 * @param {Range} range
 */
export function endsOfRange(intervals, {first, last}) {
    return [intervals.numbers("from")[first], intervals.numbers("to")[last]];
}

/**
 * @param {number[]} callsByBand
 * @param {number} fraction
 */
function percentileOfBands(callsByBand, fraction) {
    let left = fraction * callsByBand.reduce((sum, calls) => sum + calls, 0);
    return bandNs(0.5 + callsByBand.findIndex(calls => calls > 0 && (left -= calls) <= 0));
}

/** Columns by function. A time is NaN unless all of the function's calls in the range have one. */
export class RangeFigures {
    /** @param {import("./profile.js").Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.calls = new Float64Array(profile.functions.count);
        this.total = new Float64Array(profile.functions.count);
        this.p50 = new Float64Array(profile.functions.count);
        this.p99 = new Float64Array(profile.functions.count);
        this.max = new Float64Array(profile.functions.count);
        /** @type {number[]} those that did anything */
        this.functions = [];
    }

    /** @param {Range} range */
    cover({first, last}) {
        const {points, heat} = this.profile;
        const [functions, intervals, calls, total, max] =
            ["function", "interval", "calls", "total", "max"].map(name => points.numbers(name));
        /** @type {Map<number, number[]>} */
        const bands = new Map();
        [this.calls, this.total].forEach(column => column.fill(0));
        [this.p50, this.p99, this.max].forEach(column => column.fill(NaN));
        functions.forEach((fn, point) => {
            if (intervals[point] < first || intervals[point] > last)
                return;
            bands.set(fn, []);
            this.calls[fn] += calls[point];
            this.total[fn] += total[point];
            this.max[fn] = max[point] > (this.max[fn] || -1) ? max[point] : this.max[fn];
        });
        const [bandOf, callsOf] = ["band", "calls"].map(name => heat.numbers(name));
        heat.numbers("point").forEach((point, row) => {
            const sums = bands.get(functions[point]);
            if (sums && intervals[point] >= first && intervals[point] <= last)
                sums[bandOf[row]] = (sums[bandOf[row]] || 0) + callsOf[row];
        });
        bands.forEach((sums, fn) => {
            this.max[fn] = Number.isNaN(this.total[fn]) ? NaN : this.max[fn];
            this.p50[fn] = Math.min(percentileOfBands(sums, 0.5), this.max[fn]);
            this.p99[fn] = Math.min(percentileOfBands(sums, 0.99), this.max[fn]);
        });
        this.functions = [...bands.keys()];
    }
}
