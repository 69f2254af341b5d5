// The data, and how it reads. Numbers read as in the terminal. Text enters the page only through element().

const data = JSON.parse(document.getElementById("data").textContent);
const view = {
    range: data.ranges[0],
    peaks: true,
    utc: true,
    bin: null,
    sort: null,
    lowest: false,
    open: new Set()
};
const PLACES = {
    cpu: "CPU",
    core: "core",
    l3: "L3",
    socket: "socket",
    node: "node",
    cgroup: "service",
    machine: ""
};

// Children that are strings become text nodes, so no name is ever parsed as markup.
function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children.flat().filter(child => child !== null && child !== undefined && child !== false));
    return node;
}

function nameElement(text) {
    return element("span", {className: "name"}, text);
}

function infoOf(name) {
    return data.series.find(series => series.name === name);
}

function formatNumber(value) {
    if (value === 0)
        return "0";
    let step = 0;
    for (; Math.abs(value) >= 999.5 && step < 6; step++)
        value /= 1000;
    const size = Math.abs(value);
    const digits = size < 0.9995 ? 3 : size < 9.995 ? 2 : size < 99.95 ? 1 : 0;
    return (size < 0.0005 ? value.toExponential(0) : value.toFixed(digits)) + ["", "k", "M", "G", "T", "P", "E"][step];
}

function formatShare(share) {
    const percent = share * 100;
    return percent > 0 && percent < 0.005
               ? "<.01%"
               : `${percent > 0 && percent < 1 ? percent.toFixed(2) : formatNumber(percent)}%`;
}

function formatValue(value, info, withUnit = true) {
    if (info.rate && info.unit === "ns")
        return formatShare(value / 1e9) + (withUnit ? info.suffix : "");
    return info.unit === "%" ? formatShare(value) : formatNumber(value) + (withUnit ? info.suffix : "");
}

function formatSpan(us) {
    const [size, unit] =
        [[36e8, "h"], [6e7, "min"], [1e6, "s"], [1e3, "ms"]].find(([size]) => us >= size) ?? [1e3, "ms"];
    return `${Number((us / size).toPrecision(2))} ${unit}`;
}

function zoneOffsetUs(us) {
    return view.utc ? 0 : -new Date(us / 1000).getTimezoneOffset() * 6e7;
}

// 2026-01-31 14:05:09.250, from character `from` up to `to`.
function formatTime(us, from, to) {
    return new Date((us + zoneOffsetUs(us)) / 1000).toISOString().replace("T", " ").slice(from, to);
}

function zoneName() {
    return view.utc ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
}

// The offset tells apart the two times that read the same when daylight saving ends.
function formatZonedTime(us, to) {
    const offset = zoneOffsetUs(us);
    const digits = new Date(Math.abs(offset) / 1000).toISOString().slice(11, 16);
    return `${formatTime(us, 0, to)} ${view.utc ? "UTC" : (offset < 0 ? "-" : "+") + digits}`;
}

// For where the zone is named nearby: UTC need not be said again.
function formatLocalTime(us, to) {
    return view.utc ? formatTime(us, 0, to) : formatZonedTime(us, to);
}

function formatStep(grid, bin) {
    const start = grid.start_us + bin * grid.step_us;
    return `${formatSpan(grid.step_us)} from ${formatZonedTime(start, grid.step_us % 1e6 ? 23 : 19)}`;
}

function cellOf(series, row, bin) {
    const value = series.values[row][bin], gap = series.gaps?.[row][bin] ?? null;
    const coverage = series.coverage?.[row][bin] ?? 1, peak = series.peaks?.[row][bin] ?? null;
    return {
        value,
        peak,
        coverage,
        gap,
        estimated: value !== null && (coverage < 1 || gap !== null),
        height: view.peaks && peak !== null ? peak : value
    };
}

function formatCell(cell, info, value = cell.value, withUnit = true) {
    return value === null ? cell.gap ?? "-" : (cell.estimated ? "~" : "") + formatValue(value, info, withUnit);
}

function describeCell(cell, info) {
    if (cell.value === null)
        return [cell.gap ? `not measured: ${cell.gap}` : "no value"];
    return [
        `mean ${formatCell(cell, info)}`, cell.peak !== null && `peak ${formatCell(cell, info, cell.peak)}`,
        cell.coverage < 1 &&
            `estimated from ${Math.min(Math.max(Math.round(cell.coverage * 100), 1), 99)}% of the time`,
        cell.gap && `a part is missing: ${cell.gap}`
    ].filter(Boolean);
}
