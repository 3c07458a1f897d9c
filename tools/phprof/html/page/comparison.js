// What changed between the base runs and these, as `phprof diff` judges it.

import {minor, numberColumn, spare, textColumn, timeColumn} from "./columns.js";
import {card, element, hint} from "./dom.js";
import {readFigures} from "./figures.js";
import {
    formatChange, formatCount, formatCountOf, formatPercent, formatTime, marked,
} from "./format.js";
import {Sheet, WHOLE_RUN} from "./sheet.js";
import {noticeList} from "./summary.js";
import {Table} from "./table.js";

const MAIN_RATIOS = ["Δ calls", "Δ cpu"];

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
    const [names, shortNames, callers, verdicts, causes] =
        ["name", "short_name", "caller", "verdict", "cause"].map(name => changes.texts(name));
    /** @param {number} row */
    const isEstimated = row => changes.numbers("estimated")[row] === 1;
    const ratios = readFigures().filter(({compared, heading}) => compared && heading)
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
        numberColumn("By", changes.numbers("percent_slower"),
            (percent, row) => marked(formatChange(percent / 100), isEstimated(row))),
        minor(numberColumn("Noise", changes.numbers("percent_noise"),
            percent => formatPercent(percent / 100))),
        minor(textColumn("Cause", row => causes[row])),
        minor(timeColumn("Base time", changes.numbers("base_time"), isEstimated)),
        minor(timeColumn("New time", changes.numbers("new_time"), isEstimated)),
        ...ratios.filter(({title}) => MAIN_RATIOS.includes(title)).map(minor),
        ...ratios.filter(({title}) => !MAIN_RATIOS.includes(title)).map(spare),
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

/** All functions together, where that is known. */
function wholeChange() {
    const whole = new Sheet(WHOLE_RUN, "whole");
    if (!whole.count)
        return "";
    const [base, current] = ["base_time", "new_time"]
        .map(name => formatTime(whole.numbers(name)[0], whole.numbers("estimated")[0] === 1));
    const change = formatChange(whole.numbers("percent_slower")[0] / 100);
    return element("p", {}, `In ${whole.texts("name")[0]}: ${base} → ${current} (${change}) `,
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
        hint("Time is running and blocked time with callees, as the median of a side's runs. " +
            "Noise is the least change that counts."))];
}
