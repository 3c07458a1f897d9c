// Each thread's last calls and regions, in order of time.

import {follow, remember} from "./address.js";
import {Chart} from "./chart.js";
import {button, card, element, hint, onKeys} from "./dom.js";
import {formatCount, formatCountOf, formatMoment, formatTime} from "./format.js";
import {Tracks, firstEndingAfter} from "./tracks.js";

const SHORTEST_SPAN_NS = 20;
const RULER_STEPS = 5;
const WHEEL_PIXELS_TO_DOUBLE = 200;
const LEAST_DRAG_PIXELS = 4;

class Timeline {
    /** @param {import("./inspection.js").Inspection} inspection */
    constructor(inspection) {
        this.inspection = inspection;
        this.profile = inspection.profile;
        this.functions = this.profile.events.numbers("function");
        this.tracks = new Tracks(this.profile);
        /** Of the first view. */
        this.start = this.profile.omittedEvents.numbers("calls")[0] ?
            this.tracks.oldestKept() : this.tracks.first;
        /** The stretch of time in view. */
        this.from = 0;
        this.span = 0;
        this.cursor = this.tracks.starts.indexOf(this.tracks.first);
        this.dragged = 0;
        this.ruler = element("div", {class: "ruler"});
        this.chart = new Chart("Timeline: arrows move, Enter zooms, Escape resets", this);
        this.chart.viewport.classList.add("tall");
        this.chart.setRowCount(this.tracks.rows.length);
        this.listenToKeys();
        this.listenToPointer();
        inspection.afterSearch.push(() => this.chart.redraw());
        inspection.afterChoice.push(() => this.chart.redraw());
        follow("span", value => this.restore(value));
        this.chart.announce(this.cursor);
    }

    listenToKeys() {
        const {tracks} = this;
        onKeys(this.chart.viewport, {
            ArrowLeft: () => this.moveTo(tracks.beside(this.cursor, -1)),
            ArrowRight: () => this.moveTo(tracks.beside(this.cursor, 1)),
            ArrowUp: () => this.moveTo(tracks.across(this.cursor, -1)),
            ArrowDown: () => this.moveTo(tracks.across(this.cursor, 1)),
            PageUp: () => this.show(this.from - this.span / 2, this.span),
            PageDown: () => this.show(this.from + this.span / 2, this.span),
            "+": () => this.zoom(0.5),
            "-": () => this.zoom(2),
            Enter: () => this.zoomTo(this.cursor),
            Escape: () => this.showAll(),
            " ": () => this.inspection.open(this.functions[this.cursor]),
        });
    }

    listenToPointer() {
        const {chart} = this;
        chart.canvas.addEventListener("wheel", event => {
            if (!event.ctrlKey && !event.metaKey)
                return;
            event.preventDefault();
            this.zoom(2 ** (event.deltaY / WHEEL_PIXELS_TO_DOUBLE), event.offsetX / chart.width);
        }, {passive: false});
        chart.canvas.addEventListener("pointerdown", () => {
            this.dragged = 0;
        });
        chart.canvas.addEventListener("pointermove", ({buttons, movementX}) => {
            if (buttons !== 1)
                return;
            this.dragged += Math.abs(movementX);
            this.show(this.from - movementX / chart.width * this.span, this.span);
        });
    }

    /** @param {string} value the first and last nanosecond in view */
    restore(value) {
        const [from, to] = value.split("-").map(Number);
        if (to > from)
            this.show(from, to - from);
        else
            this.showAll();
    }

    /**
     * @param {number} from
     * @param {number} span
     * @param {import("./address.js").Change} change
     */
    show(from, span, change = "gradual") {
        const {first, last} = this.tracks;
        this.span = Math.max(Math.min(span, last - first), SHORTEST_SPAN_NS);
        this.from = Math.max(Math.min(from, last - this.span), first);
        const ends = [this.from, this.from + this.span].map(Math.round);
        remember("span", ends[0] === this.start && ends[1] >= last ? "" : ends.join("-"), change);
        const apart = this.span / RULER_STEPS;
        const labels = Array.from({length: RULER_STEPS}, (_, step) =>
            step ? `+${formatTime(step * apart)}` : formatMoment(this.from, apart));
        this.ruler.replaceChildren(...labels.map(label => element("span", {}, label)));
        this.chart.redraw();
    }

