// The flat view: one row a function.

import {
    countColumn, functionTable, minor, shareColumn, spare, textColumn, timeColumn,
} from "./columns.js";
import {card} from "./dom.js";

/** @param {import("./inspection.js").Inspection} inspection */
export function functionsCard(inspection) {
    const {profile} = inspection;
    const {functions} = profile;
    /**
     * @param {string} title
     * @param {string} help
     */
    const time = (title, help) => {
        const name = title.toLowerCase();
        const values = functions.numbers(name);
        return {...timeColumn(title, values, fn => profile.isEstimated(fn, name)), help};
    };
    const shares = shareColumn("Share", functions.numbers("self"), profile.timed,
        fn => profile.isEstimated(fn, "self"));
    const modules = spare(textColumn("Module", fn => profile.module(fn)));
    const columns = [
        ...profile.moduleOrder.size > 1 ? [modules] : [],
        countColumn("Calls", functions.numbers("calls")),
        {...shares, help: "Self time, as a share of all timed time"},
        time("Self", "Time in the function, less its timed callees"),
        time("Total", "Time in the function and its callees"),
        minor(time("Mean", "Mean time of a call")),
        spare(time("p50", "Half of the calls took at most this long")),
        minor(time("p99", "99% of the calls took at most this long")),
        minor(time("Max", "The slowest call")),
    ];
    const {table} = functionTable(inspection, {label: "Functions", columns, sortBy: "Self"},
        fn => fn, () => functions.rows());
    return card("Functions", [], table.element);
}
