// A chart is one series in bands: the machine as a line, then its CPUs and its busiest services as heatmaps.

const LINE_HEIGHT = 64;
const MOST_LANES = 48;
const PLACES_HEIGHT = 96;
const WORKER_HEIGHT = 10;
const WORKERS_SHOWN = 3;
const LETTER_PX = 7;
const TICK_STEPS = [
    ...[20e3, 50e3, 100e3, 200e3, 500e3], ...[1, 2, 5, 10, 15, 30].map(count => count * SECOND),
    ...[1, 2, 5, 10, 15, 30].map(count => count * MINUTE), ...[1, 2, 3, 6, 12].map(count => count * HOUR)
];

const charts = new Map();
const openCharts = () => [...charts.values()].filter(chart => view.opened.has(chart.info.name));

function makeChart(name) {
    const info = infoOf(name), overlay = kind => element("div", {className: `overlay ${kind}`, hidden: true});
    const chart = {info, bands: [], cursor: overlay("cursor"), chosen: overlay("chosen"), brush: overlay("brush")};
    chart.readout = element("div", {className: "readout"});
    chart.content = element("div", {});
    chart.plot = element("div", {className: "plot", tabIndex: 0, role: "application", ariaLabel: `Chart of ${name}`},
                         chart.content, chart.chosen, chart.cursor, chart.brush);
    chart.plot.setAttribute("aria-describedby", "help");
    const summary =
        element("summary", {}, element("b", {}, nameElement(name)), " ",
                element("span", {className: "faint"}, info.summary, info.worseWhenLow && ". Lower is slower"));
    summary.onclick = event => {
        event.preventDefault();
        if (!view.opened.delete(name))
            view.opened.add(name);
        update({});
    };
    chart.node = element("details", {className: "chart", dataset: {series: name}}, summary, chart.readout, chart.plot);
    listenToChart(chart);
    charts.set(name, chart);
}

function describeSteps(sheet) {
    const lengths = framesIn(sheet, view).map(lengthOf);
    if (lengths.length === 0)
        return "no samples here";
    const shortest = formatSpan(Math.min(...lengths)), longest = formatSpan(Math.max(...lengths));
    return `steps of ${shortest === longest ? longest : `${shortest} to ${longest}`}`;
}

// `levels` are the labels beside it, as [text, pixels from the top].
function addBand(chart, sheet, {height, caption, levels = [], lanes = null}) {
    const canvas = element("canvas", {className: lanes ? "heat" : "", style: {height: `${height}px`}});
    const labels = levels.map(([text, y]) => element("span", {className: "level", style: {top: `${y - 6}px`}}, text));
    chart.content.append(caption, element("div", {className: "band", dataset: {by: sheet.by}}, canvas, labels));
    chart.bands.push({sheet, canvas, lanes});
    return canvas;
}

function captionOf(title, aside) {
    return element("div", {className: "caption"}, element("span", {}, title), aside && element("span", {}, aside));
}

function legendOf(info, top) {
    const background = `linear-gradient(to ${info.worseWhenLow ? "left" : "right"}, ${rampOf(info)})`;
    return ["0", element("i", {className: "ramp", style: {background}}), formatValue(top, info)];
}

function addMachineBand(chart, sheet, width) {
    const info = chart.info, top = scaleOf(sheet, info, 1.25);
    const caption = captionOf(ROLLUPS.machine.many, describeSteps(sheet));
    const levels = [[formatBare(top, info), 0], ["0", LINE_HEIGHT - 2]];
    paintLine(addBand(chart, sheet, {height: LINE_HEIGHT, caption, levels}), width, LINE_HEIGHT, sheet, info, top);
}

const heatHeadroom = info => info.worseWhenLow ? 1 : 3.5;

function addPlaceBand(chart, sheet, width) {
    const info = chart.info, top = scaleOf(sheet, info, heatHeadroom(info)),
          {compare} = new Intl.Collator("en", {numeric: true});
    const order = [...sheet.columns.keys()].sort((a, b) => compare(sheet.columns[a].id, sheet.columns[b].id));
    const perLane = 2 ** Math.ceil(Math.log2(Math.max(order.length / MOST_LANES, 1)));
    const laneCount = Math.ceil(order.length / perLane),
          laneHeight = clamp(Math.floor(PLACES_HEIGHT / laneCount), 2, 12);
    const lanes =
        {laneCount, laneHeight, laneOf: new Map(order.map((column, at) => [column, Math.floor(at / perLane)]))};
    const labelEvery = perLane * (laneHeight >= 12 ? 1 : 2 ** Math.ceil(Math.log2(18 / laneHeight)));
    const levels = order.map((column, at) => [sheet.columns[column].id, (at / perLane + 0.5) * laneHeight])
                       .filter((_, at) => at % labelEvery === 0);
    const title = joined([ROLLUPS[sheet.by].many, perLane > 1 && `the worst of each ${perLane}`], ", ");
    const caption = captionOf(title, legendOf(info, top));
    paintHeat(addBand(chart, sheet, {height: laneCount * laneHeight, caption, levels, lanes}), width, sheet, info, top,
              lanes);
}

