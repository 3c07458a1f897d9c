// The flame graph: callers above their callees, each as wide as its running or wall time.

import {addressedRow, follow, remember} from "./address.js";
import {Chart} from "./chart.js";
import {button, card, element, enable, onKeys} from "./dom.js";
import {formatCountOf, formatPercent, formatTime} from "./format.js";
import {NONE} from "./sheet.js";
import {CallTree} from "./tree.js";

const NARROWEST_SHARE = 1 / 2000;

class FlameGraph {
    /** @param {import("./inspection.js").Inspection} inspection */
    constructor(inspection) {
        this.inspection = inspection;
        this.profile = inspection.profile;
        this.tree = new CallTree(this.profile.nodes, this.profile.measure);
        this.zoomed = this.tree.root;
        this.cursor = this.tree.root;
        /** @type {ReturnType<CallTree["layOut"]>} */
        this.spans = [];
        this.rowCount = 0;
        this.matched = element("span", {class: "aside", role: "status"});
        this.zoomOut = button("Zoom out", () => this.zoomTo(this.tree.parent(this.zoomed)));
        this.reset = button("Reset", () => this.zoomTo(this.tree.root));
        this.toggle = button("Wall time", () => this.setMeasure(this.tree.measure.isRunning));
        this.chart = new Chart("Flame graph: arrows move, Enter zooms, Escape resets", this);
        this.listenToKeys();
        inspection.afterSearch.push(() => this.showMatches());
        inspection.afterChoice.push(() => this.chart.redraw());
        follow("widths", widths => this.setMeasure(widths === "wall"));
        follow("zoom", node => this.showOnly(addressedRow(node, this.tree.root, this.tree.root)));
    }

    /** @param {boolean} isWall */
    setMeasure(isWall) {
        const {nodes, measure, clockMeasure} = this.profile;
        const wanted = isWall ? clockMeasure : measure;
        remember("widths", isWall ? "wall" : "");
        if (wanted !== this.tree.measure)
            this.tree = new CallTree(nodes, wanted);
        this.toggle.setAttribute("aria-pressed", String(isWall));
        this.showMatches();
        this.showOnly(this.zoomed);
    }

    listenToKeys() {
        onKeys(this.chart.viewport, {
            ArrowUp: () => this.moveTo(this.tree.parent(this.cursor)),
            ArrowDown: () => this.moveTo([...this.tree.children(this.cursor), this.cursor][0]),
            ArrowLeft: () => this.moveToSibling(-1),
            ArrowRight: () => this.moveToSibling(1),
            Enter: () => this.zoomTo(this.cursor),
            Backspace: () => this.zoomTo(this.tree.parent(this.zoomed)),
            Escape: () => this.zoomTo(this.tree.root),
            " ": () => this.inspection.open(this.functionOf(this.cursor)),
        });
    }

    /** @param {number} node */
    functionOf(node) {
        return node === this.tree.root ? NONE : this.tree.functions[node];
    }

    /** @param {number} step */
    moveToSibling(step) {
        const siblings = this.tree.children(this.tree.parent(this.cursor));
        const place = siblings.indexOf(this.cursor);
        if (place >= 0 && place + step in siblings)
            this.moveTo(siblings[place + step]);
    }

    /**
     * The zoom follows a cursor that leaves it.
     * @param {number} node
     */
    moveTo(node) {
        if (this.tree.depths[node] <= this.tree.depths[this.zoomed])
            this.layOut(node);
        this.inspection.choose(this.functionOf(node));
        this.setCursor(node);
    }

    /** @param {number} node */
    setCursor(node) {
        this.cursor = node;
        this.chart.announce(node);
        this.chart.scrollToRow(this.tree.depths[node]);
        this.chart.redraw();
    }

    /** @param {number} node */
    zoomTo(node) {
        this.inspection.choose(this.functionOf(node));
        this.showOnly(node);
    }

    /**
     * A node without time has no width, so all is shown instead.
     * @param {number} node
     */
    showOnly(node) {
        this.layOut(this.tree.total(node) > 0 ? node : this.tree.root);
        this.setCursor(this.zoomed);
    }

