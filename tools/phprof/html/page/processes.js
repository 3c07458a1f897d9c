// Processes and, for a parallel job, how evenly its ranks are loaded.

import {
    barColumn, countColumn, functionTable, idColumn, minor, nameColumn, numberColumn, textColumn,
    timeColumn,
} from "./columns.js";
import {card, element, hint} from "./dom.js";
import {formatChange, marked} from "./format.js";
import {ownersAndFunctions} from "./subtotals.js";
import {noticeList} from "./summary.js";
import {Table} from "./table.js";

/**
 * A rank's row stands for its busiest process.
 * @param {import("./profile.js").Profile} profile
 * @param {(process: number) => void} chooseProcess
 */
function ranksCard({ranks, balance, processes, measure}, chooseProcess) {
    const times = processes.numbers(measure.isRunning ? "cpu" : "timed");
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
        choose: row => chooseProcess(processes.rowsWhere("rank", ranks.numbers("rank")[row])
            .reduce((most, process) => times[process] > times[most] ? process : most)),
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
function processColumns({processes, ranks}) {
    const [programs, paths, names, hosts] =
        ["program", "path", "name", "host"].map(name => processes.texts(name));
    return [
        {...nameColumn("Program", row => programs[row]),
            show: (/** @type {number} */ row) =>
                element("span", {title: paths[row]}, programs[row])},
        ...names.some(name => name) ? [textColumn("Name", row => names[row])] : [],
        ...hosts.some(host => host !== hosts[0]) ? [textColumn("Host", row => hosts[row])] : [],
        ...ranks.count ? [idColumn("Rank", processes.numbers("rank"))] : [],
        idColumn("PID", processes.numbers("pid")),
        ...processes.numbers("count").some(count => count > 1) ?
            [countColumn("Processes", processes.numbers("count"))] : [],
        minor(idColumn("Parent", processes.numbers("parent"))),
        textColumn("State", row => processes.texts("state")[row]),
        minor(timeColumn("Wall time", processes.numbers("wall"))),
    ];
}

/** @param {import("./inspection.js").Inspection} inspection */
export function processesView(inspection) {
    const {profile} = inspection;
    const {processes} = profile;
    const {cards, choose} = ownersAndFunctions(inspection, {
        noun: "process",
        title: "Processes",
        sheet: processes,
        rows: processes.rows().filter(row => !processes.numbers("idle")[row]),
        columns: processColumns(profile),
        subtotals: profile.processSubtotals,
        nameOf: row => `${processes.texts("program")[row]}, ${profile.processName(row)}`,
    });
    if (!profile.ranks.count)
        return cards;
    const ranks = ranksCard(profile, process => {
        choose(process);
        cards[1].scrollIntoView({block: "nearest"});
    });
    return [ranks, spreadCard(inspection), ...cards];
}
