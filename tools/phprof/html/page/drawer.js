// A panel beside the views. In a narrow window it opens over them, and holds the keyboard's focus.

import {remember} from "./address.js";
import {button, element, onKeys} from "./dom.js";

export class Drawer {
    /** @param {HTMLElement} panel */
    constructor(panel) {
        this.panel = panel;
        /** @type {Element | null} */
        this.opener = null;
        onKeys(panel, {Escape: () => this.close()});
        panel.addEventListener("focusout", ({relatedTarget: next}) => {
            if (this.isOverViews() && next instanceof Node && !panel.contains(next))
                this.setOpen(false);
        });
        new ResizeObserver(() => this.lockWhatIsHidden()).observe(panel);
    }

    /**
     * @param {HTMLElement} title
     * @param {...import("./dom.js").Content} body
     */
    fill(title, ...body) {
        const {panel} = this;
        const hadFocus = panel.contains(document.activeElement);
        const close = button("Close", () => this.close(), {class: "close"});
        panel.replaceChildren(element("header", {}, element("h2", {}, title), close), ...body);
        panel.scrollTop = 0;
        if (hadFocus)
            panel.focus({preventScroll: true});
    }

    isOverViews() {
        return getComputedStyle(this.panel).position === "fixed";
    }

    /** Where the panel fills the window, nothing else can take the focus. */
    lockWhatIsHidden() {
        const {panel} = this;
        if (!panel.isConnected)
            return;
        const fillsWindow = this.isOverViews() && panel.offsetWidth > 0 && panel.offsetLeft <= 0;
        for (const part of document.querySelectorAll("body > :not(main, dialog), main > div"))
            part.toggleAttribute("inert", fillsWindow);
    }

    /** @param {boolean} isOpen */
    setOpen(isOpen) {
        if (isOpen || this.isOverViews())
            remember("details", isOpen ? "open" : "");
        this.panel.classList.toggle("open", isOpen);
        this.lockWhatIsHidden();
    }

    open() {
        if (!this.panel.contains(document.activeElement))
            this.opener = document.activeElement;
        this.setOpen(true);
        this.panel.focus({preventScroll: true});
    }

    close() {
        this.setOpen(false);
        if (this.opener instanceof HTMLElement)
            this.opener.focus();
    }

    /** @param {boolean} isOpen as the address has it */
    restore(isOpen) {
        if (!this.isOverViews())
            this.setOpen(isOpen);
        else if (isOpen)
            this.open();
        else
            this.close();
    }
}
