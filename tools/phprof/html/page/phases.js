// The program's phases, with their times and memory.

import {barColumn, countColumn, minor, nameColumn, numberColumn, timeColumn} from "./columns.js";
import {card, element, hint} from "./dom.js";
import {formatMemory} from "./format.js";
import {NONE, Sheet, WHOLE_RUN} from "./sheet.js";
import {Table} from "./table.js";

/** A phase's `scope` is that of its Profile, or NONE where the page has none for it. */
export function readPhases() {
    return new Sheet(WHOLE_RUN, "phases");
}

/**
 * Empty for the whole run.
 * @param {number} scope
 */
export function phaseOfScope(scope) {
    const phases = readPhases();
    return phases.texts("name")[phases.numbers("scope").indexOf(scope)] || "";
}

/**
 * The whole run, unless the page has a scope for a phase of that name.
 * @param {string} name
 */
export function scopeOfPhase(name) {
    const phases = readPhases();
    const scope = phases.numbers("scope")[phases.texts("name").indexOf(name)];
    return name && scope > WHOLE_RUN ? scope : WHOLE_RUN;
}

/** @param {(scope: number) => void} restrictTo */
export function phasesView(restrictTo) {
    const phases = readPhases();
    const scopes = phases.numbers("scope");
    /**
     * @param {string} title
     * @param {string} column
     */
    const memory = (title, column) => numberColumn(title, phases.numbers(column), formatMemory);
    const table = new Table({
        label: "Phases",
        columns: [
            nameColumn("Phase", row => phases.texts("name")[row]),
            countColumn("Runs", phases.numbers("calls")),
            {...barColumn("Total", phases.numbers("total"), () => false), style: ""},
            ...["Mean", "Geomean", "Min", "Max"]
                .map(title => minor(timeColumn(title, phases.numbers(title.toLowerCase())))),
            minor(memory("RSS", "rss_kb")),
            minor(memory("PSS", "pss_kb")),
            memory("Peak RSS", "peak_rss_kb"),
            memory("Growth", "peak_growth_kb"),
        ],
        choose: row => scopes[row] === NONE || restrictTo(scopes[row]),
    }, phases.rows());
    const advice = [hint("Choose a phase to see only what was recorded in it.")];
    if (scopes.includes(NONE)) {
        advice.push(hint("This page has that for the longest phases. For another, run ",
            element("code", {}, "phprof html --phase NAME"), "."));
    }
    return [card("Phases", [], table.element, ...advice)];
}
