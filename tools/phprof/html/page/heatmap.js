// One function's calls by when they ended, from left to right, and by how long they took.

import {element, onKeys} from "./dom.js";
import {formatCountOf, formatOffset, formatTime, formatTimeOfDay} from "./format.js";
import {BANDS_PER_OCTAVE, bandNs, endsOfRange} from "./intervals.js";

const HEAT_PIXELS = 1920;
const MOST_HEAT_ROWS = 40;
const HEAT_RULER_STEPS = 4;
const [COLD_HUE, HOT_HUE] = [215, 385];

/** @typedef {import("./intervals.js").Range} Range */

/** The calls of a function in each interval and row of the map, from the bottom up. */
class HeatCells {
    /**
     * @param {import("./profile.js").Profile} profile
     * @param {number} fn
     */
    constructor({intervals, points, heat}, fn) {
        const [pointOf, bandOf, callsOf] =
            ["point", "band", "calls"].map(name => heat.numbers(name));
        const rows = heat.rows().filter(row => points.numbers("function")[pointOf[row]] === fn);
        const bands = [...new Set(rows.map(row => bandOf[row]))];
        this.isEmpty = !rows.length;
        this.lowestBand = this.isEmpty ? 0 : Math.min(...bands) - BANDS_PER_OCTAVE / 2;
        const span = Math.max(0, ...bands) + BANDS_PER_OCTAVE - this.lowestBand;
        this.bandsPerRow = Math.ceil(span / MOST_HEAT_ROWS);
        this.rowCount = Math.ceil(span / this.bandsPerRow);
        this.calls = intervals.rows().map(() => new Float64Array(this.rowCount));
        for (const row of rows) {
            const place = Math.floor((bandOf[row] - this.lowestBand) / this.bandsPerRow);
            this.calls[points.numbers("interval")[pointOf[row]]][place] += callsOf[row];
        }
        this.slowest = new Float64Array(intervals.count);
        for (const point of points.rowsWhere("function", fn))
            this.slowest[points.numbers("interval")[point]] = points.numbers("max")[point] || 0;
    }

    /** @param {number} row */
    bottomNs(row) {
        return bandNs(this.lowestBand + row * this.bandsPerRow);
    }

    /** Round durations, each with its height as a fraction of the map's. */
    ticks() {
        const [low, high] = [0, this.rowCount].map(row => Math.log10(this.bottomNs(row)));
        const ticks = [];
        for (let decade = Math.floor(low); decade < high; decade++)
            ticks.push(...(high - low > 2.5 ? [1] : [1, 2, 5]).map(digit => digit * 10 ** decade));
        return ticks.map(ns => ({ns, height: (Math.log10(ns) - low) / (high - low)}))
            .filter(({height}) => height > 0 && height < 1);
    }
}

export class HeatMap {
    /**
     * @param {import("./profile.js").Profile} profile
     * @param {(range: Range | null, change: import("./address.js").Change) => void} choose
     */
    constructor(profile, choose) {
        this.profile = profile;
        this.choose = choose;
        this.froms = profile.intervals.numbers("from");
        this.tos = profile.intervals.numbers("to");
        this.span = this.tos[this.tos.length - 1] - this.froms[0];
        this.cells = new HeatCells(profile, NaN);
        /** The ends of the range: where it was begun, and the one that moves. */
        this.anchor = 0;
        this.cursor = 0;
        this.hasRange = false;
        this.canvas = element("canvas", {});
        this.chosen = element("div", {class: "chosen", hidden: ""});
        this.scale = element("div", {class: "scale"});
        this.plot = element("div", {class: "plot", tabindex: "0", role: "application",
            "aria-label": "Heat map: arrows choose an interval, with Shift a range"},
        this.canvas, this.chosen);
        this.caption = element("p", {class: "caption", role: "status"});
        const ruler = Array.from({length: HEAT_RULER_STEPS}, (_, step) =>
            element("span", {}, formatOffset(this.froms[0] + step * this.span / HEAT_RULER_STEPS)));
        this.element = element("div", {}, element("div", {class: "heatmap"},
            this.scale, this.plot, element("div", {class: "ruler"}, ...ruler)), this.caption);
        this.listenToKeys();
        this.listenToPointer();
    }

    listenToKeys() {
        let extending = false;
        this.plot.addEventListener("keydown", event => {
            extending = event.shiftKey;
        });
        onKeys(this.plot, {
            ArrowLeft: () => this.moveTo(this.hasRange ? this.cursor - 1 : Infinity, extending),
            ArrowRight: () => this.moveTo(this.hasRange ? this.cursor + 1 : 0, extending),
            Home: () => this.moveTo(0, extending),
            End: () => this.moveTo(Infinity, extending),
            Enter: () => this.moveTo(this.slowestInterval(), false, "step"),
            Escape: () => this.choose(null, "step"),
        });
    }

