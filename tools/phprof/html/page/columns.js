// The kinds of column and of table that several views share.

import {element, meter, nameLabel} from "./dom.js";
import {NO_FIGURE, formatCount, formatPercent, formatTime} from "./format.js";
import {NONE} from "./sheet.js";
import {Table} from "./table.js";

/** @typedef {import("./table.js").Column} Column */
/** @typedef {(row: number) => boolean} IsEstimated */

/**
 * @param {string} title
 * @param {ArrayLike<number>} values
 * @param {(value: number, row: number) => import("./dom.js").Content} format
 * @returns {Column}
 */
export function numberColumn(title, values, format) {
    return {title, number: row => values[row], show: row => format(values[row], row)};
}

/**
 * @param {string} title
 * @param {ArrayLike<number>} values
 */
export function countColumn(title, values) {
    return numberColumn(title, values, formatCount);
}

/**
 * @param {string} title
 * @param {ArrayLike<number>} values
 */
export function idColumn(title, values) {
    return numberColumn(title, values, id => Number.isNaN(id) ? NO_FIGURE : String(id));
}

/**
 * @param {string} title
 * @param {ArrayLike<number>} values
 * @param {IsEstimated} isEstimated
 */
export function timeColumn(title, values, isEstimated = () => false) {
    return numberColumn(title, values, (ns, row) => formatTime(ns, isEstimated(row)));
}

/**
 * @param {string} title
 * @param {ArrayLike<number>} values
 * @param {number} whole
 * @param {IsEstimated} isEstimated
 */
export function shareColumn(title, values, whole, isEstimated) {
    const column = numberColumn(title, values,
        (value, row) => meter(value / whole, formatPercent(value / whole, isEstimated(row))));
    return {...column, style: "share"};
}

/**
 * Times with bars, of which the longest is full.
 * @param {string} title
 * @param {Float64Array} values
 * @param {IsEstimated} isEstimated
 */
export function barColumn(title, values, isEstimated) {
    const longest = values.reduce((most, value) => Math.max(most, value || 0), 0);
    const column = numberColumn(title, values,
        (ns, row) => meter(ns / longest, formatTime(ns, isEstimated(row))));
    return {...column, style: "wide"};
}

/**
 * @param {string} title
 * @param {(row: number) => string} text
 * @returns {Column}
 */
export function textColumn(title, text) {
    return {title, text, show: row => element("span", {title: text(row)}, text(row))};
}

/**
 * The column that takes the spare width.
 * @param {string} title
 * @param {(row: number) => string} text
 */
export function nameColumn(title, text) {
    return {...textColumn(title, text), style: "name"};
}

/**
 * The same column, left out where the table is narrow.
 * @param {Column} column
 */
export function minor(column) {
    return {...column, style: "minor"};
}

/**
 * The same column, shown only where the table is wide.
 * @param {Column} column
 */
export function spare(column) {
    return {...column, style: "spare"};
}

/**
 * Without the columns in which no row has a figure.
 * @param {Column[]} columns
 * @param {number[]} rows
 */
export function withFigures(columns, rows) {
    return columns.filter(({number}) => !number || rows.some(row => !Number.isNaN(number(row))));
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 */
export function functionLabel(profile, fn) {
    if (fn === NONE)
        return element("em", {}, "untimed code");
    const label = nameLabel(profile.shortName(fn), profile.name(fn));
    if (!profile.module(fn) && profile.kind(fn))
        label.prepend(element("small", {class: "tag"}, profile.kind(fn)));
    return label;
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {(row: number) => number} functionOf
 * @returns {Column}
 */
export function functionColumn(profile, functionOf) {
    return {
        title: "Function",
        style: "name",
        text: row => functionOf(row) === NONE ? "" :
            `${profile.name(functionOf(row))} ${profile.functions.texts("twins")[functionOf(row)]}`
                .trimEnd(),
        show: row => functionLabel(profile, functionOf(row)),
    };
}

/**
 * A table whose rows stand for functions: it follows the search, and opens their details.
 * @param {import("./inspection.js").Inspection} inspection
 * @param {import("./table.js").TableOptions} options
 * @param {(row: number) => number} functionOf
 * @param {() => number[]} allRows
 */
export function functionTable(inspection, options, functionOf, allRows) {
    const foundRows = () => allRows().filter(row => inspection.isFound(functionOf(row)));
    const table = new Table({
        ...options,
        columns: [functionColumn(inspection.profile, functionOf), ...options.columns],
        choose: row => inspection.open(functionOf(row)),
        isChosen: row => functionOf(row) === inspection.chosen,
    }, foundRows());
    const reload = () => table.setRows(foundRows());
    inspection.afterSearch.push(reload);
    inspection.afterChoice.push(() => table.markChosen());
    return {table, reload};
}
