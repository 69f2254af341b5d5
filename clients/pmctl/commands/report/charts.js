// Time series and heatmaps. All have the same columns, so that a moment lines up down the page.

const GUTTER = 58;
const CHART_HEIGHT = 50;
const HEAT = [[253, 246, 222], [253, 222, 150], [250, 170, 80], [236, 100, 45], [185, 28, 48], [84, 0, 52]];
const COLOURS = {
    mean: "#1d5fb8",
    area: "#c9ddf5",
    peak: "#f0a24a",
    estimate: "#8a3fa8",
    faint: "#5d6878",
    rule: "#dde2e9"
};

// A canvas has no size until it is in the page, so each plot is painted later, and again after a resize.
let painters = [];

function heatColour(share) {
    const at = Math.min(Math.max(share, 0), 1) * (HEAT.length - 1), low = Math.min(Math.floor(at), HEAT.length - 2);
    return `rgb(${HEAT[low].map((part, i) => Math.round(part + (HEAT[low + 1][i] - part) * (at - low)))})`;
}

function texture(context, kind) {
    const tile = element("canvas", {width: 6, height: 6}), pen = tile.getContext("2d");
    pen.fillStyle = kind === "gap" ? "#e4e6ea" : "rgba(0, 0, 0, 0)";
    pen.fillRect(0, 0, 6, 6);
    pen.fillStyle = kind === "gap" ? "#8d95a1" : COLOURS.estimate;
    for (const [x, y] of kind === "gap" ? [0, 1, 2, 3, 4, 5].map(i => [i, 5 - i]) : [[1, 1], [4, 4]])
        pen.fillRect(x, y, 1, 1);
    return context.createPattern(tile, "repeat");
}

function swatch(kind) {
    const canvas = element("canvas", {width: 24, height: 12}), context = canvas.getContext("2d");
    context.fillStyle = COLOURS[kind === "estimate" ? "area" : kind] ?? texture(context, kind);
    context.fillRect(0, 0, 24, 12);
    if (kind === "estimate") {
        context.fillStyle = texture(context, kind);
        context.fillRect(0, 0, 24, 12);
    }
    return canvas;
}

// Steady values stay at 1/headroom of the scale, so that calm looks calm. It ends at a round number.
function scaleOf(series, headroom) {
    let highest = 0, sum = 0, count = 0;
    series.values.forEach((bins, row) => bins.forEach((value, bin) => {
        if (value === null)
            return;
        const height = view.peaks ? series.peaks?.[row][bin] ?? value : value;
        highest = Math.max(highest, height);
        sum += height;
        count++;
    }));
    const top = Math.max(highest, count && headroom * sum / count), power = 10 ** Math.floor(Math.log10(top));
    return top > 0 ? power * [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].find(round => round * power >= top * 0.999) : 0;
}

function placeRule(rule, grid, bin) {
    rule.hidden = bin === null;
    rule.style.left = `calc(${GUTTER}px + (100% - ${GUTTER}px) * ${bin / grid.bins})`;
    rule.style.width = `calc((100% - ${GUTTER}px) / ${grid.bins})`;
}

function showTip(event, lines) {
    const tip = document.getElementById("tip");
    tip.replaceChildren(...lines.map((line, index) => element(index ? "div" : "b", {}, line)));
    tip.hidden = false;
    const left =
        event.clientX + 16 + tip.offsetWidth < innerWidth ? event.clientX + 16 : event.clientX - 16 - tip.offsetWidth;
    tip.style.left = `${Math.max(left, 0)}px`;
    tip.style.top = `${Math.min(event.clientY + 12, innerHeight - tip.offsetHeight - 4)}px`;
}

function hover(grid, bin) {
    document.querySelectorAll(".rule.hover").forEach(rule => placeRule(rule, grid, bin));
    document.getElementById("tip").hidden ||= bin === null;
}

