// Reads the data, whose form sheet.h describes, and adds it up. A span is anything with start_us and end_us.

// The address has times to the millisecond.
const SLACK = 1500;
const OTHER = "(other)";
const ROLLUPS = {
    machine: {many: "Whole machine"},
    cpu: {one: "CPU", many: "CPUs"},
    core: {one: "core", many: "Cores"},
    l3: {one: "L3", many: "L3 caches"},
    socket: {one: "socket", many: "Sockets"},
    node: {one: "node", many: "NUMA nodes"},
    cgroup: {many: "Services", attributed: true},
    pod: {many: "Pods", attributed: true},
    process: {many: "Processes", attributed: true},
};
// For all other series, it is a high value that costs time.
const WORSE_WHEN_LOW = ["ipc", "ghz", "topdown-retiring-share"];

let data;

async function loadData() {
    const packed = Uint8Array.from(atob(byId("data").textContent), letter => letter.charCodeAt(0));
    data = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    // A browser reads objects faster when all have the same fields.
    for (const frame of data.sheets.flatMap(sheet => sheet.frames))
        frame.series = frame.series.map(({values, total, highs, lows, own, coverage, lifetimes, gaps}) =>
                                            ({values, total, highs, lows, own, coverage, lifetimes, gaps}));
}

const lengthOf = span => span.end_us - span.start_us;
const middleOf = span => span.start_us + lengthOf(span) / 2;
const overlap = (a, b) => a.start_us < b.end_us - SLACK && b.start_us < a.end_us - SLACK;
const spanOf = frames => ({start_us: frames[0].start_us, end_us: frames.at(-1).end_us});
const framesIn = (sheet, span) => sheet.frames.filter(frame => overlap(frame, span));
const losesCounts = gap => gap !== null && gap !== "pending";
const isAttributed = sheet => ROLLUPS[sheet.by].attributed === true;

function infoOf(name) {
    const info = data.series.find(series => series.name === name);
    return {...info, worseWhenLow: WORSE_WHEN_LOW.includes(name)};
}

function seriesNames() {
    return [...new Set(data.sheets.flatMap(sheet => sheet.series))];
}

function sheetOf(sheets, by, name) {
    return sheets.find(sheet => sheet.by === by && sheet.series.includes(name));
}

// CPUs or groups of them.
function placesOf(name) {
    return data.sheets.find(sheet => ROLLUPS[sheet.by].one && sheet.series.includes(name));
}

// Services, unless --by asks for pods or processes.
function workersOf(name) {
    return sheetOf(data.sheets, ROLLUPS[data.by].attributed ? data.by : "cgroup", name);
}

function columnName(sheet, column) {
    if (sheet.by === "machine")
        return "machine";
    if (column.id === OTHER)
        return "The rest of the machine";
    return isAttributed(sheet) ? column.title : `${ROLLUPS[sheet.by].one} ${column.id}`;
}

function cellOf(layers, row) {
    const value = layers.values[row], gap = layers.gaps?.[row] ?? null, coverage = layers.coverage?.[row] ?? 1;
    return {
        value,
        gap,
        coverage,
        high: layers.highs?.[row] ?? value,
        low: layers.lows?.[row] ?? value,
        estimated: value !== null && (coverage < 1 || gap !== null),
    };
}

// What a chart draws of a cell or a sum.
function extremeOf(cell, info) {
    if (view.means && cell.value !== null)
        return cell.value;
    return info.worseWhenLow ? cell.low : cell.high;
}

// Higher is worse.
function severityOf(cell, info) {
    const extreme = extremeOf(cell, info);
    if (extreme === null)
        return -Infinity;
    return info.worseWhenLow ? -extreme : extreme;
}

function addCell(sum, frame, layers, row) {
    const cell = cellOf(layers, row), seconds = lengthOf(frame) / SECOND;
    const lacksCounts = losesCounts(cell.gap) || (cell.value === null && cell.gap !== null);
    sum.gap ??= cell.gap;
    sum.atLeast ||= lacksCounts;
    sum.cutFramesSeen += frame.cut;
    if (cell.value === null) {
        sum.blindSeconds += cell.gap ? seconds : 0;
        return;
    }
    const count = (layers.own?.[row] ?? cell.value * (layers.lifetimes?.[row] ?? 1)) * seconds;
    sum.extrapolated += count;
    sum.count += lacksCounts ? count * cell.coverage : count;
    sum.nested ||= Number.isFinite(layers.own?.[row]);
    sum.estimated ||= cell.estimated;
    sum.high = Math.max(sum.high ?? -Infinity, cell.high);
    sum.low = Math.min(sum.low ?? Infinity, cell.low);
    sum.value = cell.value;
    sum.coverage = cell.coverage;
}

// A cell for each column, over all these frames. An event also gets its `count` and its `share`, and `atLeast` where a
// part of the count is not known. A ratio over several frames has a low and a high but no value: it is no mean of them.
function sumFrames(sheet, info, frames) {
    const index = sheet.series.indexOf(info.name), sums = new Map();
    const zero =
        {value: null, high: null, low: null, gap: null, count: 0, extrapolated: 0, blindSeconds: 0, cutFramesSeen: 0};
    let seconds = 0, total = 0, cutFrames = 0;
    for (const frame of frames) {
        const layers = frame.series[index];
        frame.rows.forEach((column, row) => {
            if (!sums.has(column))
                sums.set(column, {...zero, index: column, column: sheet.columns[column]});
            addCell(sums.get(column), frame, layers, row);
        });
        seconds += lengthOf(frame) / SECOND;
        total += (layers.total ?? layers.values.reduce((all, value) => all + value, 0)) * lengthOf(frame) / SECOND;
        cutFrames += frame.cut;
    }
    for (const sum of sums.values()) {
        sum.isPartlyCut = sum.cutFramesSeen < cutFrames;
        sum.atLeast ||= sum.isPartlyCut;
        if (frames.length > 1)
            Object.assign(sum, {value: null, coverage: 1});
        if (info.rate && sum.high !== null) {
            sum.value = sum.extrapolated / (seconds - sum.blindSeconds);
            sum.share = total > 0 ? sum.extrapolated / total : null;
        }
    }
    return [...sums.values()].filter(sum => sum.high !== null || sum.gap);
}

function formatMean(cell, info) {
    if (cell.high === null)
        return cell.gap ? `not measured: ${cell.gap}` : "no value";
    if (cell.value !== null)
        return cell.isPartlyCut && info.rate ? `≥${formatValue(cell.value, info)}`
                                             : formatValue(cell.value, info, cell.estimated);
    const low = formatBare(cell.low, info), high = formatBare(cell.high, info);
    return (cell.estimated ? "~" : "") + (low === high ? high : `${low} to ${high}`) + info.suffix;
}

// What there is to say beside the mean. A peak is left out unless it is `factor` times that.
function cellRemarks(cell, info, factor = 1) {
    if (cell.high === null)
        return [];
    const differs = extreme => cell.value !== null && formatBare(extreme, info) !== formatBare(cell.value, info);
    return [
        !info.rate && differs(cell.low) && `low ${formatValue(cell.low, info, cell.estimated)}`,
        !cell.nested && differs(cell.high) && cell.high > factor * cell.value &&
            `${info.rate ? "peak" : "high"} ${formatValue(cell.high, info, cell.estimated)}`,
        cell.nested && "without the cgroups inside it",
        cell.coverage < 1 && `estimated from ${clamp(Math.round(cell.coverage * 100), 1, 99)}% of the time`,
        cell.gap && `a part is missing: ${cell.gap}`,
    ];
}
