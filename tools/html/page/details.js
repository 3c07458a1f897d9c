// Everything about the chosen function: a panel beside the views, or over them when narrow.

import {countColumn, functionColumn, functionLabel, timeColumn} from "./columns.js";
import {button, element, figureList, hint, onKeys} from "./dom.js";
import {formatCount, formatCountOf, formatPercent, formatTime} from "./format.js";
import {histogram} from "./histogram.js";
import {NONE} from "./sheet.js";
import {siteLabel, slowestCalls} from "./slowest.js";
import {Table} from "./table.js";

const TIME_FIGURES = [
    ["Total", "total"], ["Self", "self"], ["Mean", "mean"], ["Std. dev.", "stddev"],
    ["Geo. mean", "geomean"], ["Min", "min"], ["p50", "p50"], ["p90", "p90"], ["p99", "p99"],
    ["p99.9", "p999"], ["Max", "max"],
];

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 */
function fullName(profile, fn) {
    if (profile.name(fn) === profile.shortName(fn))
        return "";
    return element("details", {},
        element("summary", {}, "Full name"), element("code", {}, profile.name(fn)));
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 */
function figuresOf(profile, fn) {
    /** @type {[string, string][]} */
    const figures = [["Calls", formatCount(profile.figure(fn, "calls"))]];
    for (const [label, column] of TIME_FIGURES)
        figures.push([label, profile.time(fn, column)]);
    if (!Number.isNaN(profile.figure(fn, "cpu")))
        figures.push(["CPU time", profile.time(fn, "cpu")]);
    return figureList(figures);
}

/**
 * How far the figures can be trusted.
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 */
function caveatsOf(profile, fn) {
    /** @param {string} name */
    const figure = name => profile.figure(fn, name);
    const caveats = [];
    if (figure("timed_calls") < figure("calls")) {
        const calls = formatCountOf(figure("calls"), "call");
        caveats.push(`Timed: ${formatCount(figure("timed_calls"))} of ${calls}.`);
    }
    if (profile.isEstimated(fn))
        caveats.push(`The total is an estimate, ± ${formatTime(figure("error"))}.`);
    if (figure("self") > 0) {
        const [self, total] =
            ["self", "total"].map(name => formatPercent(figure(`${name}_probe`) / figure(name)));
        caveats.push(`Probe cost can be ${self} of self and ${total} of total time.`);
    }
    return hint(caveats.join(" "));
}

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
 * @param {import("./inspection.js").Inspection} inspection
 * @param {"caller" | "callee"} role of the functions that are listed
 * @param {number[]} rows of the calls sheet
 */
function callsTable(inspection, role, rows) {
    const {profile} = inspection;
    const [others, callees, sites, calls, totals] =
        [role, "callee", "site", "calls", "total"].map(name => profile.calls.numbers(name));
    const table = new Table({
        label: `${role}s`,
        columns: [
            {...functionColumn(profile, row => others[row]),
                show: row => callLabel(profile, others[row], sites[row])},
            countColumn("Calls", calls),
            timeColumn("Total", totals, row => profile.isEstimated(callees[row])),
        ],
        sortBy: "Total",
        pageSize: 5,
        whenEmpty: `No timed ${role}.`,
        choose: row => inspection.open(others[row]),
    }, rows);
    const nested = rows.some(row => totals[row] > profile.figure(callees[row], "total") + 1);
    return element("div", {}, table.element,
        hint(nested ? "These totals count each recursive call, also one inside another." : ""));
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} fn
 */
function sectionsOf(inspection, fn) {
    const {profile} = inspection;
    /** @type {[string, HTMLElement][]} */
    const sections = [["Time per call", histogram(profile, fn)]];
    if (!profile.isFlat(fn)) {
        sections.push(
            ["Callers", callsTable(inspection, "caller", profile.calls.rowsWhere("callee", fn))],
            ["Callees", callsTable(inspection, "callee", profile.calls.rowsWhere("caller", fn))]);
    }
    sections.push(["Slowest calls", slowestCalls(inspection, fn)]);
    return sections.map(([title, body]) =>
        element("section", {"aria-label": title}, element("h3", {}, title), body));
}

/** @param {import("./inspection.js").Inspection} inspection */
export function detailsPanel(inspection) {
    const {profile} = inspection;
    const panel = element("aside", {class: "card details", tabindex: "-1", "aria-label": "Details"},
        hint("Choose a function to see its details."));
    /** @type {Element | null} */
    let opener = null;

    function close() {
        panel.classList.remove("open");
        if (opener instanceof HTMLElement)
            opener.focus();
    }

    inspection.afterChoice.push(() => {
        const fn = inspection.chosen;
        const hadFocus = panel.contains(document.activeElement);
        const origin = [profile.kind(fn), profile.module(fn)].filter(Boolean).join(" in ");
        panel.replaceChildren(
            element("header", {}, element("h2", {}, element("code", {}, profile.shortName(fn))),
                button("Close", close, {class: "close"})),
            hint(origin), fullName(profile, fn), figuresOf(profile, fn),
            caveatsOf(profile, fn), ...sectionsOf(inspection, fn));
        panel.scrollTop = 0;
        if (hadFocus)
            panel.focus({preventScroll: true});
    });
    inspection.afterOpening.push(() => {
        if (!panel.contains(document.activeElement))
            opener = document.activeElement;
        panel.classList.add("open");
        panel.focus({preventScroll: true});
    });
    onKeys(panel, {Escape: close});
    return panel;
}
