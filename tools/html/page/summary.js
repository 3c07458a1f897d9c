// The run at a glance, and what the reader should know before trusting it.

import {element, figureList} from "./dom.js";
import {formatCount, formatTime} from "./format.js";

const NOTICES_IN_VIEW = 3;

/** @param {import("./sheet.js").Sheet} notices */
export function noticeList(notices) {
    const [texts, commands] = ["text", "command"].map(name => notices.texts(name));
    const items = notices.rows().map(row =>
        element("p", {class: notices.numbers("warning")[row] ? "notice warning" : "notice"},
            texts[row], commands[row] && element("code", {}, commands[row])));
    const rest = items.splice(NOTICES_IN_VIEW);
    const list = element("div", {class: "notices"}, ...items);
    if (rest.length) {
        const more = element("details", {},
            element("summary", {}, `${formatCount(rest.length)} more`));
        rest.forEach(item => more.append(item));
        list.append(more);
    }
    return list;
}

/** @param {import("./profile.js").Profile} profile */
export function summaryOf(profile) {
    const {summary, ranks} = profile;
    /** @param {string} name */
    const figure = name => summary.numbers(name)[0];
    const figures = figureList([
        [summary.texts("phase")[0] ? "Wall time of the run" : "Wall time",
            formatTime(figure("wall"))],
        ["Timed", formatTime(profile.timed, profile.hasEstimates)],
        ["Calls", formatCount(profile.functions.numbers("calls").reduce((a, b) => a + b, 0))],
        ["Functions", formatCount(profile.functions.count)],
        ["Threads", formatCount(figure("threads"))],
        ranks.count ? ["Ranks", formatCount(ranks.count)] :
            ["Processes", formatCount(profile.processes.count)],
        ["Clock", summary.texts("clock")[0]],
        ["Probe cost", `${formatTime(figure("probe"))} a call`],
    ]);
    return [figures, noticeList(profile.notices)];
}

/** @param {import("./profile.js").Profile} profile */
export function titleOf({summary}) {
    const program = summary.texts("program")[0];
    const [phase] = summary.texts("phase");
    return [
        element("h1", {}, program),
        ...phase ? [element("span", {class: "tag"}, `phase ${phase}`)] : [],
        ...summary.numbers("complete")[0] ? [] :
            [element("span", {class: "tag warning"}, "incomplete")],
        element("span", {class: "aside"}, summary.texts("started")[0]),
    ];
}