    /**
     * The chart grows to the deepest box but never shrinks, so that the page below stays put.
     * @param {number} zoomed
     */
    layOut(zoomed) {
        const {tree} = this;
        this.zoomed = zoomed;
        remember("zoom", zoomed === tree.root ? "" : String(zoomed));
        this.spans = tree.layOut(zoomed, NARROWEST_SHARE);
        const deepest = this.spans[this.spans.length - 1].node;
        for (let node = zoomed; node !== tree.root; node = tree.parent(node))
            this.spans.push({node: tree.parent(node), left: 0, width: 1});
        this.rowCount = Math.max(this.rowCount, tree.depths[deepest] + 1);
        this.chart.setRowCount(this.rowCount);
        enable(this.zoomOut, zoomed !== tree.root);
        enable(this.reset, zoomed !== tree.root);
    }

    /** @param {number} node */
    click(node) {
        if (node === this.zoomed)
            this.inspection.open(this.functionOf(node));
        this.zoomTo(node);
    }

    isEstimated() {
        return this.profile.hasEstimates && !this.tree.measure.isRunning;
    }

    /** The second is what the table's shares add up to. */
    matchedShares() {
        const {inspection, profile, tree} = this;
        const own = profile.functions.numbers(tree.measure.self)
            .reduce((sum, ns, fn) => sum + (inspection.isFound(fn) && ns || 0), 0);
        return [tree.timeWithin(fn => inspection.isFound(fn)), own]
            .map(ns => formatPercent(ns / tree.measure.whole, this.isEstimated()));
    }

    showMatches() {
        const {inspection} = this;
        const [withCallees, without] = inspection.query ? this.matchedShares() : [];
        this.matched.textContent =
            withCallees ? `${withCallees} matches with callees, ${without} without` : "";
        this.chart.redraw();
    }

    /**
     * @param {number} node
     * @returns {[string, string]}
     */
    describe(node) {
        const {profile, tree} = this;
        const fn = this.functionOf(node);
        const {measure} = tree;
        const what = measure.isRunning ? " CPU" : "";
        if (fn === NONE)
            return ["all", `${formatTime(tree.rootTotal, this.isEstimated())}${what} in total`];
        const estimated = profile.isEstimated(fn, measure.total);
        const [self, calls] = [measure.self, "calls"]
            .map(name => profile.nodes.numbers(name)[node]);
        return [profile.shortName(fn), [
            `${formatTime(tree.total(node), estimated)} total${what}`,
            formatPercent(tree.total(node) / measure.whole, estimated),
            `${formatTime(self, profile.isEstimated(fn, measure.self))} self`,
            ...Number.isNaN(calls) ? [] : [formatCountOf(calls, "call")],
        ].join(" · ")];
    }

    /**
     * @param {number} node
     * @param {number} x
     * @param {number} width
     */
    drawNode(node, x, width) {
        const {inspection, profile, tree} = this;
        const fn = this.functionOf(node);
        const aboveZoom = tree.depths[node] < tree.depths[this.zoomed];
        this.chart.drawBox({
            item: node,
            row: tree.depths[node],
            x,
            width,
            label: fn === NONE ? "all" : profile.shortName(fn),
            hue: fn === NONE ? 0 : profile.hue(fn),
            faded: fn === NONE || aboveZoom || !inspection.isFound(fn),
            outlined: node === this.cursor && fn !== NONE,
            underlined: fn === inspection.chosen && fn !== NONE,
        });
    }

    /**
     * @param {number} firstRow
     * @param {number} endRow
     */
    draw(firstRow, endRow) {
        const {tree, chart} = this;
        for (const {node, left, width} of this.spans) {
            if (tree.depths[node] >= firstRow && tree.depths[node] < endRow)
                this.drawNode(node, left * chart.width, width * chart.width);
        }
    }
}

/** @param {import("./inspection.js").Inspection} inspection */
export function flameCard(inspection) {
    const flame = new FlameGraph(inspection);
    const caveat = flame.isEstimated() ? element("span", {class: "tag"}, "~ estimated widths") : "";
    const toggle = inspection.profile.measure.isRunning ? flame.toggle : "";
    return card("Flame graph", [flame.matched, caveat, toggle, flame.zoomOut, flame.reset],
        flame.chart.element);
}
