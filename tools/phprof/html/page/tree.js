// The calling contexts as a tree that can be walked downwards, under one root for the whole run.

import {NONE} from "./sheet.js";

export class CallTree {
    /**
     * @param {import("./sheet.js").Sheet} nodes depth first
     * @param {import("./profile.js").Measure} measure
     */
    constructor(nodes, measure) {
        this.measure = measure;
        this.root = nodes.count;
        this.parents = nodes.numbers("parent");
        this.functions = nodes.numbers("function");
        this.totals = nodes.numbers(measure.total);
        this.sizes = nodes.numbers("size");
        this.depths = new Int32Array(nodes.count + 1);
        this.depths.set(nodes.numbers("depth"));
        this.rootTotal = this.children(this.root).reduce((sum, node) => sum + this.totals[node], 0);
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
        const children = [];
        const [first, end] = node === this.root ? [0, node] : [node + 1, node + this.sizes[node]];
        for (let child = first; child < end; child += this.sizes[child])
            children.push(child);
        return children.sort((a, b) => this.totals[b] - this.totals[a]);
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
        let time = 0;
        for (let node = 0; node < this.root;) {
            const chosen = isChosen(this.functions[node]);
            time += chosen ? this.totals[node] : 0;
            node += chosen ? this.sizes[node] : 1;
        }
        return time;
    }
}
