// What changed between the base runs and these, as `phprof diff` judges it.

import {minor, numberColumn, spare, textColumn, timeColumn} from "./columns.js";
import {card, element, figureList, hint, nameLabel} from "./dom.js";
import {readFigures} from "./figures.js";
import {
    formatChange, formatCount, formatCountOf, formatPercent, formatTime, marked,
} from "./format.js";
import {NONE, Sheet} from "./sheet.js";
import {noticeList} from "./summary.js";
import {Table} from "./table.js";

const MAIN_RATIOS = ["Δ calls", "Δ cpu"];

function comparedFigures() {
    return readFigures().filter(({compared, heading}) => compared && heading)
        .sort((a, b) => a.compared - b.compared);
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
    const [names, callers, verdicts, causes] =
        ["name", "caller", "verdict", "cause"].map(name => changes.texts(name));
    /** @param {number} row */
    const isEstimated = row => changes.numbers("estimated")[row] === 1;
    const ratios = comparedFigures()
        .map(({key, exact, format}) => numberColumn(
            `Δ ${key}`, changes.numbers(`${key}_change_percent`), (percent, row) => {
                const sides = ["base", "new"].map(side => changes.numbers(`${side}_${key}`)[row]);
                return element("span", {title: sides.map(one => format(one, false)).join(" → ")},
                    marked(formatChange(percent / 100), !exact && isEstimated(row)));
            }));
    return [
        {title: "Function", style: "name", text: row => names[row],
            show: row => element("span", {}, nameLabel(changes.label(row), names[row]),
                callers[row] && element("span", {class: "aside"}, ` from ${callers[row]}`))},
        {title: "Verdict", text: row => verdicts[row], show: row => verdictTag(verdicts[row])},
        numberColumn("By", changes.numbers("percent_slower"),
            (percent, row) => marked(formatChange(percent / 100), isEstimated(row))),
        numberColumn("Noise", changes.numbers("percent_noise"), (percent, row) =>
            (changes.numbers("is_noisier")[row] ? ">" : "") + formatPercent(percent / 100)),
        textColumn("Cause", row => causes[row]),
        timeColumn("Base time", changes.numbers("base_time"), isEstimated),
        timeColumn("New time", changes.numbers("new_time"), isEstimated),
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

/** @param {Sheet} whole all functions together, where that is known */
function wholeChange(whole) {
    if (!whole.count)
        return "";
    const [base, current] = ["base_time", "new_time"]
        .map(name => formatTime(whole.numbers(name)[0], whole.numbers("estimated")[0] === 1));
    const change = formatChange(whole.numbers("percent_slower")[0] / 100);
    return element("p", {}, `In ${whole.texts("name")[0]}: ${base} → ${current} (${change}) `,
        verdictTag(whole.texts("verdict")[0]));
}

/**
 * For the panel: what the comparison has on a function that the shown run lacks, or has twice.
 * @param {Sheet} changes
 * @param {number} row
 */
export function changeDetails(changes, row) {
    const isEstimated = changes.numbers("estimated")[row] === 1;
    const sides = [["base", "Base runs"], ["new", "New runs"]].map(([side, title]) => {
        /** @type {[string, string][]} */
        const figures = comparedFigures()
            .map(figure => ({...figure, value: changes.numbers(`${side}_${figure.key}`)[row]}))
            .filter(({value}) => !Number.isNaN(value))
            .map(({heading, format, value}) => [heading, format(value, isEstimated)]);
        return element("section", {"aria-label": title}, element("h3", {}, title),
            figures.length ? figureList(figures) : hint("It was not seen."));
    });
    const [verdict, module] = ["verdict", "module"].map(name => changes.texts(name)[row]);
    return [hint(verdictTag(verdict), module && ` in ${module}`), ...sides];
}

/** @param {import("./inspection.js").Inspection} inspection */
export function comparisonView(inspection) {
    const {profile} = inspection;
    const {changes, scope} = profile;
    const [names, modules, callers, verdicts] =
        ["name", "module", "caller", "verdict"].map(name => changes.texts(name));
    const foundRows = () => changes.rows().filter(row => inspection.matches(
        names[row], changes.label(row), modules[row], callers[row] && `from ${callers[row]}`));
    const table = new Table({
        label: "Comparison",
        columns: changeColumns(changes),
        choose(row) {
            const fn = verdicts[row] === "vanished" ? NONE : profile.find(names[row], modules[row]);
            return fn === NONE ? inspection.openChange(row) : inspection.open(fn);
        },
    }, foundRows());
    inspection.afterSearch.push(() => table.setRows(foundRows()));
    const [base, current] = profile.sides.numbers("runs");
    const runs = element("span", {class: "aside"},
        `${formatCountOf(current, "new run")} against ${formatCountOf(base, "base run")}`);
    return [card("Comparison", [runs], wholeChange(new Sheet(scope, "whole")),
        noticeList(new Sheet(scope, "warnings")),
        verdictCounts(verdicts), table.element,
        hint("Time is running and blocked time with callees, as the median of a side's runs. " +
            "Noise is the least change that counts."))];
}
