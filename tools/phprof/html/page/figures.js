// The figures that a function can have, as the command's table of them describes each.

import {formatCount, formatMemory, formatTime} from "./format.js";
import {Sheet, WHOLE_RUN} from "./sheet.js";

export function readFigures() {
    const sheet = new Sheet(WHOLE_RUN, "figures");
    return sheet.rows().map(row => {
        const [key, heading, meaning, unit, place] =
            ["key", "heading", "meaning", "unit", "place"].map(name => sheet.texts(name)[row]);
        const [exact, compared] = ["exact", "compared"].map(name => sheet.numbers(name)[row]);
        /** @type {(value: number, estimated: boolean) => string} */
        const format = (value, estimated) => {
            if (unit === "time")
                return formatTime(value, estimated && !exact);
            return unit === "memory" ? formatMemory(value) : formatCount(value);
        };
        return {key, heading, meaning, unit, place, exact, compared, format};
    });
}
