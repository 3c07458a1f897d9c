// A function's callers or callees, by source line.

import {countColumn, functionColumn, functionLabel, timeColumn, withFigures} from "./columns.js";
import {element} from "./dom.js";
import {NONE} from "./sheet.js";
import {siteLabel} from "./slowest.js";
import {Table} from "./table.js";

/** @typedef {"caller" | "callee"} Role of the functions that are listed */

/**
 * A caller that is not timed can still have a name, from its site.
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 * @param {number} site
 */
export function callLabel(profile, fn, site) {
    if (site === NONE)
        return functionLabel(profile, fn);
    const untimedName = fn === NONE && profile.sites.label(site);
    return element("div", {},
        untimedName ? element("em", {}, `${untimedName} (untimed)`) : functionLabel(profile, fn),
        siteLabel(profile, site));
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} fn
 * @param {Role} role
 */
export function callsTable(inspection, fn, role) {
    const {profile} = inspection;
    const [others, callees, sites, calls, totals, running] =
        [role, "callee", "site", "calls", "total", "cpu"].map(name => profile.calls.numbers(name));
    const rows = profile.calls.rowsWhere(role === "caller" ? "callee" : "caller", fn);
    const byRunning = rows.every(row => !Number.isNaN(running[row]) || !(totals[row] > 0));
    return new Table({
        label: `${role}s`,
        columns: withFigures([
            {...functionColumn(profile, row => others[row]),
                show: row => callLabel(profile, others[row], sites[row])},
            countColumn("Calls", calls),
            timeColumn("CPU", running),
            timeColumn("Total", totals, row => profile.isEstimated(callees[row])),
        ], rows),
        sortBy: byRunning ? "CPU" : "Total",
        pageSize: 5,
        whenEmpty: `No timed ${role}.`,
        choose: row => inspection.open(others[row]),
    }, rows).element;
}
