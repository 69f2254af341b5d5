// How numbers and times read. Numbers read as in the terminal. Text enters the page only through element() and fill().

const SECOND = 1e6;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

const byId = id => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const percent = share => `${share * 100}%`;

// Children that are strings become text nodes, so no name is ever parsed as markup. Empty ones are left out.
function fill(node, ...children) {
    node.replaceChildren(...children.flat(Infinity).filter(Boolean));
    return node;
}

function element(tag, {style, dataset, ...properties}, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    Object.assign(node.style, style);
    Object.assign(node.dataset, dataset);
    return fill(node, children);
}

// A name may be written from right to left, and a path breaks best after a slash.
function nameElement(text, tooltip = "") {
    return element("bdi", {title: tooltip}, text.split(/(?<=\/)/).map(part => [part, element("wbr", {})]));
}

function joined(parts, separator) {
    return parts.filter(Boolean).flatMap(part => [separator, part]).slice(1);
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
    const hundredths = share * 100;
    if (hundredths > 0 && hundredths < 0.005)
        return "<.01%";
    return `${hundredths > 0 && hundredths < 1 ? hundredths.toFixed(2) : formatNumber(hundredths)}%`;
}

function formatBare(value, info) {
    if (info.rate && info.unit === "ns")
        return formatShare(value / 1e9);
    return info.unit === "%" ? formatShare(value) : formatNumber(value);
}

function formatValue(value, info, estimated = false) {
    return (estimated ? "~" : "") + formatBare(value, info) + info.suffix;
}

// 100ms, 1.5s, 6m30s, 2h
function formatSpan(us) {
    if (us < 59.5 * SECOND)
        return us < 0.995 * SECOND ? `${Math.round(us / 1e3)}ms` : `${Number((us / SECOND).toPrecision(2))}s`;
    const units = [[DAY, "d"], [HOUR, "h"], [MINUTE, "m"], [SECOND, "s"]];
    const [[large, largeUnit], [small, smallUnit]] = units.filter(([size]) => us >= 0.99 * size);
    const count = Math.round(us / small), rest = count % (large / small), whole = Math.floor(count * small / large);
    return (whole ? whole + largeUnit : "") + (rest ? rest + smallUnit : "");
}

function zoneOffset(us) {
    return view.local ? -new Date(us / 1000).getTimezoneOffset() * MINUTE : 0;
}

// The offset tells apart the two times that read the same when daylight saving ends.
function formatZone(us) {
    const offset = zoneOffset(us), digits = new Date(Math.abs(offset) / 1000).toISOString().slice(11, 16);
    return view.local ? (offset < 0 ? "-" : "+") + digits : "UTC";
}

// Where the parts of 2026-01-31 14:05:09.250 begin and end.
const FROM = {
    year: 0,
    month: 5,
    hour: 11
};
const TO = {
    day: 10,
    minute: 16,
    second: 19,
    millisecond: 23
};

function formatTime(us, from, to) {
    return new Date(Math.round((us + zoneOffset(us)) / 1000)).toISOString().replace("T", " ").slice(from, to);
}

function precisionOf(span) {
    return span.end_us - span.start_us < 10 * SECOND ? TO.millisecond : TO.second;
}

function formatStart(span, from = FROM.year) {
    return `${formatTime(span.start_us, from, precisionOf(span))} ${formatZone(span.start_us)}`;
}

// "100ms from 14:05:09.250 UTC", with the day if the report has several.
function formatStretch(span) {
    const hasOneDay = formatTime(data.start_us, FROM.year, TO.day) === formatTime(data.end_us, FROM.year, TO.day);
    return `${formatSpan(span.end_us - span.start_us)} from ${formatStart(span, hasOneDay ? FROM.hour : FROM.year)}`;
}

function formatRange(span) {
    const {start_us, end_us} = span, to = precisionOf(span);
    const isOneDay = formatTime(start_us, FROM.year, TO.day) === formatTime(end_us, FROM.year, TO.day);
    const start = formatZone(start_us) === formatZone(end_us) ? formatTime(start_us, FROM.year, to) : formatStart(span);
    return `${start} to ${formatTime(end_us, isOneDay ? FROM.hour : FROM.year, to)} ${formatZone(end_us)}`;
}