// Those that a finding in view names, and then the busiest. Their number stays, so that nothing moves under the
// pointer.
function workersToShow(sheet, info) {
    const findings = view.finding ? [view.finding] : data.findings.filter(each => !each.routine && overlap(each, view));
    const named = findings.filter(finding => isAbout(finding, info.name)).flatMap(finding => namedBy(finding, info));
    const work = info.rate ? info : measureOfWork(sheet) ?? info;
    const sums = sumFrames(sheet, work, framesIn(sheet, view)).sort((a, b) => b.count - a.count);
    const highest = sums.reduce((best, sum) => sum.high > best.high ? sum : best, sums[0]);
    const all = [
        ...named.map(id => sheet.columns.findIndex(column => column.id === id)),
        ...(info.rate && highest ? [highest.index] : []), ...sums.map(sum => sum.index), ...sheet.columns.keys()
    ];
    return [...new Set(all)].filter(index => index >= 0 && sheet.columns[index].id !== OTHER).slice(0, WORKERS_SHOWN);
}

function addWorkerBands(chart, sheet, width) {
    const info = chart.info, shown = workersToShow(sheet, info);
    const top = scaleOf(sheet, info, heatHeadroom(info), column => shown.includes(column));
    for (const column of shown) {
        const lanes = {laneCount: 1, laneHeight: WORKER_HEIGHT, laneOf: new Map([[column, 0]])};
        const caption =
            captionOf(element("bdi", {}, sheet.columns[column].title), column === shown[0] && legendOf(info, top));
        paintHeat(addBand(chart, sheet, {height: WORKER_HEIGHT, caption, lanes}), width, sheet, info, top, lanes);
    }
}

function timeAxis(width) {
    const changesZone = zoneOffset(view.start_us) !== zoneOffset(view.end_us), offset = zoneOffset(view.start_us);
    const precisionFor = step => step < SECOND ? TO.millisecond : step < MINUTE ? TO.second : TO.minute;
    const letters = step => precisionFor(step) - FROM.hour + (changesZone ? " +00:00".length : 0);
    const hasRoom = step => step / lengthOf(view) * width >= (letters(step) + 3) * LETTER_PX;
    const step = TICK_STEPS.find(hasRoom) ?? DAY * Math.ceil(lengthOf(view) / DAY / 3);
    const precision = precisionFor(step), ticks = [];
    for (let us = Math.ceil((view.start_us + offset) / step) * step - offset; us < view.end_us; us += step) {
        const isMidnight = (us + zoneOffset(us)) % DAY === 0 && step >= MINUTE;
        const text =
            isMidnight || step >= DAY ? formatTime(us, FROM.month, TO.day) : formatTime(us, FROM.hour, precision);
        const label = changesZone ? `${text} ${formatZone(us)}` : text;
        if ((1 - shareAt(us)) * width > label.length * LETTER_PX / 2)
            ticks.push(element("span", {style: {left: percent(shareAt(us))}}, label));
    }
    return element("div", {className: "axis"}, ticks);
}

function placeOverlay(overlay, span) {
    overlay.hidden = !span;
    if (!span)
        return;
    const left = clamp(shareAt(span.start_us), 0, 1), right = clamp(shareAt(span.end_us), 0, 1);
    Object.assign(overlay.style, {left: percent(left), width: percent(right - left)});
}

function renderChart(chart) {
    const name = chart.info.name;
    chart.node.open = view.opened.has(name);
    const width = chart.node.open ? chart.plot.clientWidth : 0;
    chart.bands = [];
    if (width < NARROWEST_PX)
        return;
    fill(chart.content);
    const parts = [
        [sheetOf(data.sheets, "machine", name), addMachineBand], [placesOf(name), addPlaceBand],
        [workersOf(name), addWorkerBands]
    ];
    for (const [sheet, add] of parts.filter(([sheet]) => sheet))
        add(chart, sheet, width);
    chart.content.append(timeAxis(width));
    placeOverlay(chart.chosen, view.picked ?? (view.finding && keptSpanOf(view.finding)));
    chart.cursor.hidden = true;
    chart.standing = describeChosen(chart.info);
    fill(chart.readout, chart.standing);
}

