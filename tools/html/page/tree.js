// The calling contexts as a tree that can be walked downwards, under one root for the whole run.

import {NONE} from "./sheet.js";

export class CallTree {
    /** @param {import("./sheet.js").Sheet} nodes parents come before their children */
    constructor(nodes) {
        this.root = nodes.count;
        this.parents = nodes.numbers("parent");
        this.functions = nodes.numbers("function");
        this.totals = nodes.numbers("total");
        this.rootTotal = 0;
        this.depths = new Int32Array(nodes.count + 1);
        this.firstChild = new Int32Array(nodes.count + 1).fill(NONE);
        this.nextSibling = new Int32Array(nodes.count);
        /** @type {Map<number, number[]>} */
        this.sortedChildren = new Map();
        for (let node = 0; node < nodes.count; node++) {
            const parent = this.parent(node);
            this.nextSibling[node] = this.firstChild[parent];
            this.firstChild[parent] = node;
            this.depths[node] = this.depths[parent] + 1;
            if (parent === this.root)
                this.rootTotal += this.totals[node];
        }
    }

    /**
     * The root is its own parent.
     * @param {number} node
     * @returns {number}
     */
    parent(node) {
        return node === this.root || this.parents[node] === NONE ? this.root : this.parents[node];
    }

    /** @param {number} node */
    total(node) {
        return node === this.root ? this.rootTotal : this.totals[node];
    }

    /**
     * Longest first.
     * @param {number} node
     */
    children(node) {
        let children = this.sortedChildren.get(node);
        if (!children) {
            children = [];
            for (let child = this.firstChild[node]; child !== NONE; child = this.nextSibling[child])
                children.push(child);
            children.sort((a, b) => this.totals[b] - this.totals[a] || a - b);
            this.sortedChildren.set(node, children);
        }
        return children;
    }

    /**
     * The node and its descendants down to a share of its time, each with its left edge and width
     * as fractions of the node's.
     * @param {number} top
     * @param {number} leastShare
     */
    layOut(top, leastShare) {
        const spans = [{node: top, left: 0, width: 1}];
        for (const span of spans) {
            let {left} = span;
            for (const node of this.children(span.node)) {
                const width = this.totals[node] / this.total(top);
                if (!(width >= leastShare))
                    break;
                spans.push({node, left, width});
                left += width;
            }
        }
        return spans;
    }

    /**
     * The time in the chosen functions and below them, counting nested ones once.
     * @param {(fn: number) => boolean} isChosen
     */
    timeWithin(isChosen) {
        const inside = new Uint8Array(this.root + 1);
        let time = 0;
        for (let node = 0; node < this.root; node++) {
            inside[node] = inside[this.parent(node)];
            if (!inside[node] && isChosen(this.functions[node])) {
                inside[node] = 1;
                time += this.totals[node];
            }
        }
        return time;
    }
}
