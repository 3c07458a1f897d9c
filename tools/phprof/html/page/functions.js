// The flat view: one row a function.

import {functionTable, numberColumn, shareColumn, spare, textColumn} from "./columns.js";
import {card} from "./dom.js";
import {readFigures} from "./figures.js";

/** @param {import("./inspection.js").Inspection} inspection */
export function functionsCard(inspection) {
    const {profile} = inspection;
    const {functions} = profile;
    const figures = readFigures().filter(({place}) => place !== "details")
        .map(({key, heading, meaning, place, format}) => ({
            ...numberColumn(heading, functions.numbers(key),
                (value, fn) => format(value, profile.isEstimated(fn, key))),
            help: meaning,
            style: place,
        }));
    const shares = shareColumn("Share", functions.numbers("self"), profile.timed,
        fn => profile.isEstimated(fn, "self"));
    const modules = spare(textColumn("Module", fn => profile.module(fn)));
    const columns = [
        ...profile.moduleOrder.size > 1 ? [modules] : [],
        {...shares, help: "Self time, as a share of all timed time."},
        ...figures,
    ];
    const {table} = functionTable(inspection, {label: "Functions", columns, sortBy: "Self"},
        fn => fn, () => functions.rows());
    return card("Functions", [], table.element);
}