// paint(context, x) draws, where x(bin) is a column's left edge. describe(bin, y) gives the lines of the tooltip.
function plot(grid, height, paint, describe) {
    const canvas = element("canvas", {}), picked = element("div", {className: "rule picked"});
    canvas.style.height = `${height}px`;
    painters.push(() => {
        const width = canvas.clientWidth, context = canvas.getContext("2d");
        Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
        context.scale(devicePixelRatio, devicePixelRatio);
        Object.assign(context, {font: "11px system-ui, sans-serif", textBaseline: "middle", textAlign: "right"});
        if (width > GUTTER)
            paint(context, bin => Math.round(GUTTER + (width - GUTTER) * bin / grid.bins));
    });
    if (!describe)
        return element("div", {className: "plot"}, canvas);

    const binAt = event => {
        const box = canvas.getBoundingClientRect();
        const bin = Math.floor((event.clientX - box.left - GUTTER) / (box.width - GUTTER) * grid.bins);
        return bin >= 0 && bin < grid.bins ? bin : null;
    };
    canvas.onpointermove = event => {
        const bin = binAt(event);
        hover(grid, bin);
        if (bin !== null)
            showTip(event,
                    [...describe(bin, event.clientY - canvas.getBoundingClientRect().top), formatStep(grid, bin)]);
    };
    canvas.onpointerleave = () => hover(grid, null);
    canvas.onclick = event => update({bin: binAt(event)});
    placeRule(picked, grid, view.bin);
    return element("div", {className: "plot"}, canvas, picked, element("div", {className: "rule hover", hidden: true}));
}

function strip(grid, series, caption, content) {
    const info = infoOf(series.name);
    const node = element("div", {className: "strip"},
                         element("div", {className: "caption", title: info.summary}, nameElement(series.name), caption),
                         content);
    Object.assign(node.dataset, {by: grid.by, series: series.name});
    content.querySelector("canvas").setAttribute("aria-label", `${series.name} by ${grid.by} over time`);
    return node;
}

function timeAxis(grid) {
    const steps =
        [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400].map(s => s * 1e6);
    const paint = (context, x) => {
        const span = grid.bins * grid.step_us, offset = zoneOffsetUs(grid.start_us);
        const every =
            steps.find(step => step / span * (x(grid.bins) - GUTTER) >= 90) ?? Math.ceil(span / 864e8 / 4) * 864e8;
        Object.assign(context, {fillStyle: COLOURS.faint, textAlign: "center"});
        for (let time = Math.ceil((grid.start_us + offset) / every) * every - offset; time < grid.start_us + span;
             time += every) {
            const at = x((time - grid.start_us) / grid.step_us);
            context.fillRect(at, 0, 1, 4);
            if (at < x(grid.bins) - 30)
                context.fillText(formatTime(time, every >= 72e8 ? 5 : 11, every < 6e7 ? 19 : 16), at, 12);
        }
    };
    return element("div", {className: "strip axis"}, element("div", {}), plot(grid, 20, paint));
}

function paintSeries(context, x, grid, series, top) {
    const y = value => CHART_HEIGHT - 1 - Math.max(value, 0) / (top || 1) * (CHART_HEIGHT - 7);
    const gap = texture(context, "gap"), dots = texture(context, "estimate");
    context.fillStyle = COLOURS.rule;
    for (const value of [0, top])
        context.fillRect(GUTTER, Math.round(y(value)), x(grid.bins), 1);
    for (let bin = 0; bin < grid.bins; bin++) {
        const cell = cellOf(series, 0, bin);
        const fill = (style, from, to) => {
            context.fillStyle = style;
            context.fillRect(x(bin), from, Math.max(x(bin + 1) - x(bin), 1), to - from);
        };
        if (cell.value === null) {
            if (cell.gap)
                fill(gap, y(top), y(0));
            continue;
        }
        fill(COLOURS.peak, y(cell.height), y(cell.value));
        fill(COLOURS.area, y(cell.value), y(0));
        if (cell.estimated)
            fill(dots, y(cell.value), y(0));
        fill(cell.estimated ? COLOURS.estimate : COLOURS.mean, y(cell.value) - 0.75, y(cell.value) + 0.75);
    }
    context.fillStyle = COLOURS.faint;
    context.fillText(formatValue(top, infoOf(series.name), false), GUTTER - 6, 7);
    context.fillText("0", GUTTER - 6, CHART_HEIGHT - 6);
}

