// Draws lines and heatmaps. A canvas holds no text, so that it can be stretched to a sheet of paper.

// A spike is never drawn narrower than this, however short it is beside the view.
const NARROWEST_PX = 4;
const PALETTES = {
    light: {
        mean: "#1d5fb8",
        area: "#1d5fb81f",
        extreme: "#f3b566",
        estimate: "#8a3fa8",
        dot: "#b486c9",
        rule: "#dde2ea",
        gap: "#8d95a1",
        high: ["#f3f5f8", "#fbe9c4", "#f8b865", "#e8622c", "#8f1230"],
        low: ["#f3f5f8", "#e0eaf7", "#a5c5ee", "#3f66c4", "#2c1668"],
    },
    dark: {
        mean: "#7db3ff",
        area: "#7db3ff24",
        extreme: "#b9772a",
        estimate: "#d29bf0",
        dot: "#8d6aa3",
        rule: "#2d3644",
        gap: "#6d7889",
        high: ["#1a202a", "#3d3226", "#96521f", "#ee8a2f", "#ffe9a8"],
        low: ["#1a202a", "#1f2d44", "#2c5494", "#6fb0f5", "#eaf6ff"],
    },
};
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
let isPrinting = false;

const palette = () => PALETTES[darkScheme.matches && !isPrinting ? "dark" : "light"];
const rampOf = info => palette()[info.worseWhenLow ? "low" : "high"];
const channelsOf = colour => [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
const pixelOf = channels => new Uint32Array(Uint8Array.of(...channels, 255).buffer)[0];

// The pixels from `left` up to `right` that a frame takes.
function pixelsOf(frame, width) {
    const left = Math.round(shareAt(frame.start_us) * width), right = Math.round(shareAt(frame.end_us) * width);
    if (right - left >= NARROWEST_PX)
        return [Math.max(left, 0), Math.min(right, width)];
    const widened = clamp(Math.round((left + right - NARROWEST_PX) / 2), 0, width - NARROWEST_PX);
    return [widened, widened + NARROWEST_PX];
}

// Calls visit(cell, frame, column) for each cell of the series in view.
function eachCell(sheet, info, visit) {
    const index = sheet.series.indexOf(info.name);
    for (const frame of framesIn(sheet, view))
        frame.rows.forEach((column, row) => visit(cellOf(frame.series[index], row), frame, column));
}

// What a row has all the time stays within 1/headroom of the scale, so that calm looks calm. It ends at a round number.
function scaleOf(sheet, info, headroom, isShown = () => true) {
    const least = sheet.columns.map(() => Infinity), frames = sheet.columns.map(() => 0);
    let highest = 0;
    eachCell(sheet, info, (cell, frame, column) => {
        if (cell.value === null || !isShown(column))
            return;
        highest = Math.max(highest, view.means ? cell.value : cell.high);
        least[column] = Math.min(least[column], cell.value);
        frames[column]++;
    });
    const mostFrames = Math.max(...frames, 1), steady = least.filter((_, column) => frames[column] === mostFrames);
    const top = Math.max(highest, headroom * Math.max(...steady)), power = 10 ** Math.floor(Math.log10(top));
    return top > 0 ? power * [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].find(round => round * power >= top * 0.999) : 0;
}

function hatching(context) {
    const tile = element("canvas", {width: 6, height: 6}), pen = tile.getContext("2d");
    pen.fillStyle = palette().gap;
    for (let i = 0; i < 6; i++)
        pen.fillRect(i, 5 - i, 1, 1);
    return context.createPattern(tile, "repeat");
}

function paintLine(canvas, width, height, sheet, info, top) {
    const context = canvas.getContext("2d"), colours = palette(), density = Math.max(devicePixelRatio, 2);
    Object.assign(canvas, {width: width * density, height: height * density});
    context.scale(density, density);
    const x = us => clamp(shareAt(us), -0.1, 1.1) * width;
    const y = value => height - 1 - Math.max(value, 0) / (top || 1) * (height - 2);
    const areas = [], extremes = [], gaps = [], mean = new Path2D(), estimate = new Path2D();
    let last = null;
    eachCell(sheet, info, (cell, frame) => {
        const [left, right] = pixelsOf(frame, width), start = x(frame.start_us), end = x(frame.end_us);
        if (cell.value === null) {
            if (cell.gap)
                gaps.push([left, 0, right - left, height]);
            return;
        }
        areas.push([Math.round(start), y(cell.value), Math.round(end) - Math.round(start), height]);
        if (!view.means)
            extremes.push([left, y(cell.high), right - left, y(cell.low) - y(cell.high)]);
        const line = cell.estimated ? estimate : mean, isJoined = last && frame.start_us - last.end_us < SLACK;
        if (!isJoined || line !== last.line)
            line.moveTo(start, y(isJoined ? last.value : cell.value));
        line.lineTo(start, y(cell.value));
        line.lineTo(end, y(cell.value));
        last = {end_us: frame.end_us, value: cell.value, line};
    });

    const rules = [0, height - 1].map(level => [0, level, width, 1]);
    for (const [boxes, style] of [[rules, colours.rule], [areas, colours.area], [extremes, colours.extreme],
                                  [gaps, hatching(context)]]) {
        context.fillStyle = style;
        boxes.forEach(box => context.fillRect(...box));
    }
    Object.assign(context, {lineWidth: 1.5, lineJoin: "bevel"});
    for (const [path, style] of [[mean, colours.mean], [estimate, colours.estimate]]) {
        context.strokeStyle = style;
        context.stroke(path);
    }
    // Chromium prints strokes a little narrower than their canvas, and so beside the time axis. Pixels it prints right.
    if (isPrinting)
        context.putImageData(context.getImageData(0, 0, canvas.width, canvas.height), 0, 0);
}

const MARKS = {
    gap: 1,
    estimate: 2
};

// For each lane and pixel, the heat from 0 to 1 of the worst cell that falls on it, or -1; and the marks of all of
// them.
function gatherHeat(width, sheet, info, top, {laneOf, laneCount}) {
    const heats = new Float32Array(laneCount * width).fill(-1), marks = new Uint8Array(laneCount * width);
    eachCell(sheet, info, (cell, frame, column) => {
        if (!laneOf.has(column))
            return;
        const [left, right] = pixelsOf(frame, width), offset = laneOf.get(column) * width;
        const share = clamp(extremeOf(cell, info) / (top || 1), 0, 1);
        const heat = cell.value === null ? -1 : info.worseWhenLow ? 1 - share : share;
        const mark = cell.estimated ? MARKS.estimate : cell.gap ? MARKS.gap : 0;
        for (let at = offset + left; at < offset + right; at++) {
            heats[at] = Math.max(heats[at], heat);
            marks[at] |= mark;
        }
    });
    return {heats, marks};
}

// `lanes` is {laneOf, laneCount, laneHeight}, where laneOf maps a column to its lane. Several may share one.
function paintHeat(canvas, width, sheet, info, top, lanes) {
    const {laneCount, laneHeight} = lanes, {heats, marks} = gatherHeat(width, sheet, info, top, lanes);
    const stops = rampOf(info).map(channelsOf),
          [gap, dot] = [palette().gap, palette().dot].map(channelsOf).map(pixelOf);
    const colours = Array.from({length: 101}, (_, heat) => {
        const at = heat / 100 * (stops.length - 1), low = Math.min(Math.floor(at), stops.length - 2);
        return pixelOf(stops[low].map((channel, i) => channel + (stops[low + 1][i] - channel) * (at - low)));
    });
    const image = new ImageData(width, laneCount * laneHeight), pixels = new Uint32Array(image.data.buffer);
    for (let y = 0; y < laneCount * laneHeight; y++) {
        const isBorder = laneHeight > 5 && y % laneHeight === laneHeight - 1;
        for (let x = 0; x < width && !isBorder; x++) {
            const at = Math.floor(y / laneHeight) * width + x;
            let colour = heats[at] < 0 ? 0 : colours[Math.round(heats[at] * 100)];
            if (marks[at] & MARKS.gap && (x + y) % 6 === 0)
                colour = gap;
            else if (marks[at] & MARKS.estimate && x % 8 === 0 && y % 6 === 1)
                colour = dot;
            pixels[y * width + x] = colour;
        }
    }
    Object.assign(canvas, {width, height: image.height});
    canvas.getContext("2d").putImageData(image, 0, 0);
}
