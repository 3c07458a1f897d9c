// A function's figures for each value of --by or phprof_label, and the callers of the chosen one.

import {callLabel} from "./calls.js";
import {countColumn, timeColumn, withFigures} from "./columns.js";
import {element, hint} from "./dom.js";
import {Table} from "./table.js";

const LONGEST_LABEL = 48;

/** @param {string} text */
export function valueLabel(text) {
    const characters = [...text];
    return element("code", {title: text}, characters.length > LONGEST_LABEL ?
        `${characters.slice(0, LONGEST_LABEL).join("")}…` : text || "\"\"");
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} value
 */
function valueCallers(profile, value) {
    const [callers, sites, calls, totals] =
        ["caller", "site", "calls", "total"].map(name => profile.valueCallers.numbers(name));
    return new Table({
        label: "callers of the value",
        columns: [
            {title: "Called from", style: "name",
                show: row => callLabel(profile, callers[row], sites[row])},
            countColumn("Calls", calls),
            timeColumn("Total", totals),
        ],
        sortBy: "Total",
        pageSize: 5,
        whenEmpty: "Its callers are not known.",
    }, profile.valueCallers.rowsWhere("value", value)).element;
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number[]} rows of one function and key
 */
function valuesTable(profile, rows) {
    const {values} = profile;
    const texts = values.texts("value");
    const callers = element("div", {}, hint("Choose a value to see its callers."));
    let chosen = NaN;
    const table = new Table({
        label: `by ${values.texts("key")[rows[0]]}`,
        columns: withFigures([
            {title: "Value", style: "name", text: row => texts[row],
                show: row => valueLabel(texts[row])},
            countColumn("Calls", values.numbers("calls")),
            countColumn("Errors", values.numbers("errors").map(errors => errors || NaN)),
            timeColumn("Total", values.numbers("total")),
            timeColumn("p99", values.numbers("p99")),
            timeColumn("Max", values.numbers("max")),
        ], rows),
        sortBy: "Total",
        pageSize: 10,
        choose: row => {
            chosen = row;
            callers.replaceChildren(hint(element("code", {}, texts[row])),
                valueCallers(profile, row));
        },
        isChosen: row => row === chosen,
    }, rows);
    return element("div", {}, table.element, callers);
}

/**
 * A title and a table for each of the function's keys.
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 * @returns {[string, HTMLElement][]}
 */
export function valueSections(profile, fn) {
    const rows = profile.values.rowsWhere("function", fn);
    const keys = profile.values.texts("key");
    return [...new Set(rows.map(row => keys[row]))]
        .map(key => [`By ${key}`, valuesTable(profile, rows.filter(row => keys[row] === key))]);
}
