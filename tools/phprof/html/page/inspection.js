// What the reader is looking at, shared by all views: a profile, a search and a chosen function.

import {remember} from "./address.js";
import {NONE} from "./sheet.js";

/** Shortened names have a gap where something is left out. */
const WORD_BREAK = /\s+|…|\.\.+/;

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
        /** A row of the comparison that is chosen instead, since it is no function here. */
        this.chosenChange = NONE;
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
        this.words = this.query.toLowerCase().split(WORD_BREAK);
        this.found = this.found.map((_, fn) =>
            Number(listed[fn] && this.matches(profile.name(fn), profile.shortName(fn),
                profile.module(fn) || profile.kind(fn) + profile.shortName(fn))));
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

    /** @param {string} key of a function or a change; for any other, the busiest is chosen */
    restore(key) {
        const {changes} = this.profile;
        const fn = this.profile.withKey(key);
        const change = changes.rows().findIndex(row => this.keyOfChange(row) === key);
        if (fn === NONE && change !== NONE)
            this.setChoice(NONE, change);
        else
            this.choose(fn === NONE ? this.busiest() : fn);
    }

    /** @param {number} change */
    keyOfChange(change) {
        return ["name", "module", "caller"]
            .map(column => this.profile.changes.texts(column)[change]).join("@");
    }

    /**
     * @param {number} fn
     * @param {number} change
     */
    setChoice(fn, change) {
        this.chosen = fn;
        this.chosenChange = change;
        this.afterChoice.forEach(listener => listener());
    }

    /** @param {number} fn */
    choose(fn) {
        if (fn === NONE || fn === this.chosen)
            return;
        remember("function", this.profile.keyOf(fn), "gradual");
        this.setChoice(fn, NONE);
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

    /** @param {number} change */
    openChange(change) {
        remember("function", this.keyOfChange(change));
        this.setChoice(NONE, change);
        this.afterOpening.forEach(listener => listener());
    }
}
