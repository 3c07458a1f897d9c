// The run at a glance, and what the reader should know before trusting it.

import {element, figureList} from "./dom.js";
import {formatCount, formatOffset, formatTime} from "./format.js";

const WARNINGS_IN_VIEW = 3;

/**
 * Warnings come first, and fold away where they are many.
 * @param {import("./sheet.js").Sheet} notices
 */
export function noticeList(notices) {
    const [texts, commands] = ["text", "command"].map(name => notices.texts(name));
    const [advice, warnings] = ["notice", "notice warning"].map((style, isWarning) =>
        notices.rowsWhere("warning", isWarning).map(row => element("p", {class: style},
            texts[row], commands[row] && element("code", {}, commands[row]))));
    const folded = warnings.splice(WARNINGS_IN_VIEW);
    const fold = element("details", {},
        element("summary", {}, `${formatCount(folded.length)} more`));
    folded.forEach(warning => fold.append(warning));
    return element("div", {}, ...warnings, folded.length ? fold : "", ...advice);
}

/** @param {import("./profile.js").Profile} profile */
export function summaryOf(profile) {
    const {summary, ranks} = profile;
    /** @param {string} name */
    const figure = name => summary.numbers(name)[0];
    /** @type {[string, string][]} */
    const [timed, ...runningTimes] = [
        ["Timed", formatTime(figure("timed"), profile.hasEstimates)],
        ["CPU time", formatTime(figure("cpu"))],
        ["Preempted", formatTime(figure("preempted"))],
    ];
    const calls = profile.functions.numbers("calls").reduce((sum, count) => sum + (count || 0), 0);
    const figures = figureList([
        [summary.texts("phase")[0] ? "Wall time of the run" : "Wall time",
            formatTime(figure("wall"))],
        ...profile.measure.isRunning ? runningTimes : [timed],
        ["Calls", formatCount(calls)],
        ["Functions", formatCount(figure("functions"))],
        ["Threads", formatCount(figure("threads"))],
        ranks.count ? ["Ranks", formatCount(ranks.count)] :
            ["Processes", formatCount(figure("processes"))],
        ["Clock", summary.texts("clock")[0]],
        ["Probe cost", `${formatTime(figure("probe"))} a call`],
    ]);
    return [figures, noticeList(profile.notices)];
}

/** @param {import("./profile.js").Profile} profile */
export function titleOf({summary, isStretch}) {
    const [from, to] = ["from", "to"].map(name => formatOffset(summary.numbers(name)[0]));
    const program = summary.texts("program")[0];
    const [phase] = summary.texts("phase");
    const [state] = summary.texts("state");
    return [
        element("h1", {}, program),
        ...phase ? [element("span", {class: "tag"}, `phase ${phase}`)] : [],
        ...isStretch ? [element("span", {class: "tag"}, `${from} to ${to}`)] : [],
        ...state ? [element("span", {class: state === "running" ? "tag" : "tag warning"}, state)] :
            [],
        element("span", {class: "aside"}, summary.texts("started")[0]),
    ];
}
