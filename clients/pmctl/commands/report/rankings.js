// Who did the work in the chosen time: a picked moment, else a finding, else all that is in view.

const ROWS_SHOWN = 3;
const MOST_ROWS = 20;
const STEADY_WITHIN = 0.05;
const NOTABLE_PEAK = 1.2;

const unfoldedRankings = new Set();
const chosenSpan = () => view.picked ?? view.finding ?? view;

// The ids of those that a finding names, with the most relevant to this series first.
function namedBy(finding, info) {
    const causes = finding.causes.flatMap(cause => [cause.cgroup, cause.pod, cause.process]);
    const victims = finding.victims.flatMap(victim => [victim.cgroup, victim.pod]);
    if (finding.victims.some(victim => victim.metric === info.name))
        return [...victims, ...causes].filter(Boolean);
    return [finding.cgroup, ...causes, ...victims].filter(Boolean);
}

function isAbout(finding, name) {
    return finding.event === name || finding.with.includes(name) ||
           finding.victims.some(victim => victim.metric === name);
}

function measureOfWork(sheet) {
    const name =
        ["cycles", "task-clock", ...sheet.series].find(each => sheet.series.includes(each) && infoOf(each).rate);
    return name && infoOf(name);
}

// {sheet, frames, before}. The daemon has added up the whole range and each finding.
function chosenFrames(by, info) {
    const finding = view.picked ? null : view.finding;
    const tables = finding?.sheets ?? (!view.picked && isWholeInView() ? data.whole : []);
    const table = sheetOf(tables, by, info.name), sheet = sheetOf(data.sheets, by, info.name);
    const last = table?.frames.at(-1);
    // Around a gap, the frames tell better how much was counted.
    const hasGaps = !finding && info.rate && last?.series[table.series.indexOf(info.name)].gaps?.some(losesCounts);
    if (sheet && last && !hasGaps && overlap(last, chosenSpan()))
        return {sheet: table, frames: [last], before: table.frames.slice(0, -1)};
    return {sheet, frames: sheet ? framesIn(sheet, chosenSpan()) : [], before: []};
}

// Gives each row its `before`, where that is known. A cgroup that was not there did nothing.
function addBefore(rows, sheet, info, frames) {
    const earlier = new Map(sumFrames(sheet, info, frames).map(sum => [sum.index, sum]));
    const isComplete = info.rate && !frames[0].cut && sheet.by !== "process";
    for (const row of rows)
        row.before = earlier.get(row.index) ?? (isComplete ? {value: 0, high: 0} : null);
}

// {order, isByExtreme, weigh}: what comes first, in words and as a number. An idle service has wild ratios, so for a
// ratio the busiest come first.
function orderOf({sheet, frames, before}, info) {
    if (info.rate && before.length > 0) {
        const {event, levels} = view.finding, sign = event === info.name && levels.after < levels.before ? -1 : 1;
        const weigh = row => {
            const change = row.value - (row.before?.value ?? 0);
            // Those that stayed as they were go by their size, behind all that changed.
            return Math.abs(change) > STEADY_WITHIN * row.value ? sign * change : 1e-9 * row.value;
        };
        return {order: sign > 0 ? "largest rise first" : "largest fall first", weigh};
    }
    const work = !info.rate && isAttributed(sheet) && measureOfWork(sheet);
    if (work) {
        const counts = new Map(sumFrames(sheet, work, frames).map(sum => [sum.index, sum.count]));
        const named = view.finding ? namedBy(view.finding, info) : [];
        const weigh = row => named.includes(row.column.id) ? Number.MAX_VALUE / (named.indexOf(row.column.id) + 1)
                                                           : counts.get(row.index) ?? 0;
        return {order: named.length > 0 ? "those of the finding, then the busiest" : "busiest first", weigh};
    }
    // A moment is picked by its spike, and the first row should be where that spike was.
    if (!info.rate || (view.picked && !view.means)) {
        const order = info.worseWhenLow ? "lowest first" : view.means ? "highest first" : "highest peak first";
        return {order, isByExtreme: true, weigh: row => severityOf(row, info)};
    }
    return {order: "most first", weigh: row => row.extrapolated};
}

// {sheet, span, rows, order, isByExtreme}, or null where there are no frames.
function rankingOf(by, info) {
    const chosen = chosenFrames(by, info), {sheet, frames, before} = chosen;
    if (frames.length === 0)
        return null;
    const rows = sumFrames(sheet, info, frames), {weigh, ...how} = orderOf(chosen, info);
    if (before.length > 0)
        addBefore(rows, sheet, info, before);
    const isLast = row => row.high === null || (row.column.id === OTHER && (!info.rate || by === "pod"));
    rows.sort((a, b) => isLast(a) - isLast(b) || weigh(b) - weigh(a) || a.index - b.index);
    return {sheet, rows, span: spanOf(frames), ...how};
}

