// Figures as text.

export const NO_FIGURE = "–";

/** @type {[number, string][]} */
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
/** @type {[number, string][]} */
const MEMORY_UNITS = [[2 ** 20, "GiB"], [2 ** 10, "MiB"], [1, "KiB"]];
const LEAST_SHOWN_FRACTION = 0.0005;
const GROUPED = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0});

/**
 * @param {string} text
 * @param {boolean} estimated
 */
export function marked(text, estimated) {
    return estimated && text !== NO_FIGURE ? `~${text}` : text;
}

/**
 * Three significant digits, in the largest unit that the rounded value reaches. The smallest unit
 * is not divided.
 * @param {number} value
 * @param {[number, string][]} units largest first
 */
function formatWithUnit(value, units) {
    if (Number.isNaN(value))
        return NO_FIGURE;
    const [size, name] = units.find(unit => value >= 0.9995 * unit[0]) || units[units.length - 1];
    const scaled = value / size;
    if (scaled >= 99.95 || size === 1)
        return `${GROUPED.format(scaled)} ${name}`;
    return `${scaled.toFixed(scaled >= 9.995 ? 1 : 2)} ${name}`;
}

/**
 * @param {number} ns
 * @param {boolean} estimated
 */
export function formatTime(ns, estimated = false) {
    return marked(formatWithUnit(ns, TIME_UNITS), estimated);
}

/**
 * A time since the run's start, as --from takes it.
 * @param {number} ns
 */
export function formatOffset(ns) {
    return `${Math.round(ns / 1e6) / 1e3}s`;
}

/**
 * A time with enough digits to tell it from one that is `apart` later.
 * @param {number} ns
 * @param {number} apart
 */
export function formatMoment(ns, apart) {
    const [size, name] = TIME_UNITS.find(unit => ns >= unit[0]) || TIME_UNITS[3];
    const decimals = Math.ceil(Math.log10(size / Math.max(apart / 10, 1)));
    const usual = ns >= 100 * size ? 0 : 2 - Number(ns >= 10 * size);
    return decimals > usual ? `${(ns / size).toFixed(decimals)} ${name}` : formatTime(ns);
}

/**
 * To the millisecond, in the reader's time zone.
 * @param {number} unixMs
 */
export function formatTimeOfDay(unixMs) {
    const local = unixMs - new Date(unixMs).getTimezoneOffset() * 60000;
    return new Date(local).toISOString().replace("T", " ").replace("Z", "");
}

/** @param {number} kib */
export function formatMemory(kib) {
    return formatWithUnit(kib, MEMORY_UNITS);
}

/** @param {number} count */
export function formatCount(count) {
    return Number.isNaN(count) ? NO_FIGURE : GROUPED.format(count);
}

/**
 * @param {number} count
 * @param {string} noun one whose plural adds an s
 * @param {boolean} estimated
 */
export function formatCountOf(count, noun, estimated = false) {
    return marked(`${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`, estimated);
}

/**
 * @param {number} fraction
 * @param {boolean} estimated
 */
export function formatPercent(fraction, estimated = false) {
    if (!Number.isFinite(fraction))
        return NO_FIGURE;
    const tiny = fraction > 0 && fraction < LEAST_SHOWN_FRACTION;
    return marked(tiny ? "<0.1%" : `${(100 * fraction).toFixed(1)}%`, estimated);
}

/** @param {number} fraction */
export function formatChange(fraction) {
    if (!Number.isFinite(fraction))
        return NO_FIGURE;
    if (Math.abs(fraction) < LEAST_SHOWN_FRACTION)
        return formatPercent(0);
    return (fraction < 0 ? "−" : "+") + formatPercent(Math.abs(fraction));
}
