// A function's slowest calls, each with the path or the full stack that led to it.

import {functionLabel} from "./columns.js";
import {button, element, hint} from "./dom.js";
import {formatCount, formatTime} from "./format.js";
import {NONE} from "./sheet.js";

const MOST_FRAMES = 200;

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} site
 */
export function siteLabel({sites}, site) {
    return element("small", {class: "site"}, sites.texts("place")[site]);
}

/**
 * @param {import("./inspection.js").Inspection} inspection
 * @param {number} call
 */
function framesOf(inspection, call) {
    const {profile} = inspection;
    const {frames, sites, slowest} = profile;
    const stack = frames.rowsWhere("call", call).map(row => frames.numbers("site")[row]);
    if (stack.length) {
        return stack.map(site => element("li", {},
            element("code", {}, sites.texts("function")[site]), " ", siteLabel(profile, site)));
    }
    const callers = profile.path(slowest.numbers("node")[call]).slice(1);
    const items = callers.slice(0, MOST_FRAMES).map(fn => element("li", {},
        button(functionLabel(profile, fn), () => inspection.open(fn), {class: "link"})));
    if (callers.length > MOST_FRAMES)
        items.push(element("li", {}, `and ${formatCount(callers.length - MOST_FRAMES)} more`));
    const site = slowest.numbers("site")[call];
    return site === NONE ? items : [element("li", {}, siteLabel(profile, site)), ...items];
}

/**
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
    const frames = framesOf(inspection, call);
    return element("details", {},
        element("summary", {}, element("strong", {}, formatTime(duration)),
            ` at ${formatTime(start)} in ${place.join(", ")}`),
        frames.length ? element("ol", {class: "stack"}, ...frames) : hint("No timed caller."));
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
