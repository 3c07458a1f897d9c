// How long a function's calls took: where the calls are above the axis, where the time is below.

import {element, hint, onKeys} from "./dom.js";
import {formatCountOf, formatPercent, formatTime} from "./format.js";

const MOST_AXIS_LABELS = 6;

/** @typedef {{from: number, to: number, calls: number, time: number}} Bin */

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 * @returns {Bin[]}
 */
function readBins({bins}, fn) {
    const [from, to, calls, time] = ["from", "to", "calls", "time"].map(name => bins.numbers(name));
    return bins.rowsWhere("function", fn)
        .map(row => ({from: from[row], to: to[row], calls: calls[row], time: time[row]}));
}

/**
 * @param {Bin[]} bins
 * @param {"calls" | "time"} series
 */
function seriesOf(bins, series) {
    const values = bins.map(bin => bin[series]);
    const sum = values.reduce((a, b) => a + b);
    const tallest = Math.max(...values);
    return {
        /** @param {Bin} bin */
        share: bin => bin[series] / sum,
        /** @param {Bin} bin */
        bar(bin) {
            const bar = element("span", {class: bin[series] ? series : "none"});
            bar.style.setProperty("--fraction", String(bin[series] / tallest));
            return bar;
        },
    };
}

/** @param {Bin[]} bins */
function axisOf(bins) {
    const binsPerLabel = Math.ceil(bins.length / MOST_AXIS_LABELS);
    return element("div", {class: "axis"}, ...bins.map((bin, place) => {
        const labelled = place % binsPerLabel === 0 && place + binsPerLabel <= bins.length;
        return element("span", labelled ? {class: "tick"} : {},
            labelled ? formatTime(bin.from) : "");
    }));
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {number} fn
 */
export function histogram(profile, fn) {
    const bins = readBins(profile, fn);
    if (!bins.length)
        return hint("No call was timed.");
    const estimated = profile.isEstimated(fn, "p50");
    const calls = seriesOf(bins, "calls");
    const time = seriesOf(bins, "time");
    const bars = bins.map(bin => element("div", {}, calls.bar(bin), time.bar(bin)));
    const plot = element("div", {class: "histogram", tabindex: "0", role: "application",
        "aria-label": "Histogram: left and right arrows move"}, ...bars);
    const caption = element("p", {class: "caption", role: "status"});
    let cursor = 0;

    /** @param {number} place */
    function moveTo(place) {
        cursor = Math.max(0, Math.min(place, bins.length - 1));
        const bin = bins[cursor];
        bars.forEach((bar, other) => bar.classList.toggle("current", other === cursor));
        const count = formatCountOf(bin.calls, "call", estimated);
        caption.replaceChildren(`${formatTime(bin.from)} to ${formatTime(bin.to)}: `,
            element("span", {class: "key calls"},
                `${count} (${formatPercent(calls.share(bin), estimated)})`), " ",
            element("span", {class: "key time"},
                `${formatPercent(time.share(bin), estimated)} of the time`));
    }

    bars.forEach((bar, place) => bar.addEventListener("pointerenter", () => moveTo(place)));
    onKeys(plot, {ArrowLeft: () => moveTo(cursor - 1), ArrowRight: () => moveTo(cursor + 1)});
    moveTo(bins.indexOf(bins.reduce((most, bin) => bin.time > most.time ? bin : most)));
    return element("div", {}, plot, axisOf(bins), caption);
}
