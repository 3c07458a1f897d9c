// Tabs, each of whose panels is built when it is first shown.

import {remember} from "./address.js";
import {button, element, onKeys} from "./dom.js";

/** @typedef {{title: string, build: () => HTMLElement[]}} View */

export class Tabs {
    /**
     * @param {View[]} views
     * @param {string} firstTitle of the view that the page starts with
     */
    constructor(views, firstTitle) {
        this.views = views;
        this.firstTitle = firstTitle;
        this.current = 0;
        this.buttons = views.map((view, place) => button(view.title, () => this.show(place),
            {role: "tab", id: `tab-${place}`, "aria-controls": `panel-${place}`}));
        this.panels = views.map((_, place) => element("div",
            {role: "tabpanel", id: `panel-${place}`, "aria-labelledby": `tab-${place}`}));
        this.list = element("div", {role: "tablist", "aria-label": "Views"}, ...this.buttons);
        onKeys(this.list, {
            ArrowLeft: () => this.focusOn((this.current + views.length - 1) % views.length),
            ArrowRight: () => this.focusOn((this.current + 1) % views.length),
            Home: () => this.focusOn(0),
            End: () => this.focusOn(views.length - 1),
        });
    }

    /** @param {number} place */
    focusOn(place) {
        this.show(place);
        this.buttons[place].focus();
    }

    /** @param {number} place */
    show(place) {
        this.current = place;
        const {title} = this.views[place];
        remember("tab", title === this.firstTitle ? "" : title);
        this.buttons.forEach((tab, other) => {
            tab.setAttribute("aria-selected", String(other === place));
            tab.tabIndex = other === place ? 0 : -1;
            this.panels[other].hidden = other !== place;
        });
        if (!this.panels[place].hasChildNodes())
            this.panels[place].append(...this.views[place].build());
    }

    /**
     * Falls back to the first view.
     * @param {string} title
     */
    showTitled(title) {
        const place = this.views.findIndex(view => view.title === (title || this.firstTitle));
        this.show(Math.max(place, 0));
    }
}
