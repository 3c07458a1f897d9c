// A canvas of labelled boxes in rows, as the flame graph and the timeline draw them. The canvas
// covers only the rows in view, so any number of rows can be scrolled through.

import {element} from "./dom.js";

export const ROW_HEIGHT = 20;
const LABEL_PADDING = 5;
const SHORTEST_LABEL = 3;

/**
 * @typedef {object} Box
 * @property {number} item what it stands for
 * @property {number} row
 * @property {number} x
 * @property {number} width
 * @property {string} label
 * @property {number} hue
 * @property {boolean} faded
 * @property {boolean} outlined where the keyboard is
 * @property {boolean} underlined a call of the chosen function
 */

/**
 * @typedef {object} ChartOwner
 * @property {(firstRow: number, endRow: number) => void} draw
 * @property {(item: number) => [string, string]} describe a name and its figures
 * @property {(item: number) => void} click
 */

/**
 * Gives up outer scopes first, and then the end.
 * @param {string} text
 * @param {number} room in characters
 */
function fitLabel(text, room) {
    while (text.length > room && /^[^(]*?::/.test(text))
        text = text.slice(text.indexOf("::") + 2);
    return text.length > room ? `${text.slice(0, room - 1)}…` : text;
}

export class Chart {
    /**
     * @param {string} label
     * @param {ChartOwner} owner
     */
    constructor(label, owner) {
        this.owner = owner;
        this.canvas = element("canvas", {});
        this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
        const rows = element("div", {class: "rows"}, this.canvas);
        this.viewport = element("div",
            {class: "chart", tabindex: "0", role: "application", "aria-label": label}, rows);
        this.caption = element("p", {class: "caption", role: "status"});
        this.tooltip = element("div", {class: "tooltip", hidden: ""});
        this.element = element("div", {}, this.viewport, this.caption, this.tooltip);
        /** @type {Box[]} */
        this.boxes = [];
        this.width = 0;
        this.characterWidth = 1;
        this.colours = {text: "", outline: "", faint: "", mark: "", tone: "", fadedTone: ""};

        new ResizeObserver(() => this.redraw()).observe(this.viewport);
        this.viewport.addEventListener("scroll", () => this.redraw());
        this.viewport.addEventListener("themechange", () => this.redraw());
        this.canvas.addEventListener("pointermove", event => this.showTooltip(event));
        this.canvas.addEventListener("pointerleave", () => {
            this.tooltip.hidden = true;
        });
        this.canvas.addEventListener("click", event => {
            const box = this.boxAt(event);
            if (box)
                owner.click(box.item);
        });
    }

    /** @param {number} count */
    setRowCount(count) {
        this.viewport.style.setProperty("--rows-height", `${count * ROW_HEIGHT}px`);
    }

    /** @param {number} row */
    scrollToRow(row) {
        const {scrollTop, clientHeight} = this.viewport;
        const lowest = (row + 2) * ROW_HEIGHT - clientHeight;
        this.viewport.scrollTop = Math.min(Math.max(scrollTop, lowest), (row - 1) * ROW_HEIGHT);
    }

    /** @param {number} item */
    description(item) {
        const [name, figures] = this.owner.describe(item);
        return [element("code", {}, name), " ", element("span", {}, figures)];
    }

    /** @param {number} item */
    announce(item) {
        this.caption.replaceChildren(...this.description(item));
    }

    /** @param {MouseEvent} event */
    boxAt({offsetX, offsetY}) {
        const row = Math.floor((offsetY + this.viewport.scrollTop) / ROW_HEIGHT);
        return this.boxes.find(box =>
            box.row === row && offsetX >= box.x && offsetX < box.x + Math.max(box.width, 1));
    }

    /** @param {MouseEvent} event */
    showTooltip(event) {
        const box = this.boxAt(event);
        this.tooltip.hidden = !box;
        this.canvas.classList.toggle("choosable", Boolean(box));
        if (!box)
            return;
        this.tooltip.replaceChildren(...this.description(box.item));
        const {clientWidth, clientHeight} = document.documentElement;
        const left = Math.min(event.clientX + 12, clientWidth - this.tooltip.offsetWidth - 8);
        const top = Math.min(event.clientY + 18, clientHeight - this.tooltip.offsetHeight - 8);
        this.tooltip.style.translate = `${Math.max(left, 0)}px ${top}px`;
    }

    redraw() {
        const {clientWidth, clientHeight, scrollTop} = this.viewport;
        if (!clientWidth)
            return;
        this.resetCanvas(clientWidth, clientHeight);
        this.context.translate(0, -scrollTop);
        this.boxes = [];
        this.tooltip.hidden = true;
        this.owner.draw(Math.floor(scrollTop / ROW_HEIGHT),
            Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT));
    }

    /**
     * @param {number} width
     * @param {number} height
     */
    resetCanvas(width, height) {
        this.width = width;
        this.canvas.width = Math.round(width * devicePixelRatio);
        this.canvas.height = Math.round(height * devicePixelRatio);
        this.canvas.style.height = `${height}px`;
        this.context.scale(devicePixelRatio, devicePixelRatio);
        const style = getComputedStyle(this.canvas);
        this.colours = {
            text: style.getPropertyValue("--box-text"),
            outline: style.color,
            faint: style.getPropertyValue("--muted"),
            mark: style.getPropertyValue("--box-mark"),
            tone: style.getPropertyValue("--box-tone"),
            fadedTone: style.getPropertyValue("--faded-box-tone"),
        };
        this.context.font = `${style.fontSize} ${style.fontFamily}`;
        this.context.textBaseline = "middle";
        this.characterWidth = this.context.measureText("m").width;
    }

    /**
     * @param {string} text
     * @param {{row: number, x: number, width: number, faded: boolean}} place
     */
    drawLabel(text, {row, x, width, faded}) {
        const space = width - 2 * LABEL_PADDING;
        const room = Math.floor(space / this.characterWidth);
        if (room < Math.min(text.length, SHORTEST_LABEL + 1))
            return;
        this.context.fillStyle = faded ? this.colours.faint : this.colours.text;
        this.context.fillText(fitLabel(text, room),
            x + LABEL_PADDING, (row + 0.5) * ROW_HEIGHT, space);
    }

    /** @param {Box} box */
    drawBox(box) {
        const {context, colours} = this;
        const y = box.row * ROW_HEIGHT;
        const width = Math.max(box.width > 3 ? box.width - 1 : box.width, 1);
        context.fillStyle = `hsl(${box.hue} ${box.faded ? colours.fadedTone : colours.tone})`;
        context.fillRect(box.x, y, width, ROW_HEIGHT - 1);
        this.drawLabel(box.label, box);
        if (box.underlined) {
            context.fillStyle = colours.mark;
            context.fillRect(box.x, y + ROW_HEIGHT - 4, width, 3);
        }
        if (box.outlined) {
            context.strokeStyle = colours.outline;
            context.lineWidth = 1.5;
            context.strokeRect(box.x + 0.75, y + 0.75, Math.max(width - 1.5, 0), ROW_HEIGHT - 2.5);
        }
        this.boxes.push(box);
    }
}
