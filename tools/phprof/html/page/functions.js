// The flat view, with one row a function, and the longest waits.

import {
    barColumn, functionTable, minor, numberColumn, shareColumn, spare, textColumn, withFigures,
} from "./columns.js";
import {card, element, hint} from "./dom.js";
import {readFigures} from "./figures.js";

/**
 * A column for each figure that has a place in tables, by its key.
 * @param {import("./profile.js").Profile} profile
 */
function figureColumns(profile) {
    return new Map(readFigures().filter(({place}) => place !== "details")
        .map(({key, heading, meaning, place, format}) => [key, {
            ...numberColumn(heading, profile.functions.numbers(key),
                (value, fn) => format(value, profile.isEstimated(fn, key))),
            help: meaning,
            style: place,
        }]));
}

/**
 * Running time stands beside the share, and makes wall time less telling.
 * @param {import("./profile.js").Profile} profile
 */
function flatColumns(profile) {
    const {functions, measure} = profile;
    const shares = shareColumn("Share", functions.numbers(measure.self), measure.whole,
        fn => profile.isEstimated(fn, measure.self));
    const figures = figureColumns(profile);
    const first = measure.isRunning ? [measure.self, measure.total] : [];
    const keys = [...first, ...[...figures.keys()].filter(key => !first.includes(key))]
        .filter(key => !measure.isRunning || key !== "self");
    return [
        {...shares, help: "Its time without callees, as a share of the whole."},
        ...withFigures(keys.flatMap(key => figures.get(key) || []), functions.rows())
            .map(column => measure.isRunning && column.title === "Total" ? spare(column) : column),
    ];
}

/** @param {import("./inspection.js").Inspection} inspection */
export function functionsCard(inspection) {
    const {profile} = inspection;
    const modules = minor(textColumn("Module", fn => profile.module(fn)));
    const hasModules = [...profile.moduleOrder.keys()].filter(Boolean).length > 1;
    const columns = [...hasModules ? [modules] : [], ...flatColumns(profile)];
    const {table} = functionTable(inspection, {label: "Functions", columns, sortBy: "Share"},
        fn => fn, () => profile.functions.rows());
    const basis =
        element("span", {class: "aside"}, `Shares are of ${profile.summary.texts("basis")[0]}`);
    return card("Functions", [basis], table.element);
}

/** @param {import("./inspection.js").Inspection} inspection */
export function waitsView(inspection) {
    const {profile} = inspection;
    const figures = figureColumns(profile);
    const columns = [
        barColumn("Blocked", profile.functions.numbers("blocked"), () => false),
        ...["calls", "mean", "p99", "max"].flatMap(key => figures.get(key) || []),
    ];
    const {table} = functionTable(inspection, {label: "Waits", columns, sortBy: "Blocked"},
        fn => fn, () => [...profile.waits.numbers("function")]);
    return [card("Longest waits", [], table.element,
        hint("Blocked time adds up over threads. A thread that has no work waits too."))];
}
