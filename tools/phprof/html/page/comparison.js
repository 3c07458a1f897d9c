// What changed between the base runs and these, as `phprof diff` judges it.

import {minor, numberColumn, timeColumn} from "./columns.js";
import {card, element, hint} from "./dom.js";
import {readFigures} from "./figures.js";
import {
    formatChange, formatCount, formatCountOf, formatPercent, formatTime, marked,
} from "./format.js";
import {Sheet, WHOLE_RUN} from "./sheet.js";
import {noticeList} from "./summary.js";
import {Table} from "./table.js";

/** Its rows are the base side and the new side; it has none without --base. */
export function readSides() {
    return new Sheet(WHOLE_RUN, "sides");
}

/** @param {string} verdict */
function verdictTag(verdict) {
    return element("span", {class: "tag", "data-verdict": verdict}, verdict);
}

/**
 * @param {Sheet} changes
 * @returns {import("./table.js").Column[]}
 */
function changeColumns(changes) {
    const [names, shortNames, callers, verdicts] =
        ["name", "short_name", "caller", "verdict"].map(name => changes.texts(name));
    /** @param {number} row */
    const isEstimated = row => changes.numbers("estimated")[row] === 1;
    const ratios = readFigures().filter(({compared}) => compared)
        .sort((a, b) => a.compared - b.compared)
        .map(({key, exact, format}) => numberColumn(
            `Δ ${key}`, changes.numbers(`${key}_change_percent`), (percent, row) => {
                const sides = ["base", "new"].map(side => changes.numbers(`${side}_${key}`)[row]);
                return element("span", {title: sides.map(one => format(one, false)).join(" → ")},
                    marked(formatChange(percent / 100), !exact && isEstimated(row)));
            }));
    return [
        {title: "Function", style: "name", text: row => names[row],
            show: row => element("code", {title: names[row]}, shortNames[row] || names[row],
                callers[row] && element("span", {class: "aside"}, ` from ${callers[row]}`))},
        {title: "Verdict", text: row => verdicts[row], show: row => verdictTag(verdicts[row])},
        minor(timeColumn("Base total", changes.numbers("base_total"), isEstimated)),
        minor(timeColumn("New total", changes.numbers("new_total"), isEstimated)),
        ...ratios.filter(({title}) => title === "Δ total"),
        minor(numberColumn("Noise", changes.numbers("percent_noise"),
            percent => formatPercent(percent / 100))),
        ...ratios.filter(({title}) => title !== "Δ total").map(minor),
    ];
}

/** @param {string[]} verdicts */
function verdictCounts(verdicts) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const verdict of verdicts)
        counts.set(verdict, (counts.get(verdict) || 0) + 1);
    return element("p", {class: "verdicts"}, ...[...counts].map(([verdict, count]) =>
        element("span", {}, `${formatCount(count)} `, verdictTag(verdict))));
}

/** All timed functions together, where that is known. */
function wholeChange() {
    const whole = new Sheet(WHOLE_RUN, "whole");
    if (!whole.count)
        return "";
    const [base, current] = ["base_total", "new_total"]
        .map(name => formatTime(whole.numbers(name)[0], whole.numbers("estimated")[0] === 1));
    const change = formatChange(whole.numbers("total_change_percent")[0] / 100);
    return element("p", {}, `In timed functions: ${base} → ${current} (${change}) `,
        verdictTag(whole.texts("verdict")[0]));
}

/** @param {import("./inspection.js").Inspection} inspection */
export function comparisonView(inspection) {
    const changes = new Sheet(WHOLE_RUN, "changes");
    const [names, modules] = ["name", "module"].map(name => changes.texts(name));
    const foundRows = () =>
        changes.rows().filter(row => inspection.matches(names[row], modules[row]));
    const table = new Table({
        label: "Comparison",
        columns: changeColumns(changes),
        choose: row => inspection.open(inspection.profile.find(names[row], modules[row])),
    }, foundRows());
    inspection.afterSearch.push(() => table.setRows(foundRows()));
    const [base, current] = readSides().numbers("runs");
    const runs = element("span", {class: "aside"},
        `${formatCountOf(current, "new run")} against ${formatCountOf(base, "base run")}`);
    return [card("Comparison", [runs], wholeChange(), noticeList(new Sheet(WHOLE_RUN, "warnings")),
        verdictCounts(changes.texts("verdict")), table.element,
        hint("Figures are medians over a side's runs. Noise is the least change that counts."))];
}
