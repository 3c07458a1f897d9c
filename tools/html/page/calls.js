// A function's callers or callees, by source line.

import {countColumn, functionColumn, functionLabel, timeColumn} from "./columns.js";
import {element, hint} from "./dom.js";
import {NONE} from "./sheet.js";
import {siteLabel} from "./slowest.js";
import {Table} from "./table.js";

/** @typedef {"caller" | "callee"} Role of the functions that are listed */
/** @typedef {{other: number, callee: number, site: number, calls: number, total: number}} Line */

/**
 * A caller that is not timed can still have a name, from its site.
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 * @param {number} site
 */
function callLabel(profile, fn, site) {
    if (site === NONE)
        return functionLabel(profile, fn);
    const untimedName = fn === NONE && profile.sites.texts("function")[site];
    return element("div", {},
        untimedName ? element("em", {}, `${untimedName} (untimed)`) : functionLabel(profile, fn),
        siteLabel(profile, site));
}

/**
 * Inlining and unrolling give one line several sites, which are added up.
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 * @param {Role} role
 */
function callsByLine({calls: sheet, sites}, fn, role) {
    /** @type {Map<string, Line>} */
    const lines = new Map();
    for (const row of sheet.rowsWhere(role === "caller" ? "callee" : "caller", fn)) {
        const [other, callee, site, calls, total] =
            [role, "callee", "site", "calls", "total"].map(name => sheet.numbers(name)[row]);
        const key = `${other} ${sites.texts("place")[site]}`;
        const line = lines.get(key) || {other, callee, site, calls: 0, total: 0};
        lines.set(key, {...line, calls: line.calls + calls, total: line.total + total});
    }
    return [...lines.values()];
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} fn
 * @param {Role} role
 */
export function callsTable(inspection, fn, role) {
    const {profile} = inspection;
    const lines = callsByLine(profile, fn, role);
    const table = new Table({
        label: `${role}s`,
        columns: [
            {...functionColumn(profile, row => lines[row].other),
                show: row => callLabel(profile, lines[row].other, lines[row].site)},
            countColumn("Calls", lines.map(line => line.calls)),
            timeColumn("Total", lines.map(line => line.total),
                row => profile.isEstimated(lines[row].callee)),
        ],
        sortBy: "Total",
        pageSize: 5,
        whenEmpty: `No timed ${role}.`,
        choose: row => inspection.open(lines[row].other),
    }, [...lines.keys()]);
    const nested = lines.some(({callee, total}) => total > 1.01 * profile.figure(callee, "total"));
    return element("div", {}, table.element,
        hint(nested ? "These totals count each recursive call, also one inside another." : ""));
}
