// Light or dark: the system's choice, until the reader switches.

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** @param {boolean} dark */
function setDark(dark) {
    document.documentElement.classList.toggle("dark", dark);
    for (const chart of document.querySelectorAll(".chart"))
        chart.dispatchEvent(new Event("themechange"));
}

export function switchTheme() {
    setDark(!document.documentElement.classList.contains("dark"));
}

export function followSystemTheme() {
    setDark(PREFERS_DARK.matches);
    PREFERS_DARK.addEventListener("change", () => setDark(PREFERS_DARK.matches));
}
