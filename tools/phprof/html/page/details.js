// Everything about the chosen function: a panel beside the views, or over them when narrow.

import {callsTable} from "./calls.js";
import {changeDetails} from "./comparison.js";
import {element, figureList, hint} from "./dom.js";
import {Drawer} from "./drawer.js";
import {readFigures} from "./figures.js";
import {formatCount, formatCountOf, formatPercent, formatTime} from "./format.js";
import {histogram} from "./histogram.js";
import {NONE} from "./sheet.js";
import {slowestCalls} from "./slowest.js";
import {valueSections} from "./values.js";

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
function twinsOf(profile, fn) {
    const twins = profile.functions.texts("twins")[fn];
    return twins ? hint(`Shares its code with these, and counts their calls too: ${twins}`) : "";
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 */
function figuresOf(profile, fn) {
    return figureList(readFigures().filter(({key}) => !Number.isNaN(profile.figure(fn, key)))
        .map(({key, heading, format}) =>
            [heading, format(profile.figure(fn, key), profile.isEstimated(fn, key))]));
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
    if (profile.kind(fn) === "sampled") {
        caveats.push("Only the sampler saw it, so its calls are not counted.");
    } else if (figure("timed_calls") < figure("calls")) {
        const calls = formatCountOf(figure("calls"), "call");
        caveats.push(`Timed: ${formatCount(figure("timed_calls"))} of ${calls}.`);
    }
    if (profile.isEstimated(fn))
        caveats.push(`The total is an estimate, ± ${formatTime(figure("total_error"))}.`);
    if (figure("self") > 0 && !Number.isNaN(figure("self_probe"))) {
        const [self, total] =
            ["self", "total"].map(name => formatPercent(figure(`${name}_probe`) / figure(name)));
        caveats.push(`Probe cost can be ${self} of self and ${total} of total time.`);
    }
    return hint(caveats.join(" "));
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} fn
 */
function sectionsOf(inspection, fn) {
    const {profile} = inspection;
    const sections = valueSections(profile, fn);
    const isTimed = profile.functions.numbers("timed")[fn];
    if (isTimed)
        sections.push(["Time per call", histogram(profile, fn)]);
    if (!profile.isStretch && !["timer", "span", "phase", ""].includes(profile.kind(fn))) {
        sections.push(
            ["Callers", callsTable(inspection, fn, "caller")],
            ["Callees", callsTable(inspection, fn, "callee")]);
    }
    if (isTimed)
        sections.push(["Slowest calls", slowestCalls(inspection, fn)]);
    return sections.map(([title, body]) =>
        element("section", {"aria-label": title}, element("h3", {}, title), body));
}

/** @param {import("./inspection.js").Inspection} inspection */
export function detailsPanel(inspection) {
    const {profile} = inspection;
    const panel = element("aside", {class: "card details", tabindex: "-1", "aria-label": "Details"},
        hint("Choose a function to see its details."));
    const drawer = new Drawer(panel);
    inspection.afterChoice.push(() => {
        const {chosen: fn, chosenChange} = inspection;
        if (fn === NONE) {
            drawer.fill(element("code", {}, profile.changes.label(chosenChange)),
                ...changeDetails(profile.changes, chosenChange));
            return;
        }
        const origin = [profile.kind(fn), profile.module(fn)].filter(Boolean).join(" in ");
        drawer.fill(element("code", {}, profile.shortName(fn)),
            hint(origin), fullName(profile, fn), twinsOf(profile, fn), figuresOf(profile, fn),
            caveatsOf(profile, fn), ...sectionsOf(inspection, fn));
    });
    inspection.afterOpening.push(() => drawer.open());
    return drawer;
}
