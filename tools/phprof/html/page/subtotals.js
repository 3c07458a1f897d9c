// A table of threads or processes, and under it the functions of the chosen one.

import {addressedRow, follow, remember} from "./address.js";
import {
    barColumn, countColumn, functionTable, minor, shareColumn, timeColumn, withFigures,
} from "./columns.js";
import {card, element, hint} from "./dom.js";
import {formatCount} from "./format.js";
import {Table} from "./table.js";

/**
 * @typedef {object} Owners
 * @property {"thread" | "process"} noun
 * @property {string} title
 * @property {import("./sheet.js").Sheet} sheet
 * @property {number[]} rows those that are listed
 * @property {import("./table.js").Column[]} columns before those for calls and time
 * @property {import("./sheet.js").Sheet} subtotals
 * @property {(row: number) => string} nameOf
 */

/**
 * @param {import("./profile.js").Profile} profile
 * @param {import("./sheet.js").Sheet} subtotals
 */
function subtotalColumns(profile, subtotals) {
    const {measure} = profile;
    const [functions, selves] = ["function", measure.self].map(name => subtotals.numbers(name));
    /** @param {number} row */
    const isEstimated = row => profile.isEstimated(functions[row], measure.self);
    return withFigures([
        {...shareColumn("Share", selves, measure.whole, isEstimated),
            help: "Its time without callees, as a share of the whole run's."},
        timeColumn(measure.isRunning ? "Self CPU" : "Self", selves, isEstimated),
        countColumn("Calls", subtotals.numbers("calls")),
        minor(timeColumn("Blocked", subtotals.numbers("blocked"))),
        minor(timeColumn("Total", subtotals.numbers("total"),
            row => profile.isEstimated(functions[row]))),
    ], subtotals.rows());
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {Owners} owners
 */
export function ownersAndFunctions(inspection, owners) {
    const {noun, title, sheet, rows, subtotals} = owners;
    const {isRunning} = inspection.profile.measure;
    const times = sheet.numbers(isRunning ? "cpu" : "timed");
    const first = rows.reduce((most, row) => times[row] > (times[most] || 0) ? row : most, rows[0]);
    const [name, omitted] = [element("span", {class: "aside"}), hint()];
    let chosen = first;

    const label = `Functions of the ${noun}`;
    const functions = functionTable(inspection,
        {label, columns: subtotalColumns(inspection.profile, subtotals), sortBy: "Share"},
        row => subtotals.numbers("function")[row], () => subtotals.rowsWhere("owner", chosen));

    /** @param {number} row */
    function choose(row) {
        chosen = row;
        remember(noun, String(row));
        name.textContent = owners.nameOf(row);
        const [kept, count] = [subtotals.rowsWhere("owner", row).length,
            sheet.numbers("functions")[row]];
        omitted.textContent = kept < count ? `The page has the busiest ${formatCount(kept)} of ` +
            `its ${formatCount(count)} functions; phprof report --view threads has all.` : "";
        functions.reload();
        table.markChosen();
    }

    const time = barColumn(isRunning ? "CPU" : "Timed", times,
        row => !isRunning && sheet.numbers("estimated")[row] === 1);
    const columns = [...owners.columns, countColumn("Calls", sheet.numbers("calls")), time];
    const table = new Table({label: title, columns, sortBy: time.title, pageSize: 10, choose,
        isChosen: row => row === chosen}, rows);
    follow(noun, row => choose(addressedRow(row, sheet.count, first)));
    const cards = [card(title, [], table.element),
        card(label, [name], functions.table.element, omitted)];
    return {cards, choose};
}