function timeSeries(part, index) {
    const grid = part.steps, series = grid.series[index], info = infoOf(series.name), top = scaleOf(series, 1.5);
    const whole = cellOf(part.whole.series[index], 0, 0);
    const caption =
        describeCell(whole, info).slice(0, whole.peak === null ? 1 : 2).map(line => element("div", {}, line));
    return strip(grid, series, caption,
                 plot(grid, CHART_HEIGHT, (context, x) => paintSeries(context, x, grid, series, top),
                      bin => [series.name, ...describeCell(cellOf(series, 0, bin), info)]));
}

// Rows can be one pixel high, so a ring shows where a burst was.
function ringBursts(context, x, grid, series, rowHeight) {
    for (const burst of grid.by === "cpu" && rowHeight < 6 ? view.range.bursts : []) {
        const row = grid.columns.findIndex(column => column.id === burst.cpu);
        if (burst.event !== series.name || row < 0)
            continue;
        const bin = binOfBurst(grid, burst);
        context.strokeStyle = "#1c2430";
        context.strokeRect(x(bin) - 3.5, row * rowHeight - 4.5, x(bin + 1) - x(bin) + 7, rowHeight + 9);
    }
}

function binOfBurst(grid, burst) {
    const bin = Math.floor(((burst.start_us + burst.end_us) / 2 - grid.start_us) / grid.step_us);
    return Math.min(Math.max(bin, 0), grid.bins - 1);
}

function paintHeat(context, x, grid, series, top, rowHeight) {
    const gap = texture(context, "gap"), dots = texture(context, "estimate");
    const labelEvery = 2 ** Math.ceil(Math.log2(Math.max(rowHeight < 4 ? 32 / rowHeight : 13 / rowHeight, 1)));
    grid.columns.forEach((column, row) => {
        for (let bin = 0; bin < grid.bins; bin++) {
            const cell = cellOf(series, row, bin);
            const styles = cell.value === null ? [cell.gap && gap]
                                               : [heatColour(cell.height / (top || 1)), cell.estimated && dots];
            for (context.fillStyle of styles.filter(Boolean))
                context.fillRect(x(bin), row * rowHeight, Math.max(x(bin + 1) - x(bin), 1),
                                 rowHeight - (rowHeight > 8));
        }
        context.fillStyle = COLOURS.faint;
        if (row % labelEvery === 0 && grid.by !== "cgroup")
            context.fillText(column.id, GUTTER - 6, Math.max((row + 0.5) * rowHeight, 6));
    });
    ringBursts(context, x, grid, series, rowHeight);
}

// Of rows too thin to point at, the highest one near the pointer.
function rowAt(series, bin, y, rowHeight) {
    const reach = rowHeight < 4 ? 3 : 0, last = series.values.length - 1;
    const clamp = at => Math.min(Math.max(Math.floor(at / rowHeight), 0), last);
    let best = clamp(y);
    for (let row = clamp(y - reach); row <= clamp(y + reach); row++)
        if (cellOf(series, row, bin).height > cellOf(series, best, bin).height)
            best = row;
    return best;
}

function placeName(grid, column) {
    return grid.by === "cgroup" ? column.id : `${PLACES[grid.by]} ${column.id}`;
}

function heatmap(grid, series) {
    const info = infoOf(series.name), top = scaleOf(series, 4), rows = grid.columns.length;
    const rowHeight = grid.by === "cgroup" ? 16 : Math.min(Math.max(Math.floor(256 / rows), 1), 18);
    const ramp = element("div", {className: "ramp"});
    ramp.style.background = `linear-gradient(to right, ${HEAT.map(colour => `rgb(${colour})`)})`;
    const caption = [ramp, `0 to ${formatValue(top, info)}, ${view.peaks && series.peaks ? "peaks" : "means"}`];
    const content =
        plot(grid, rows * rowHeight, (context, x) => paintHeat(context, x, grid, series, top, rowHeight), (bin, y) => {
            const row = rowAt(series, bin, y, rowHeight);
            return [series.name, placeName(grid, grid.columns[row]), ...describeCell(cellOf(series, row, bin), info)];
        });
    if (grid.by !== "cgroup")
        return strip(grid, series, caption, content);

    // Services have names, which take the caption's place beside the rows.
    const names = element("div", {className: "rows"},
                          grid.columns.map(column => element("div", {title: column.id}, column.title)));
    const node = strip(grid, series, caption, content);
    node.classList.add("named");
    node.insertBefore(names, content);
    return node;
}
