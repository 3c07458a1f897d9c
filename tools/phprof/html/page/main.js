// Puts the page together, for the whole run or for one phase.

import {addressed, follow, forgetFollowers, listenToAddress, remember} from "./address.js";
import {comparisonView} from "./comparison.js";
import {detailsPanel} from "./details.js";
import {byId, element, onKeys} from "./dom.js";
import {flameCard} from "./flame.js";
import {functionsCard, waitsView} from "./functions.js";
import {Inspection} from "./inspection.js";
import {modulesView} from "./modules.js";
import {overTimeView} from "./overtime.js";
import {phaseOfScope, phasesView, readPhases, scopeOfPhase} from "./phases.js";
import {processesView} from "./processes.js";
import {Profile} from "./profile.js";
import {NONE} from "./sheet.js";
import {summaryOf, titleOf} from "./summary.js";
import {Tabs} from "./tabs.js";
import {followSystemTheme, switchTheme} from "./theme.js";
import {threadsView} from "./threads.js";
import {timelineView} from "./timeline.js";

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const phaseMenu = /** @type {HTMLSelectElement} */ (byId("phase"));
const keysDialog = /** @type {HTMLDialogElement} */ (byId("keys"));

/**
 * The views that have something to show.
 * @param {Inspection} inspection
 */
function viewsOf(inspection) {
    const {profile} = inspection;
    /** @param {import("./sheet.js").Sheet} sheet */
    const ofWholeRun = sheet => profile.isStretch ? 0 : sheet.count;
    const flame = () => ofWholeRun(profile.nodes) ? [flameCard(inspection)] : [];
    return [
        {title: "Functions", rows: 1, build: () => [...flame(), functionsCard(inspection)]},
        {title: "Over time", rows: profile.points.count, build: () => overTimeView(inspection)},
        {title: "Threads", rows: ofWholeRun(profile.threads), build: () => threadsView(inspection)},
        {title: profile.ranks.count ? "Ranks" : "Processes", rows: ofWholeRun(profile.processes),
            build: () => processesView(inspection)},
        {title: "Modules", rows: profile.modules.count, build: () => modulesView(inspection)},
        {title: "Waits", rows: profile.waits.count, build: () => waitsView(inspection)},
        {title: "Phases", rows: readPhases().count, build: () => phasesView(showFunctionsOfPhase)},
        {title: "Timeline", rows: profile.events.count, build: () => timelineView(inspection)},
        {title: "Comparison", rows: profile.sides.count, build: () => comparisonView(inspection)},
    ].filter(view => view.rows > 0);
}

/** @param {number} scope */
function showScope(scope) {
    forgetFollowers();
    followPhase(scope);
    const profile = new Profile(scope);
    const inspection = new Inspection(profile);
    const tabs = new Tabs(viewsOf(inspection), profile.sides.count ? "Comparison" : "Functions");
    const details = detailsPanel(inspection);
    document.title = `${profile.summary.texts("program")[0]} – phprof`;
    phaseMenu.value = String(scope);
    byId("title").replaceChildren(...titleOf(profile));
    byId("summary").replaceChildren(...summaryOf(profile));
    byId("tabs").replaceChildren(tabs.list);
    byId("views").replaceChildren(element("div", {}, ...tabs.panels), details.panel);

    follow("search", query => {
        searchBox.value = query;
        inspection.search(query);
    });
    follow("function", key => inspection.restore(key));
    follow("tab", title => tabs.showTitled(title));
    follow("details", state => details.restore(state === "open"));
    searchBox.oninput = () => {
        remember("search", searchBox.value, "gradual");
        inspection.search(searchBox.value);
    };
}

/** @param {number} shown the scope that is being shown */
function followPhase(shown) {
    follow("phase", name => scopeOfPhase(name) === shown || showScope(scopeOfPhase(name)));
}

/** @param {number} scope */
function choosePhase(scope) {
    remember("phase", phaseOfScope(scope));
    remember("zoom", "");
    remember("span", "");
    showScope(scope);
}

/** @param {number} scope */
function showFunctionsOfPhase(scope) {
    remember("tab", "Functions");
    choosePhase(scope);
    focusOnTabs();
}

function fillPhaseMenu() {
    const phases = readPhases();
    phases.numbers("scope").forEach((scope, row) => {
        if (scope !== NONE)
            phaseMenu.add(new Option(`Phase: ${phases.texts("name")[row]}`, String(scope)));
    });
    phaseMenu.hidden = phaseMenu.length === 1;
}

/** @param {string} selector */
function focusFirst(selector) {
    const target = document.querySelector(selector);
    if (target instanceof HTMLElement)
        target.focus();
}

function focusOnTabs() {
    focusFirst("[role=tab][aria-selected=true]");
}

function listenToControls() {
    phaseMenu.addEventListener("change", () => choosePhase(Number(phaseMenu.value)));
    byId("theme").addEventListener("click", switchTheme);
    byId("show-keys").addEventListener("click", () => keysDialog.showModal());
    onKeys(searchBox, {Enter: () => focusFirst("[role=tabpanel]:not([hidden]) tr[tabindex='0']")});
    onKeys(document, {
        "/": () => searchBox.select(),
        "v": focusOnTabs,
        "t": switchTheme,
        "?": () => keysDialog.open || keysDialog.showModal(),
    });
}

followSystemTheme();
fillPhaseMenu();
listenToControls();
listenToAddress();
showScope(scopeOfPhase(addressed("phase")));
