// A function's slowest calls, each with what took its time, and the path or stack that led to it.

import {countColumn, functionColumn, functionLabel, timeColumn} from "./columns.js";
import {button, element, figureList, hint} from "./dom.js";
import {formatCount, formatTime, formatTimeOfDay} from "./format.js";
import {NONE} from "./sheet.js";
import {Table} from "./table.js";
import {valueLabel} from "./values.js";

const MOST_FRAMES = 200;
const NOTABLE_PART = 0.01;

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} site
 */
export function siteLabel({sites}, site) {
    return element("small", {class: "site"}, sites.texts("place")[site]);
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} site
 */
function siteFrame(profile, site) {
    return element("li", {},
        element("code", {title: profile.sites.texts("name")[site]}, profile.sites.label(site)), " ",
        siteLabel(profile, site));
}

/**
 * The call's site may be in an untimed function, below its nearest timed caller.
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} call
 */
function framesOf(inspection, call) {
    const {profile} = inspection;
    const {frames, sites, slowest} = profile;
    const stack = frames.rowsWhere("call", call).map(row => frames.numbers("site")[row]);
    if (stack.length)
        return stack.map(site => siteFrame(profile, site));
    const callers = profile.path(slowest.numbers("node")[call]).slice(1);
    const items = callers.slice(0, MOST_FRAMES).map(fn => element("li", {},
        button(functionLabel(profile, fn), () => inspection.open(fn), {class: "link"})));
    if (callers.length > MOST_FRAMES)
        items.push(element("li", {}, `and ${formatCount(callers.length - MOST_FRAMES)} more`));
    const site = slowest.numbers("site")[call];
    if (site === NONE)
        return items;
    if (callers.length && profile.isCalled(callers[0], sites.texts("name")[site]))
        items[0].append(" ", siteLabel(profile, site));
    else
        items.unshift(siteFrame(profile, site));
    return items;
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} call
 */
function insideOf(inspection, call) {
    const {profile} = inspection;
    const [duration, missing] =
        ["duration", "missing"].map(name => profile.slowest.numbers(name)[call]);
    const [callees, calls, totals, selves] =
        ["function", "calls", "total", "self"].map(name => profile.inside.numbers(name));
    const table = new Table({
        label: "inside",
        columns: [functionColumn(profile, row => callees[row]), countColumn("Calls", calls),
            timeColumn("Total", totals), timeColumn("Self", selves)],
        sortBy: "Total",
        pageSize: 10,
        whenEmpty: missing === 0 ? "No timed callee." : "Its callees were not recorded.",
        choose: row => inspection.open(callees[row]),
    }, profile.inside.rowsWhere("call", call)).element;
    return missing > NOTABLE_PART * duration ?
        [table, hint(`Calls that ended in its first ${formatTime(missing)} may be missing.`)] :
        [table];
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} call
 */
function contentsOf(inspection, call) {
    const {profile} = inspection;
    const [start, blocked, preempted] =
        ["start", "blocked", "preempted"].map(name => profile.slowest.numbers(name)[call]);
    const unixMs = profile.origin.numbers("unix_us")[0] / 1e3 + start / 1e6;
    const frames = framesOf(inspection, call);
    return [
        hint(`Began on ${formatTimeOfDay(unixMs)}, local time.`),
        figureList([["Blocked", formatTime(blocked)], ["Preempted", formatTime(preempted)]]),
        ...insideOf(inspection, call),
        frames.length ? element("ol", {class: "stack"}, ...frames) : hint("No timed caller."),
    ];
}

/**
 * There may be thousands, so each is filled when it is first opened.
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} call
 */
function slowCall(inspection, call) {
    const {profile} = inspection;
    const [duration, start, thread, tid] =
        ["duration", "start", "thread", "tid"].map(name => profile.slowest.numbers(name)[call]);
    const process = profile.threads.numbers("process")[thread];
    const place = [profile.threadName(thread, tid)];
    if (profile.processes.count > 1 && thread !== NONE)
        place.push(profile.processName(process));
    const summary = element("summary", {}, element("strong", {}, formatTime(duration)),
        ` at ${formatTime(start)} in ${place.join(", ")}`);
    if (profile.slowest.texts("value")[call])
        summary.append(", with ", valueLabel(profile.slowest.texts("value")[call]));
    summary.addEventListener("click", () => summary.after(...contentsOf(inspection, call)),
        {once: true});
    return element("details", {}, summary);
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} fn
 */
export function slowestCalls(inspection, fn) {
    const calls = inspection.profile.slowest.rowsWhere("function", fn);
    if (!calls.length)
        return hint("None was recorded.");
    return element("div", {}, ...calls.map(call => slowCall(inspection, call)));
}
