// Threads, and where the chosen one spent its time.

import {addressedRow, follow, remember} from "./address.js";
import {
    barColumn, countColumn, functionTable, idColumn, minor, nameColumn, shareColumn, textColumn,
    timeColumn, withFigures,
} from "./columns.js";
import {card, element, hint} from "./dom.js";
import {formatCount, formatCountOf} from "./format.js";
import {Table} from "./table.js";

/**
 * Empty for a single thread.
 * @param {import("./profile.js").Profile} profile
 * @param {number} thread
 */
function poolName({threads}, thread) {
    const count = threads.numbers("threads")[thread];
    return count > 1 ? formatCountOf(count, "ended thread") : "";
}

/** @param {import("./profile.js").Profile} profile */
function threadColumns(profile) {
    const {threads} = profile;
    const names = threads.texts("name");
    const [pooled, processes] = ["threads", "process"].map(name => threads.numbers(name));
    return [
        nameColumn("Thread", row => poolName(profile, row) || names[row]),
        idColumn("TID", threads.numbers("tid").map((tid, row) => pooled[row] > 1 ? NaN : tid)),
        minor(textColumn("Process", row => profile.processName(processes[row]))),
        countColumn("Calls", threads.numbers("calls")),
        ...profile.measure.isRunning ? [
            minor(timeColumn("Blocked", threads.numbers("blocked"))),
            {...barColumn("CPU", threads.numbers("cpu"), () => false),
                help: "Its running time in the profile's functions"},
        ] : [
            barColumn("Timed", threads.numbers("timed"),
                row => threads.numbers("estimated")[row] === 1),
        ],
    ];
}

/** @param {import("./inspection.js").Inspection} inspection */
export function threadsView(inspection) {
    const {profile} = inspection;
    const {threads, subtotals, measure} = profile;
    const [functions, owners, selves] =
        ["function", "thread", measure.self].map(name => subtotals.numbers(name));
    const timed = threads.numbers(measure.isRunning ? "cpu" : "timed");
    const first = timed.reduce((busiest, ns, row) => ns > timed[busiest] ? row : busiest, 0);
    let chosen = first;
    const owner = element("span", {class: "aside"});
    const omitted = hint();

    /** @param {number} row */
    const isEstimated = row => profile.isEstimated(functions[row], measure.self);
    const busiest = functionTable(inspection, {
        label: "Functions of the thread",
        columns: withFigures([
            countColumn("Calls", subtotals.numbers("calls")),
            shareColumn("Share", selves.map((ns, row) => ns / timed[owners[row]]), 1, isEstimated),
            timeColumn(measure.isRunning ? "Self CPU" : "Self", selves, isEstimated),
            minor(timeColumn("Blocked", subtotals.numbers("blocked"))),
            minor(timeColumn("Total", subtotals.numbers("total"),
                row => profile.isEstimated(functions[row]))),
        ], subtotals.rows()),
        sortBy: "Share",
    }, row => functions[row], () => subtotals.rowsWhere("thread", chosen));

    /** @param {number} thread */
    function choose(thread) {
        chosen = thread;
        remember("thread", String(thread));
        owner.textContent =
            poolName(profile, thread) || profile.threadName(thread, threads.numbers("tid")[thread]);
        const kept = subtotals.rowsWhere("thread", thread).length;
        const count = threads.numbers("functions")[thread];
        omitted.textContent = kept < count ? `The page has the busiest ${formatCount(kept)} of ` +
            `its ${formatCount(count)} functions; phprof report --view threads has all.` : "";
        busiest.reload();
        table.markChosen();
    }

    const table = new Table({label: "Threads", columns: threadColumns(profile),
        sortBy: measure.isRunning ? "CPU" : "Timed", pageSize: 10, choose,
        isChosen: row => row === chosen}, threads.rows());
    follow("thread", row => choose(addressedRow(row, threads.count, first)));
    return [card("Threads", [], table.element),
        card("Functions of the thread", [owner], busiest.table.element, omitted)];
}
