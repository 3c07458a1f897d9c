// The reader's place, kept in the address, so that Back, a reload or a link restores it.
// A view gives each part of its state a key: it calls `follow` once, and `remember` on each change.

// Browsers refuse a page that rewrites its address more than about 100 times in 10 seconds.
const QUICK_WRITES = 40;
const WRITE_PERIOD_MS = 10000;

let address = new URLSearchParams(location.hash.slice(1));
/** @type {Map<string, (value: string) => void>} */
const followers = new Map();
let restoresUnderWay = 0;
let recentWrites = 0;
/** @typedef {"" | "gradual" | "step"} Change */
/** @type {Change} */
let unwrittenChange = "";
/** @type {Change} */
let lastChange = "";

/**
 * Empty where the address has none. Anybody may have written it.
 * @param {string} key
 */
export function addressed(key) {
    return address.get(key) || "";
}

/**
 * Calls `restore` now, and whenever the browser changes the key. A key has one follower.
 * @param {string} key
 * @param {(value: string) => void} restore
 */
export function follow(key, restore) {
    followers.set(key, restore);
    restoresUnderWay++;
    restore(addressed(key));
    restoresUnderWay--;
}

function writeAddress() {
    if (!unwrittenChange)
        return;
    const continues = unwrittenChange === "gradual" && lastChange === "gradual";
    history[continues ? "replaceState" : "pushState"](null, "", `#${address}`);
    [lastChange, unwrittenChange] = [unwrittenChange, ""];
    recentWrites++;
    setTimeout(() => recentWrites--, WRITE_PERIOD_MS);
}

/**
 * All that one click or key changes is one step for Back. So is a run of gradual changes, as in
 * typing or dragging.
 * @param {string} key
 * @param {string} value empty for what the page starts with
 * @param {Change} change
 */
export function remember(key, value, change = "step") {
    if (restoresUnderWay || value === addressed(key))
        return;
    if (value)
        address.set(key, value);
    else
        address.delete(key);
    if (!unwrittenChange && recentWrites < QUICK_WRITES)
        queueMicrotask(writeAddress);
    else if (!unwrittenChange)
        setTimeout(writeAddress, WRITE_PERIOD_MS / QUICK_WRITES);
    unwrittenChange = unwrittenChange === "step" ? "step" : change;
}

/**
 * The row that a value names, or else `fallback`.
 * @param {string} value
 * @param {number} count of rows
 * @param {number} fallback
 */
export function addressedRow(value, count, fallback) {
    return /^\d+$/.test(value) && Number(value) < count ? Number(value) : fallback;
}

/** For when the views are built anew. */
export function forgetFollowers() {
    followers.clear();
}

export function listenToAddress() {
    addEventListener("popstate", () => {
        const before = address;
        address = new URLSearchParams(location.hash.slice(1));
        lastChange = unwrittenChange = "";
        for (const [key, restore] of [...followers]) {
            if (followers.get(key) === restore && addressed(key) !== (before.get(key) || ""))
                follow(key, restore);
        }
    });
}
