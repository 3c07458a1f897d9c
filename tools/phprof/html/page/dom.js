// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Content} children
 */
export function element(tag, attributes, ...children) {
    const result = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes))
        result.setAttribute(name, value);
    result.append(...children);
    return result;
}

/**
 * A function's name, which may wrap after each scope.
 * @param {string} label
 * @param {string} title
 */
export function nameLabel(label, title) {
    return element("code", {title}, ...label.split(/(?<=::)/)
        .flatMap((scope, place) => place ? [element("wbr", {}), scope] : [scope]));
}

/** @param {string} id */
export function byId(id) {
    const result = document.getElementById(id);
    if (!result)
        throw new Error(`The page has no #${id}`);
    return result;
}

/**
 * @param {Content} label
 * @param {() => void} press
 * @param {Record<string, string>} attributes
 */
export function button(label, press, attributes = {}) {
    const result = element("button", {type: "button", ...attributes}, label);
    result.addEventListener("click", press);
    return result;
}

/**
 * Unlike `disabled`, this lets the button keep the keyboard's focus.
 * @param {HTMLElement} control
 * @param {boolean} enabled
 */
export function enable(control, enabled) {
    control.setAttribute("aria-disabled", String(!enabled));
}

/**
 * @param {string} title
 * @param {Content[]} tools shown beside the title
 * @param {...Content} body
 */
export function card(title, tools, ...body) {
    return element("section", {class: "card", "aria-label": title},
        element("header", {}, element("h2", {}, title), ...tools), ...body);
}

/** @param {...Content} text */
export function hint(...text) {
    return element("p", {class: "hint"}, ...text);
}

/** @param {[string, string][]} figures label and value */
export function figureList(figures) {
    return element("dl", {class: "figures"}, ...figures.map(([label, value]) =>
        element("div", {}, element("dt", {}, label), element("dd", {}, value))));
}

/**
 * @param {number} fraction
 * @param {string} label
 */
export function meter(fraction, label) {
    const track = element("span", {class: "track"});
    track.style.setProperty("--fraction", String(Math.min(fraction || 0, 1)));
    return element("span", {class: "meter"}, track, element("span", {}, label));
}

/**
 * @param {EventTarget} target
 * @param {Record<string, () => void>} actions by KeyboardEvent.key
 */
export function onKeys(target, actions) {
    target.addEventListener("keydown", event => {
        if (!(event instanceof KeyboardEvent) || event.ctrlKey || event.metaKey || event.altKey)
            return;
        const typing = event.target instanceof HTMLInputElement ||
            event.target instanceof HTMLSelectElement;
        if (!(event.key in actions) || (typing && event.key.length === 1))
            return;
        event.preventDefault();
        event.stopPropagation();
        actions[event.key]();
    });
}
