// What the reader is looking at, shared by all views: a profile, a search and a chosen function.

import {remember} from "./address.js";
import {NONE} from "./sheet.js";

export class Inspection {
    /** @param {import("./profile.js").Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.query = "";
        /** @type {string[]} */
        this.words = [];
        /** For each function, whether the search and --function both take it. */
        this.found = new Uint8Array(profile.functions.count);
        this.chosen = NONE;
        /** @type {(() => void)[]} */
        this.afterSearch = [];
        /** @type {(() => void)[]} */
        this.afterChoice = [];
        /** @type {(() => void)[]} */
        this.afterOpening = [];
    }

    /** @param {string} query */
    search(query) {
        const {profile} = this;
        const listed = profile.functions.numbers("listed");
        this.query = query.trim();
        this.words = this.query.toLowerCase().split(/\s+/);
        this.found = this.found.map((_, fn) =>
            Number(listed[fn] && this.matches(profile.name(fn), profile.module(fn))));
        this.afterSearch.forEach(listener => listener());
    }

    /**
     * Whether each word of the search occurs in one of the texts.
     * @param {...string} texts
     */
    matches(...texts) {
        if (!this.query)
            return true;
        const text = texts.join(" ").toLowerCase();
        return this.words.every(word => text.includes(word));
    }

    /** @param {number} fn */
    isFound(fn) {
        return this.found[fn] === 1;
    }

    /** Of those that --function takes, the one with the largest share. */
    busiest() {
        const {functions, measure} = this.profile;
        const [selves, listed] = [measure.self, "listed"].map(name => functions.numbers(name));
        return selves.reduce((most, ns, fn) => listed[fn] && ns > (selves[most] || 0) ? fn : most,
            listed.indexOf(1));
    }

    /** @param {number} fn */
    chooseOrBusiest(fn) {
        this.choose(fn === NONE ? this.busiest() : fn);
    }

    /** @param {number} fn */
    choose(fn) {
        if (fn === NONE || fn === this.chosen)
            return;
        remember("function", this.profile.keyOf(fn), "gradual");
        this.chosen = fn;
        this.afterChoice.forEach(listener => listener());
    }

    /**
     * Chooses the function and, where its details are not always in view, brings them up.
     * @param {number} fn
     */
    open(fn) {
        if (fn === NONE)
            return;
        remember("function", this.profile.keyOf(fn));
        this.choose(fn);
        this.afterOpening.forEach(listener => listener());
    }
}
