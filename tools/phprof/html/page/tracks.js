// Lays the timeline's events out in rows: for each thread a heading, then a row for each depth.

import {NONE} from "./sheet.js";

/**
 * @typedef {object} Track
 * @property {string} heading empty for a row of events
 * @property {number[]} events in order, none overlapping the next
 */

/**
 * The first place in `events` whose end lies past `time`.
 * @param {number[]} events
 * @param {Float64Array} ends
 * @param {number} time
 */
export function firstEndingAfter(events, ends, time) {
    let low = 0;
    for (let high = events.length; low < high;) {
        const middle = (low + high) >> 1;
        if (ends[events[middle]] > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

export class Tracks {
    /** @param {import("./profile.js").Profile} profile with events as timeline.h orders them */
    constructor(profile) {
        const {events} = profile;
        const durations = events.numbers("duration");
        this.starts = events.numbers("start");
        this.ends = this.starts.map((start, event) => start + durations[event]);
        this.first = this.starts.reduce((a, b) => Math.min(a, b));
        this.last = this.ends.reduce((a, b) => Math.max(a, b));
        /** @type {Track[]} */
        this.rows = [];
        this.rowOf = new Int32Array(events.count);

        const [threads, tids] = ["thread", "tid"].map(name => events.numbers(name));
        const processes = threads.map(thread => profile.threads.numbers("process")[thread]);
        /** @type {number[]} */
        let open = [];
        let top = NONE;
        for (let event = 0; event < events.count; event++) {
            if (processes[event] !== processes[event - 1] || tids[event] !== tids[event - 1]) {
                const process = profile.processName(processes[event]);
                const heading = `${profile.threadName(threads[event], tids[event])} · ${process}`;
                top = this.rows.push({heading, events: []});
                open = [];
            }
            while (open.length && this.ends[open[open.length - 1]] <= this.starts[event])
                open.pop();
            this.place(event, top + open.length);
            open.push(event);
        }
    }

    /** Before this, a full ring has kept only the calls that were still open. */
    oldestKept() {
        return this.starts[this.ends.indexOf(this.ends.reduce((a, b) => Math.min(a, b)))];
    }

    /**
     * @param {number} event
     * @param {number} row
     */
    place(event, row) {
        if (row === this.rows.length)
            this.rows.push({heading: "", events: []});
        this.rows[row].events.push(event);
        this.rowOf[event] = row;
    }

    /**
     * The event `step` places along in the same row, or the same one at the row's end.
     * @param {number} event
     * @param {number} step
     */
    beside(event, step) {
        const {events} = this.rows[this.rowOf[event]];
        const place = events.indexOf(event) + step;
        return place in events ? events[place] : event;
    }

    /**
     * The event nearest in time in the next row of events above (-1) or below (1).
     * @param {number} event
     * @param {number} direction
     */
    across(event, direction) {
        let row = this.rowOf[event] + direction;
        if (row in this.rows && this.rows[row].heading)
            row += direction;
        if (!(row in this.rows))
            return event;
        const {events} = this.rows[row];
        const place = firstEndingAfter(events, this.ends, this.starts[event]);
        return events[Math.min(place, events.length - 1)];
    }
}
