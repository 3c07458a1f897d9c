// The heat map of the chosen function, and all functions' figures in the chosen range.

import {follow, remember} from "./address.js";
import {countColumn, functionTable, minor, timeColumn} from "./columns.js";
import {button, card, element, enable, hint} from "./dom.js";
import {formatOffset} from "./format.js";
import {HeatMap} from "./heatmap.js";
import {RangeFigures, endsOfRange, rangeBetween} from "./intervals.js";

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {RangeFigures} figures
 */
function rangeTable(inspection, figures) {
    const columns = [
        countColumn("Calls", figures.calls),
        timeColumn("Total", figures.total),
        minor(timeColumn("p50", figures.p50, () => true)),
        minor(timeColumn("p99", figures.p99, () => true)),
        timeColumn("Max", figures.max),
    ];
    return functionTable(inspection,
        {label: "Range", columns, sortBy: "Total", whenEmpty: "No calls."},
        fn => fn, () => figures.functions);
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {HeatMap} map
 * @param {HTMLElement} reset
 */
function heatCard(inspection, map, reset) {
    const {profile} = inspection;
    const name = element("code", {class: "aside"});
    const advice = hint();
    const showChosen = () => {
        map.show(inspection.chosen);
        name.textContent = profile.shortName(inspection.chosen);
        advice.textContent = map.cells.isEmpty ?
            "This page has no timed calls of it by interval. Choose a function below." :
            "Blue is few calls and orange is many, by when they ended. Drag to choose a range.";
    };
    inspection.afterChoice.push(showChosen);
    showChosen();
    return card("Latency over time", [name, reset], map.element, advice);
}

/** @param {import("./inspection.js").Inspection} inspection */
export function overTimeView(inspection) {
    const {profile} = inspection;
    const figures = new RangeFigures(profile);
    const {table, reload} = rangeTable(inspection, figures);
    const map = new HeatMap(profile, chooseRange);
    const reset = button("Reset", () => chooseRange(null, "step"));
    const [shown, command] = [element("span", {class: "aside"}), element("code", {})];

    /**
     * @param {import("./intervals.js").Range | null} range
     * @param {import("./address.js").Change} change
     */
    function chooseRange(range, change) {
        const covered = range || {first: 0, last: profile.intervals.count - 1};
        const ends = endsOfRange(profile.intervals, covered);
        // Rounded ends would reach into the neighbouring intervals.
        const [from, to] = ends.map(ns => `${ns / 1e9}s`);
        remember("range", range ? ends.join("-") : "", change);
        map.markRange(range);
        enable(reset, range !== null);
        shown.textContent = ends.map(formatOffset).join(" to ");
        command.textContent =
            `phprof report --from ${from} --to ${to}${profile.summary.texts("options")[0]}`;
        figures.cover(covered);
        reload();
    }

    follow("range", value => {
        const [from, to] = value.split("-").map(Number);
        chooseRange(rangeBetween(profile.intervals, from, to), "step");
    });
    const slowest = figures.functions.reduce((most, fn) =>
        figures.max[fn] > (figures.max[most] || 0) ? fn : most, figures.functions[0]);
    if (!profile.points.numbers("function").includes(inspection.chosen) && slowest !== undefined)
        inspection.choose(slowest);
    return [heatCard(inspection, map, reset),
        card("Functions in the range", [shown], table.element,
            hint("For all figures of all functions, run ", command))];
}