    showAll() {
        this.show(this.start, this.tracks.last - this.start, "step");
    }

    /**
     * @param {number} factor
     * @param {number} anchor the fraction of the width that stays in place
     */
    zoom(factor, anchor = 0.5) {
        const span = Math.max(this.span * factor, SHORTEST_SPAN_NS);
        this.show(this.from + anchor * (this.span - span), span);
    }

    /** @param {number} event */
    zoomTo(event) {
        const {starts, ends} = this.tracks;
        const margin = (ends[event] - starts[event]) / 20;
        this.show(starts[event] - margin, ends[event] - starts[event] + 2 * margin, "step");
    }

    /** @param {number} event */
    moveTo(event) {
        const {starts, ends, rowOf} = this.tracks;
        const inView = ends[event] >= this.from && starts[event] <= this.from + this.span;
        this.cursor = event;
        this.inspection.choose(this.functions[event]);
        this.chart.announce(event);
        this.chart.scrollToRow(rowOf[event]);
        this.show(inView ? this.from : starts[event] - this.span / 2, this.span);
    }

    /** @param {number} event */
    click(event) {
        if (this.dragged >= LEAST_DRAG_PIXELS)
            return;
        if (event === this.cursor)
            this.zoomTo(event);
        this.moveTo(event);
    }

    /**
     * @param {number} event
     * @returns {[string, string]}
     */
    describe(event) {
        const {starts, ends} = this.tracks;
        const duration = ends[event] - starts[event];
        return [this.profile.shortName(this.functions[event]),
            `${formatTime(duration)} at ${formatMoment(starts[event], duration)}`];
    }

    /** @param {number} event */
    drawEvent(event) {
        const {chart, profile, tracks} = this;
        const scale = chart.width / this.span;
        const x = Math.max((tracks.starts[event] - this.from) * scale, 0);
        const fn = this.functions[event];
        chart.drawBox({
            item: event,
            row: tracks.rowOf[event],
            x,
            width: Math.min((tracks.ends[event] - this.from) * scale, chart.width) - x,
            label: profile.shortName(fn),
            hue: profile.hue(fn),
            faded: !this.inspection.isFound(fn),
            outlined: event === this.cursor,
            underlined: fn === this.inspection.chosen,
        });
    }

    /**
     * Skips events within a pixel of the last one drawn, so that the work follows the width.
     * @param {number[]} events
     */
    drawEvents(events) {
        const {starts, ends} = this.tracks;
        const pixel = this.span / this.chart.width;
        for (let time = this.from - pixel; ;) {
            const event = events[firstEndingAfter(events, ends, time)];
            if (event === undefined || starts[event] > this.from + this.span)
                return;
            this.drawEvent(event);
            time = Math.max(ends[event], starts[event] + pixel);
        }
    }

    /**
     * @param {number} firstRow
     * @param {number} endRow
     */
    draw(firstRow, endRow) {
        const {chart} = this;
        this.tracks.rows.slice(firstRow, endRow).forEach(({heading, events}, place) => {
            const row = firstRow + place;
            chart.drawLabel(heading, {row, x: 0, width: chart.width, faded: true});
            this.drawEvents(events);
        });
    }
}

/** @param {import("./profile.js").Profile} profile */
function omissionNotice({events, omittedEvents}) {
    const [omitted, byPage] = ["calls", "by_page"].map(name => omittedEvents.numbers(name)[0]);
    if (!omitted)
        return "";
    const remedy = byPage ? "phprof export --format trace has more." :
        "Each thread keeps as many as --timeline says.";
    return element("p", {class: "notice"}, `Only the last ${formatCount(events.count)} of ` +
        `${formatCount(events.count + omitted)} timed calls are here. ${remedy}`);
}

/** @param {import("./inspection.js").Inspection} inspection */
export function timelineView(inspection) {
    const timeline = new Timeline(inspection);
    const tools = [
        element("span", {class: "aside"}, formatCountOf(inspection.profile.events.count, "event")),
        button("Zoom in", () => timeline.zoom(0.5)),
        button("Zoom out", () => timeline.zoom(2)),
        button("Reset", () => timeline.showAll()),
    ];
    return [card("Timeline", tools, omissionNotice(inspection.profile), timeline.ruler,
        timeline.chart.element,
        hint("Drag to move. Hold Ctrl and scroll, or click a call twice, to zoom."))];
}
