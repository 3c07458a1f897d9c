// Processes and, for a parallel job, how evenly its ranks are loaded.

import {
    barColumn, countColumn, functionTable, idColumn, minor, nameColumn, numberColumn, textColumn,
    timeColumn,
} from "./columns.js";
import {card, hint} from "./dom.js";
import {formatChange, marked} from "./format.js";
import {noticeList} from "./summary.js";
import {Table} from "./table.js";

/** @param {import("./profile.js").Profile} profile */
function ranksCard({ranks, balance}) {
    const table = new Table({
        label: "Ranks",
        columns: [
            idColumn("Rank", ranks.numbers("rank")),
            nameColumn("Host", row => ranks.texts("host")[row]),
            timeColumn("Wall time", ranks.numbers("wall")),
            {...barColumn("Busy", ranks.numbers("busy"), () => false),
                help: "Wall time, less that in timed MPI functions"},
        ],
        sortBy: "Busy",
        pageSize: 8,
    }, ranks.rows());
    return card("Ranks", [], noticeList(balance), table.element);
}

/** @param {import("./inspection.js").Inspection} inspection */
function spreadCard(inspection) {
    const {profile} = inspection;
    const [min, mean, max, slowest] =
        ["min", "mean", "max", "slowest"].map(name => profile.spreads.numbers(name));
    /** @param {number} fn */
    const isEstimated = fn => profile.isEstimated(fn);
    const {table} = functionTable(inspection, {
        label: "Total time over ranks",
        columns: [
            minor(timeColumn("Min", min, isEstimated)),
            timeColumn("Mean", mean, isEstimated),
            timeColumn("Max", max, isEstimated),
            timeColumn("Excess", max.map((ns, fn) => ns - mean[fn]), isEstimated),
            minor(numberColumn("Imbalance", max.map((ns, fn) => ns / mean[fn] - 1),
                (ratio, fn) => marked(formatChange(ratio), isEstimated(fn)))),
            idColumn("Slowest rank", slowest),
        ],
        sortBy: "Excess",
        pageSize: 12,
    }, fn => fn, () => profile.spreads.rows().filter(fn => !Number.isNaN(max[fn])));
    return card("Total time over ranks", [], table.element,
        hint("Excess and imbalance are how far the slowest rank lies above the mean."));
}

/** @param {import("./profile.js").Profile} profile */
function processesCard({processes, ranks, measure}) {
    const table = new Table({
        label: "Processes",
        columns: [
            nameColumn("Program", row => processes.texts("program")[row]),
            ...processes.texts("name").some(name => name) ?
                [textColumn("Name", row => processes.texts("name")[row])] : [],
            minor(textColumn("Host", row => processes.texts("host")[row])),
            ...ranks.count ? [idColumn("Rank", processes.numbers("rank"))] : [],
            idColumn("PID", processes.numbers("pid")),
            ...processes.numbers("count").some(count => count > 1) ?
                [countColumn("Processes", processes.numbers("count"))] : [],
            minor(idColumn("Parent", processes.numbers("parent"))),
            textColumn("State", row => processes.texts("state")[row]),
            ...measure.isRunning ? [
                minor(timeColumn("Wall time", processes.numbers("wall"))),
                barColumn("CPU", processes.numbers("cpu"), () => false),
            ] : [barColumn("Wall time", processes.numbers("wall"), () => false)],
        ],
        sortBy: measure.isRunning ? "CPU" : "Wall time",
    }, processes.rows().filter(row => !processes.numbers("idle")[row]));
    return card("Processes", [], table.element);
}

/** @param {import("./inspection.js").Inspection} inspection */
export function processesView(inspection) {
    const {profile} = inspection;
    const job = profile.ranks.count ? [ranksCard(profile), spreadCard(inspection)] : [];
    return [...job, processesCard(profile)];
}
