// Reads the columns of data that sheet.c wrote into the page; its header describes the encoding.

import {byId, element} from "./dom.js";

export const NONE = -1;
/** The scope of the whole run's sheets. Each other scope has those of one phase. */
export const WHOLE_RUN = 0;

const [FIRST_DIGIT, MINUS, MISSING] = ["?", "-", "*"].map(text => text.charCodeAt(0));
const DIGIT_BASE = 32;

/**
 * @param {string} text
 * @param {number} count
 */
function decodeIntegers(text, count) {
    const values = new Float64Array(count);
    for (let position = 0, row = 0, weight = 1; position < text.length; position++) {
        const code = text.charCodeAt(position);
        if (code === MISSING) {
            values[row++] = NaN;
        } else if (code === MINUS) {
            weight = -1;
        } else {
            const digit = code - FIRST_DIGIT;
            values[row] += (digit % DIGIT_BASE) * weight;
            weight *= DIGIT_BASE;
            if (digit < DIGIT_BASE) {
                row++;
                weight = 1;
            }
        }
    }
    return values;
}

/**
 * @param {HTMLElement} column
 * @param {number} count
 */
function decodeNumbers(column, count) {
    const values = decodeIntegers(column.textContent || "", count);
    if (column.dataset.encoding === "thousandths")
        return values.map(value => value / 1000);
    if (column.dataset.encoding === "steps") {
        for (let row = 1; row < count; row++)
            values[row] += values[row - 1];
    }
    return values;
}

/** A table of data. Each column is decoded when first used, and an absent sheet has no rows. */
export class Sheet {
    /**
     * @param {number} scope
     * @param {string} name
     */
    constructor(scope, name) {
        this.id = `${scope}/${name}`;
        const sheet = document.getElementById(this.id);
        this.count = sheet ? Number(sheet.dataset.rows) : 0;
        /** @type {Map<string, Float64Array>} */
        this.numberColumns = new Map();
        /** @type {Map<string, string[]>} */
        this.textColumns = new Map();
    }

    /**
     * @template Column
     * @param {string} name
     * @param {Map<string, Column>} cache
     * @param {(source: HTMLElement) => Column} decode
     */
    column(name, cache, decode) {
        let column = cache.get(name);
        if (!column) {
            column = decode(this.count ? byId(`${this.id}/${name}`) : element("template", {}));
            cache.set(name, column);
        }
        return column;
    }

    /** @param {string} name */
    numbers(name) {
        return this.column(name, this.numberColumns, source => decodeNumbers(source, this.count));
    }

    /**
     * @param {string} name
     * @returns {string[]}
     */
    texts(name) {
        return this.column(name, this.textColumns,
            source => JSON.parse(`[${source.textContent}]`));
    }

    /**
     * The row's name, shortened where it is long.
     * @param {number} row
     */
    label(row) {
        return this.texts("short_name")[row] || this.texts("name")[row];
    }

    rows() {
        return Array.from({length: this.count}, (_, row) => row);
    }

    /**
     * @param {string} name
     * @param {number} value
     */
    rowsWhere(name, value) {
        const column = this.numbers(name);
        const rows = [];
        for (let row = column.indexOf(value); row >= 0; row = column.indexOf(value, row + 1))
            rows.push(row);
        return rows;
    }
}
