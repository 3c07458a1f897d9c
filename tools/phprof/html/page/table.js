// A table that sorts and pages, so that its cost does not grow with its rows.

import {button, element, enable, hint, onKeys} from "./dom.js";
import {formatCount} from "./format.js";

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: number) => import("./dom.js").Content} show
 * @property {(row: number) => number} [number] sorts by this, largest first
 * @property {(row: number) => string} [text] or by this, in alphabetical order
 * @property {string} [style] a class in tables.css
 * @property {string} [help]
 */

/**
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {Column[]} columns
 * @property {string} [sortBy] a column's title; without it, rows keep their order
 * @property {number} [pageSize]
 * @property {string} [whenEmpty]
 * @property {(row: number) => void} [choose] what a click or Enter on a row does
 * @property {(row: number) => boolean} [isChosen]
 */

const ALPHABETICAL = new Intl.Collator("en", {numeric: true});

/**
 * Rows without a figure come last in either direction.
 * @param {number[]} rows
 * @param {Column} column
 * @param {boolean} ascending
 */
function sortedRows(rows, {number, text}, ascending) {
    const sign = ascending ? 1 : -1;
    const places = rows.map((_, place) => place);
    if (number) {
        const keys = rows.map(row => sign * number(row))
            .map(key => Number.isNaN(key) ? Infinity : key);
        places.sort((a, b) => keys[a] - keys[b] || a - b);
    } else if (text) {
        const keys = rows.map(text);
        places.sort((a, b) => sign * ALPHABETICAL.compare(keys[a], keys[b]));
    }
    return places.map(place => rows[place]);
}

/** @param {Column} column */
function cellClass(column) {
    return `${column.number ? "number" : "text"} ${column.style || ""}`;
}

export class Table {
    /**
     * @param {TableOptions} options
     * @param {number[]} rows
     */
    constructor(options, rows) {
        this.options = options;
        this.pageSize = options.pageSize || 20;
        this.sortColumn = options.columns.find(column => column.title === options.sortBy);
        this.ascending = false;
        this.given = rows;
        this.rows = rows;
        /** The place in `rows` that the keyboard is on. Its page is the one shown. */
        this.cursor = 0;

        this.headings = options.columns.map(column => this.createHeading(column));
        this.body = element("tbody", {});
        this.empty = hint(options.whenEmpty || "Nothing matches the search.");
        this.range = element("span", {role: "status"});
        this.previous = button("Previous", () => this.turnPage(-1));
        this.next = button("Next", () => this.turnPage(1));
        this.pager = element("footer", {class: "pager"}, this.range, this.previous, this.next);
        this.table = element("table", {"aria-label": options.label},
            element("thead", {}, element("tr", {}, ...this.headings)), this.body);
        /** @type {HTMLElement} */
        this.element = element("div", {class: "table"}, this.createColumnSwitch(),
            element("div", {class: "scroller"}, this.table), this.empty, this.pager);
        this.listenToKeys();
        this.setRows(rows);
    }

    /** @param {Column} column */
    createHeading(column) {
        return element("th", {scope: "col", class: cellClass(column)},
            button(column.title, () => this.sortBy(column), {title: column.help || "Sort"}));
    }

    /** It can be seen only where columns are left out for lack of room. */
    createColumnSwitch() {
        const styles = this.options.columns.map(({style}) => `for-${style || "all"}`);
        const toggle = button("All columns", () => {
            toggle.setAttribute("aria-pressed", String(this.element.classList.toggle("whole")));
        }, {class: ["more", ...new Set(styles)].join(" "), "aria-pressed": "false"});
        return toggle;
    }

    listenToKeys() {
        onKeys(this.body, {
            ArrowUp: () => this.focusOn(this.cursor - 1),
            ArrowDown: () => this.focusOn(this.cursor + 1),
            PageUp: () => this.focusOn(this.cursor - this.pageSize),
            PageDown: () => this.focusOn(this.cursor + this.pageSize),
            Home: () => this.focusOn(0),
            End: () => this.focusOn(this.rows.length),
            Enter: () => this.choose(this.cursor),
        });
    }

    /** @param {number[]} rows */
    setRows(rows) {
        this.given = rows;
        this.rows = this.sortColumn ? sortedRows(rows, this.sortColumn, this.ascending) : rows;
        this.moveTo(0);
    }

    /** @param {Column} column */
    sortBy(column) {
        this.ascending = column === this.sortColumn ? !this.ascending : !column.number;
        this.sortColumn = column;
        this.setRows(this.given);
    }

    /** @param {number} direction */
    turnPage(direction) {
        const first = this.firstShown() + direction * this.pageSize;
        if (first >= 0 && first < this.rows.length)
            this.moveTo(first);
    }

    firstShown() {
        return this.cursor - this.cursor % this.pageSize;
    }

    /** @param {number} place */
    moveTo(place) {
        this.cursor = Math.max(0, Math.min(place, this.rows.length - 1));
        this.render();
    }

    /** @param {number} place */
    focusOn(place) {
        this.moveTo(place);
        const line = this.body.rows.item(this.cursor % this.pageSize);
        if (line)
            line.focus();
    }

    /** @param {number} place */
    choose(place) {
        this.focusOn(place);
        if (this.options.choose)
            this.options.choose(this.rows[place]);
        this.markChosen();
    }

    markChosen() {
        const {isChosen = () => false} = this.options;
        for (const line of this.body.rows) {
            const row = this.rows[this.firstShown() + line.sectionRowIndex];
            line.setAttribute("aria-current", String(isChosen(row)));
        }
    }

    /** @param {number} place */
    createLine(place) {
        const line = element("tr", {tabindex: place === this.cursor ? "0" : "-1"},
            ...this.options.columns.map(column =>
                element("td", {class: cellClass(column)}, column.show(this.rows[place]))));
        if (this.options.choose) {
            line.classList.add("choosable");
            line.addEventListener("click", () => this.choose(place));
        }
        return line;
    }

    render() {
        const count = this.rows.length;
        const first = this.firstShown();
        const end = Math.min(first + this.pageSize, count);
        this.body.replaceChildren(
            ...Array.from({length: end - first}, (_, line) => this.createLine(first + line)));
        this.markChosen();
        const order = this.ascending ? "ascending" : "descending";
        this.options.columns.forEach((column, place) => this.headings[place]
            .setAttribute("aria-sort", column === this.sortColumn ? order : "none"));
        this.table.hidden = count === 0;
        this.empty.hidden = count > 0;
        this.pager.hidden = count <= this.pageSize;
        this.range.textContent =
            `${formatCount(first + 1)}–${formatCount(end)} of ${formatCount(count)}`;
        enable(this.previous, first > 0);
        enable(this.next, end < count);
    }
}
