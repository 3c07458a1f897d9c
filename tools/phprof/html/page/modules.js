// The shares of the program and of each library.

import {
    countColumn, functionLabel, minor, nameColumn, shareColumn, timeColumn, withFigures,
} from "./columns.js";
import {card} from "./dom.js";
import {NONE} from "./sheet.js";
import {Table} from "./table.js";

/** @param {import("./inspection.js").Inspection} inspection */
export function modulesView(inspection) {
    const {profile} = inspection;
    const {modules, measure} = profile;
    const busiest = modules.numbers("busiest");
    const table = new Table({
        label: "Modules",
        columns: withFigures([
            nameColumn("Module", row => modules.texts("name")[row]),
            shareColumn("Share", modules.numbers(measure.self), measure.whole, () => false),
            timeColumn(measure.isRunning ? "Self CPU" : "Self", modules.numbers(measure.self)),
            minor(timeColumn("In kernel", modules.numbers("kernel"))),
            minor(timeColumn("Blocked", modules.numbers("blocked"))),
            minor(countColumn("Calls", modules.numbers("calls"))),
            minor({
                title: "Busiest function",
                text: row => profile.name(busiest[row]) || "",
                show: row => busiest[row] === NONE ? "" : functionLabel(profile, busiest[row]),
            }),
        ], modules.rows()),
        sortBy: "Share",
        whenEmpty: "No calls were recorded.",
        choose: row => inspection.open(busiest[row]),
    }, modules.rows());
    return [card("Modules", [], table.element)];
}