    listenToPointer() {
        this.plot.addEventListener("pointerdown", event => {
            this.plot.setPointerCapture(event.pointerId);
            this.moveTo(this.cellAt(event).interval, event.shiftKey, "step");
        });
        this.plot.addEventListener("pointermove", event => {
            const {interval, row} = this.cellAt(event);
            if (this.plot.hasPointerCapture(event.pointerId))
                this.moveTo(interval, true);
            this.describe(interval, row);
        });
    }

    /** @param {PointerEvent} event */
    cellAt({clientX, clientY}) {
        const {left, bottom, width, height} = this.canvas.getBoundingClientRect();
        const time = this.froms[0] + (clientX - left) / width * this.span;
        const interval = this.tos.findIndex(to => to > time);
        return {interval: interval < 0 ? this.tos.length - 1 : interval,
            row: Math.floor((bottom - clientY) / height * this.cells.rowCount)};
    }

    slowestInterval() {
        return this.cells.slowest.indexOf(Math.max(...this.cells.slowest));
    }

    /**
     * @param {number} interval
     * @param {boolean} extending
     * @param {import("./address.js").Change} change
     */
    moveTo(interval, extending, change = "gradual") {
        this.cursor = Math.max(0, Math.min(interval, this.tos.length - 1));
        this.anchor = extending && this.hasRange ? this.anchor : this.cursor;
        this.choose({first: Math.min(this.anchor, this.cursor),
            last: Math.max(this.anchor, this.cursor)}, change);
        this.describe(this.cursor);
    }

    /**
     * @param {number} interval
     * @param {number} row
     */
    describe(interval, row = -1) {
        const {cells} = this;
        const [from, to] = [this.froms[interval], this.tos[interval]].map(formatOffset);
        const began = formatTimeOfDay(this.profile.intervals.numbers("unix_ms")[interval]);
        const ended = cells.calls[interval].reduce((sum, calls) => sum + calls);
        const facts = [`${from} to ${to} (${began}): ${formatCountOf(ended, "timed call")}`];
        if (ended)
            facts.push(`the slowest ${formatTime(cells.slowest[interval])}`);
        if (cells.calls[interval][row]) {
            facts.push(`${formatCountOf(cells.calls[interval][row], "call")} of ` +
                `${formatTime(cells.bottomNs(row))} to ${formatTime(cells.bottomNs(row + 1))}`);
        }
        this.caption.textContent = facts.join(", ");
    }

    /** @param {number} ns */
    fractionAt(ns) {
        return (ns - this.froms[0]) / this.span;
    }

    /** @param {Range | null} range */
    markRange(range) {
        this.hasRange = range !== null;
        this.chosen.hidden = !range;
        if (!range)
            return;
        if (this.anchor !== range.last || this.cursor !== range.first)
            [this.anchor, this.cursor] = [range.first, range.last];
        const [from, to] =
            endsOfRange(this.profile.intervals, range).map(ns => this.fractionAt(ns));
        this.chosen.style.left = `${100 * from}%`;
        this.chosen.style.width = `${100 * (to - from)}%`;
    }

    /** Colours go by calls a second, since intervals may differ in length. */
    paint() {
        const {canvas, cells} = this;
        [canvas.width, canvas.height] = [HEAT_PIXELS, cells.rowCount];
        const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        const lengths = this.tos.map((to, interval) => to - this.froms[interval]);
        const longest = Math.max(...lengths);
        const levels = cells.calls.map((column, interval) => column.map(calls =>
            calls > 1 ? Math.log(calls * longest / lengths[interval]) : 0));
        const highest = Math.max(1, ...levels.map(column => Math.max(...column)));
        cells.calls.forEach((column, interval) => column.forEach((calls, row) => {
            const [left, right] = [this.froms[interval], this.tos[interval]]
                .map(ns => Math.round(HEAT_PIXELS * this.fractionAt(ns)));
            const width = Math.max(right - left, HEAT_PIXELS / 400);
            const hue = COLD_HUE + (HOT_HUE - COLD_HUE) * levels[interval][row] / highest;
            context.fillStyle = `hsl(${hue} 75% 58%)`;
            const x = Math.min(left, HEAT_PIXELS - width);
            if (calls)
                context.fillRect(x, cells.rowCount - 1 - row, width, 1);
        }));
    }

    /** @param {number} fn */
    show(fn) {
        this.cells = new HeatCells(this.profile, fn);
        this.element.hidden = this.cells.isEmpty;
        this.scale.replaceChildren(...this.cells.ticks().map(({ns, height}) => {
            const tick = element("span", {}, formatTime(ns));
            tick.style.bottom = `${100 * height}%`;
            return tick;
        }));
        this.paint();
        this.describe(this.slowestInterval());
    }
}