// The worst cell of a band in that span and those lanes, as {band, frame, column, cell}, or null.
function worstPoint(band, info, span, firstLane = 0, lastLane = Infinity) {
    const index = band.sheet.series.indexOf(info.name);
    let worst = null;
    for (const frame of framesIn(band.sheet, span)) {
        frame.rows.forEach((column, row) => {
            const lane = band.lanes ? band.lanes.laneOf.get(column) : firstLane,
                  cell = cellOf(frame.series[index], row);
            const isInLanes = lane >= firstLane && lane <= lastLane;
            if (isInLanes && (!worst || severityOf(cell, info) > severityOf(worst.cell, info)))
                worst = {band, frame, column: band.sheet.columns[column], cell};
        });
    }
    return worst;
}

const instantAt = us => ({start_us: us - SLACK, end_us: us + SLACK + 1});

// What the pointer is on, or else something clearly worse within `reach` pixels of it.
function pointAt(chart, event, reach) {
    const band =
        chart.bands.find(each => event.clientY < each.canvas.getBoundingClientRect().bottom + 2) ?? chart.bands[0];
    if (!band)
        return null;
    const box = band.canvas.getBoundingClientRect(), info = chart.info;
    const time = slip => timeAt(clamp((event.clientX + slip - box.left) / box.width, 0, 1));
    const lane = slip => band.lanes ? clamp(Math.floor((event.clientY + slip - box.top) / band.lanes.laneHeight), 0,
                                            band.lanes.laneCount - 1)
                                    : 0;
    const under = worstPoint(band, info, instantAt(time(0)), lane(0), lane(0));
    const near =
        worstPoint(band, info, {start_us: time(-reach), end_us: time(reach)}, lane(-reach / 2), lane(reach / 2));
    if (!under || !near)
        return under ?? near;
    const severity = severityOf(under.cell, info);
    return severityOf(near.cell, info) > severity + 0.1 * Math.abs(severity) ? near : under;
}

function describeCell(name, cell, info) {
    return [
        nameElement(name), " ", element("b", {}, formatMean(cell, info)),
        cellRemarks(cell, info).filter(Boolean).map(remark => `, ${remark}`)
    ];
}

function readoutOf(frame, ...lines) {
    return [
        element("div", {}, joined([formatStretch(frame), lines[0]], ": ")),
        element("div", {}, joined(lines.slice(1), " · "))
    ];
}

// The machine in the chosen time, and who leads the rankings: on a phone these are far below.
function describeChosen(info) {
    const machine = rankingOf("machine", info),
          isChosen = view.picked ? info.name === view.event : view.finding && isAbout(view.finding, info.name);
    const leaders = [workersOf(info.name), placesOf(info.name)].filter(sheet => sheet && isChosen).map(sheet => {
        const ranking = rankingOf(sheet.by, info), first = ranking?.rows[0];
        if (!first || first.high === null)
            return null;
        const value =
            ranking.isByExtreme ? formatValue(extremeOf(first, info), info, first.estimated) : formatMean(first, info);
        const which = ranking.isByExtreme && !view.means ? (info.worseWhenLow ? "low " : "peak ") : "";
        return [nameElement(columnName(sheet, first.column)), ` ${which}`, element("b", {}, value)];
    });
    const sum = machine?.rows[0];
    return readoutOf(machine?.span ?? chosenSpan(), sum && describeCell("machine", sum, info), ...leaders);
}

// The chart under the pointer tells of the point, and the others of the machine at that time.
function showHover(pointed, point) {
    const us = point && clamp(middleOf(point.frame), view.start_us, view.end_us);
    for (const chart of openCharts()) {
        const own = point && chart !== pointed && chart.bands[0] ? worstPoint(chart.bands[0], chart.info, instantAt(us))
                                                                 : point;
        placeOverlay(chart.cursor, point && instantAt(us));
        fill(chart.readout,
             own ? readoutOf(own.frame, describeCell(columnName(own.band.sheet, own.column), own.cell, chart.info))
                 : chart.standing);
    }
}

function showBrush(span) {
    for (const chart of openCharts())
        placeOverlay(chart.brush, span);
}
