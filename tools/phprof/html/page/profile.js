// The figures of the whole run, or of one phase. "fn" is a row of `functions`, here and elsewhere.

import {NONE, Sheet, WHOLE_RUN} from "./sheet.js";

const MODULE_HUES = [28, 205, 145, 275, 345, 55, 180];
const HUE_SPREAD = 24;
const ESTIMATE_FLAGS =
    new Map([["total", "estimated"], ["self", "self_estimated"], ["self_cpu", "self_estimated"]]);

/**
 * @typedef {object} Measure
 * @property {boolean} isRunning whether it is running time, or else that of the profile's clock
 * @property {string} self the column of time without callees
 * @property {string} total and with them
 * @property {number} whole
 */

export class Profile {
    /** @param {number} scope WHOLE_RUN, or a phase's */
    constructor(scope) {
        /** @param {string} name */
        const sheet = name => new Sheet(scope, name);
        this.scope = scope;
        this.summary = sheet("summary");
        this.notices = sheet("notices");
        this.functions = sheet("functions");
        this.waits = sheet("waits");
        this.modules = sheet("modules");
        this.bins = sheet("bins");
        this.nodes = sheet("nodes");
        this.calls = sheet("calls");
        this.sites = new Sheet(WHOLE_RUN, "sites");
        this.slowest = sheet("slowest");
        this.frames = sheet("frames");
        this.inside = sheet("inside");
        this.values = sheet("values");
        this.valueCallers = sheet("value_callers");
        this.origin = sheet("origin");
        this.threads = sheet("threads");
        this.subtotals = sheet("subtotals");
        this.processes = sheet("processes");
        this.processSubtotals = sheet("process_subtotals");
        this.ranks = sheet("ranks");
        this.spreads = sheet("spreads");
        this.balance = sheet("balance");
        this.events = sheet("events");
        this.intervals = sheet("intervals");
        this.points = sheet("points");
        this.heat = sheet("heat");
        /** Cut by --from or --to, which leaves no figures for paths, threads and processes. */
        this.isStretch = this.summary.numbers("to")[0] > 0;
        this.omittedEvents = sheet("omitted_events");
        /** The base side and the new side; there are none without --base. */
        this.sides = sheet("sides");
        this.changes = sheet("changes");
        const [isRunning, whole, timed] =
            ["is_running", "whole", "timed"].map(name => this.summary.numbers(name)[0]);
        /** @type {Measure} */
        this.clockMeasure = {isRunning: false, self: "self", total: "total", whole: timed};
        /** What shares are of. */
        this.measure = isRunning ?
            {isRunning: true, self: "self_cpu", total: "cpu", whole} : this.clockMeasure;
        this.hasEstimates = this.functions.numbers("estimated").includes(1);
        this.moduleOrder = this.rankModules();
    }

    /** Each module's place, the one with the largest share first. */
    rankModules() {
        /** @type {Map<string, number>} */
        const times = new Map();
        this.functions.numbers(this.measure.self).forEach((ns, fn) =>
            times.set(this.module(fn), (times.get(this.module(fn)) || 0) + (ns || 0)));
        const busiestFirst = [...times].sort((a, b) => b[1] - a[1]);
        return new Map(busiestFirst.map(([module], place) => [module, place]));
    }

    /**
     * The function of that name and module, or NONE unless there is exactly one.
     * @param {string} name
     * @param {string} module
     */
    find(name, module) {
        const inModule = this.functions.rows().filter(fn => this.module(fn) === module);
        const exact = inModule.filter(fn => this.name(fn) === name);
        const found = exact.length ? exact : inModule.filter(fn => this.isCalled(fn, name));
        return found.length === 1 ? found[0] : NONE;
    }

    /**
     * Its own name may go on with what tells it from others: helper [parse.c:12].
     * @param {number} fn
     * @param {string} name
     */
    isCalled(fn, name) {
        return this.name(fn) === name || this.name(fn).startsWith(`${name} [`);
    }

    /**
     * What stands for the function in the address: its name, and a number unless it is the first.
     * @param {number} fn
     */
    keyOf(fn) {
        const place = this.namesakes(this.name(fn)).indexOf(fn);
        return place ? `${this.name(fn)}~${place}` : this.name(fn);
    }

    /** @param {string} key */
    withKey(key) {
        const [, name = "", place = ""] = /^(.*)~(\d+)$/.exec(key) || [];
        return [...this.namesakes(key), this.namesakes(name)[Number(place)], NONE]
            .filter(fn => fn !== undefined)[0];
    }

    /** @param {string} name */
    namesakes(name) {
        return name ? this.functions.rows().filter(fn => this.name(fn) === name) : [];
    }

    /** @param {number} fn */
    name(fn) {
        return this.functions.texts("name")[fn];
    }

    /** @param {number} fn */
    shortName(fn) {
        return this.functions.label(fn);
    }

    /** @param {number} fn */
    module(fn) {
        return this.functions.texts("module")[fn];
    }

    /** @param {number} fn */
    kind(fn) {
        return this.functions.texts("kind")[fn];
    }

    /**
     * Self time is also an estimate where only a callee was sampled. Samples can add to a total,
     * and leave the calls' durations as measured.
     * @param {number} fn
     * @param {string} column
     */
    isEstimated(fn, column = "total") {
        const flag = ESTIMATE_FLAGS.get(column) || "durations_estimated";
        return column !== "cpu" && this.figure(fn, flag) === 1;
    }

    /**
     * @param {number} fn
     * @param {string} column
     */
    figure(fn, column) {
        return this.functions.numbers(column)[fn];
    }

    /**
     * The functions of one module have neighbouring hues.
     * @param {number} fn
     */
    hue(fn) {
        const place = this.moduleOrder.get(this.module(fn)) || 0;
        return MODULE_HUES[place % MODULE_HUES.length] + (fn * 7) % HUE_SPREAD - HUE_SPREAD / 2;
    }

    /**
     * The functions from the node up to its root.
     * @param {number} node
     */
    path(node) {
        const path = [];
        for (; node !== NONE; node = this.nodes.numbers("parent")[node])
            path.push(this.nodes.numbers("function")[node]);
        return path;
    }

    /**
     * @param {number} thread or NONE
     * @param {number} tid differs from the thread's own where ended threads were pooled
     */
    threadName(thread, tid) {
        return `${this.threads.texts("name")[thread] || "thread"} ${tid}`;
    }

    /** @param {number} process */
    processName(process) {
        const [rank, pid] = ["rank", "pid"].map(name => this.processes.numbers(name)[process]);
        if (!Number.isNaN(rank))
            return `rank ${rank}`;
        return Number.isNaN(pid) ? "folded processes" : `pid ${pid}`;
    }
}
