// Threads, and where the chosen one spent its time.

import {idColumn, minor, nameColumn, textColumn, timeColumn} from "./columns.js";
import {formatCountOf} from "./format.js";
import {ownersAndFunctions} from "./subtotals.js";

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
        ...profile.measure.isRunning ?
            [minor(timeColumn("Blocked", threads.numbers("blocked")))] : [],
    ];
}

/** @param {import("./inspection.js").Inspection} inspection */
export function threadsView(inspection) {
    const {profile} = inspection;
    const {threads, subtotals} = profile;
    const idle = profile.processes.numbers("idle");
    return ownersAndFunctions(inspection, {
        noun: "thread",
        title: "Threads",
        sheet: threads,
        rows: threads.rows().filter(row => !idle[threads.numbers("process")[row]]),
        columns: threadColumns(profile),
        subtotals,
        nameOf: row =>
            poolName(profile, row) || profile.threadName(row, threads.numbers("tid")[row]),
    }).cards;
}