// An event with a unit, such as Joules, reads best as a rate.
const hasCount = info => info.rate && !info.unit;

function rankingItem(name, amount, share, remarks) {
    const background = `linear-gradient(to right, var(--wash) ${percent(share ?? 0)}, transparent 0)`;
    return element("li", {style: {background}}, name, element("span", {className: "amount"}, amount),
                   element("span", {className: "note"}, joined(remarks, " · ")));
}

function rowItem(sheet, row, info) {
    const mark = row.estimated ? "~" : "", isCount = hasCount(info) && row.high !== null;
    const amount = isCount ? (row.atLeast ? "≥" : mark) + formatNumber(row.count) : formatMean(row, info);
    const name = nameElement(columnName(sheet, row.column), isAttributed(sheet) ? row.column.id : "");
    return rankingItem(name, amount, row.share, [
        row.column.service && nameElement(row.column.service), row.share > 0 && mark + formatShare(row.share),
        isCount && formatMean(row, info), row.before && `before ${formatMean(row.before, info)}`,
        ...cellRemarks({...row, coverage: 1}, info, NOTABLE_PEAK)
    ]);
}

function rankingSection(id, title, order, note, items) {
    const rest = items.slice(ROWS_SHOWN, MOST_ROWS);
    const more = element("details", {open: unfoldedRankings.has(id)}, element("summary", {}, `${rest.length} more`),
                         element("ol", {}, rest));
    more.ontoggle = () => unfoldedRankings[more.open ? "add" : "delete"](id);
    return element("section", {className: "ranking", dataset: {by: id}},
                   element("h3", {}, title, element("span", {className: "note"}, order)),
                   element("div", {className: "note"}, note), element("ol", {}, items.slice(0, ROWS_SHOWN)),
                   rest.length > 0 && more);
}

function rollupSection(by, info, span) {
    const ranking = rankingOf(by, info), title = ROLLUPS[by].many;
    const reason = {cgroup: data.no_services, process: !data.no_services && data.no_processes}[by];
    if (!ranking)
        return reason && rankingSection(by, title, "", `None: ${reason}.`, []);
    const note = [
        lengthOf(ranking.span) > 1.05 * lengthOf(span) && `Over the ${formatStretch(ranking.span)}. `,
        by === "process" && "Counted only while among a sample's busiest."
    ];
    return rankingSection(by, title, hasCount(info) ? `counts, ${ranking.order}` : ranking.order, note,
                          ranking.rows.slice(0, MOST_ROWS).map(row => rowItem(ranking.sheet, row, info)));
}

function functionSection() {
    const finding =
        view.picked ? data.findings.find(each => each.hotspots && overlap(each, view.picked)) : view.finding;
    const sampled = finding?.hotspots;
    if (!sampled)
        return null;
    const start_us = finding.start_us + sampled.delay_seconds * SECOND;
    const note = [
        `${sampled.samples} samples of ${sampled.event} in `, nameElement(sampled.service),
        `, over the ${formatStretch({start_us, end_us: start_us + sampled.seconds * SECOND})}. `,
        joined(sampled.notes, " ")
    ];
    return rankingSection("function", "Functions", "", note,
                          sampled.functions.map(({name, object, process, share}) =>
                                                    rankingItem(nameElement(name), formatShare(share), share,
                                                                [nameElement(process), nameElement(object)])));
}

function renderRankings() {
    const info = infoOf(view.event), span = rankingOf("machine", info)?.span ?? chosenSpan();
    const title = view.picked    ? "At this moment"
                  : view.finding ? `During the ${view.finding.kind}`
                  : isWholeInView() ? "In the whole range"
                                    : "In view";
    fill(byId("who-title"), title);
    fill(byId("who-time"), formatStretch(span), ", by ", nameElement(info.name));
    fill(byId("who-finding"), !view.picked && view.finding?.sentences[0]);
    byId("rank-by").value = view.event;
    byId("clear").ariaDisabled = !view.picked && !view.finding;
    const [services, pods, processes] = ["cgroup", "pod", "process"].map(by => rollupSection(by, info, span));
    const places = placesOf(info.name);
    fill(byId("rankings"), services, processes, functionSection(), places && rollupSection(places.by, info, span),
         pods);
}
