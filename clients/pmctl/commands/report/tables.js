// The bursts, the rankings, and what was counted.

function table(id, headings, rows) {
    return element(
        "div", {className: "scroll"},
        element("table", {id}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows)));
}

function heading(text, className = "") {
    return element("th", {className}, text);
}

function clickable(node, action) {
    node.classList.add("clickable");
    return Object.assign(node, {tabIndex: 0, onclick: action, onkeydown: event => event.key === "Enter" && action()});
}

function numberCell(text, cell = {}) {
    return element("td", {className: `number ${cell.estimated ? "estimate" : cell.gap ? "gap" : ""}`}, text);
}

function burstRow(burst) {
    const info = infoOf(burst.event), mark = burst.estimated ? "~" : "", length = burst.end_us - burst.start_us;
    const row = element(
        "tr", {}, element("td", {}, formatLocalTime(burst.start_us, length < 9e5 ? 23 : 19)),
        element("td", {}, nameElement(burst.event)), numberCell(formatSpan(length)),
        numberCell(mark + formatValue(burst.peak, info), burst), numberCell(formatValue(burst.usual, info)),
        numberCell(mark + formatNumber(burst.extra), burst),
        element("td", {}, nameElement(burst.cpus === burst.cpu ? burst.cpu : `${burst.cpus} (highest: ${burst.cpu})`)),
        view.range.services && element("td", {title: burst.cgroup ?? ""}, nameElement(burst.service ?? "-")));
    return clickable(row,
                     () => update({bin: binOfBurst(view.range.places.steps, burst), sort: burst.event, lowest: false}));
}

function burstTable() {
    const headings = [
        heading(`Time (${zoneName()})`), heading("Event"),
        ...["Within", "Peak", "Usual", "Extra events"].map(text => heading(text, "number")), heading("CPUs"),
        view.range.services && heading("Service")
    ];
    return table("bursts", headings, view.range.bursts.map(burstRow));
}

function findingItem(finding) {
    const [headline, ...rest] = finding.sentences, length = finding.end_us - finding.start_us;
    const time = element("button", {}, formatLocalTime(finding.start_us, length < 9e5 ? 23 : 19));
    time.onclick = () => update({bin: binOfBurst(firstGrid(), finding), sort: finding.event, lowest: false});
    return element("li", {}, time, ` for ${finding.ongoing || finding.lasting ? "at least " : ""}${formatSpan(length)}: `,
                   element("strong", {}, headline), ` ${rest.join(" ")}`);
}

function sharesOf(series, bin) {
    if (series.shares)
        return series.shares.map(bins => bins[bin]);
    const values = series.values.map(bins => bins[bin]), sum = values.reduce((total, value) => total + value, 0);
    return values.map(value => value !== null && sum > 0 ? value / sum : null);
}

function shareCell(share, cell) {
    const node = numberCell(share === null ? "-" : (cell.estimated ? "~" : "") + formatShare(share), cell);
    node.classList.add("share");
    node.style.background = `linear-gradient(to left, #dbe8f8 ${share * 100}%, transparent 0)`;
    return node;
}

function sortHeading(series, sorted, marked) {
    const node = heading((sorted && marked ? (view.lowest ? "▲ " : "▼ ") : "") + series.name, "number");
    if (sorted)
        node.setAttribute("aria-sort", view.lowest ? "ascending" : "descending");
    node.title = infoOf(series.name).summary;
    return clickable(node, () => update({sort: series.name, lowest: sorted && !view.lowest}));
}

// Over the picked column, or else the whole range.
function rankingTable(id, part) {
    const grid = view.bin === null ? part.whole : part.steps, bin = view.bin ?? 0;
    const sorted = grid.series.find(series => series.name === view.sort) ??
                   grid.series.find(series => infoOf(series.name).rate) ?? grid.series[0];
    const shares = infoOf(sorted.name).rate ? sharesOf(sorted, bin) : null;
    // A moment is picked by its spike in a chart of peaks, and the first row should be where that spike was.
    const byPeak = view.bin !== null && view.peaks && !view.lowest && grid.by === "cpu" && sorted.peaks;
    const rank = row => (byPeak   ? sorted.peaks[row][bin]
                         : shares ? shares[row]
                                  : sorted.values[row][bin]) ??
                        (view.lowest ? Infinity : -Infinity);
    const rows =
        [...grid.columns.keys()]
            .filter(row => grid.series.some(series => series.values[row][bin] !== null || series.gaps?.[row][bin]))
            .sort((a, b) => (view.lowest ? rank(a) - rank(b) : rank(b) - rank(a)) || a - b);

    const cells = (row, series) => {
        const cell = cellOf(series, row, bin), info = infoOf(series.name);
        return [
            numberCell(formatCell(cell, info), cell),
            series === sorted && series.peaks && numberCell(formatCell(cell, info, cell.peak), cell),
            series === sorted && shares && shareCell(shares[row], cell)
        ];
    };
    const headings =
        series => [sortHeading(series, series === sorted, !byPeak),
                   series === sorted && series.peaks && heading(byPeak ? "▼ its peak" : "its peak", "number"),
                   series === sorted && shares && heading("its share", "number")];
    return table(id, [heading(PLACES[grid.by]), ...grid.series.flatMap(headings)],
                 rows.map(row => element("tr", {},
                                         element("td", {title: grid.columns[row].cpus ?? grid.columns[row].id},
                                                 nameElement(grid.columns[row].title)),
                                         grid.series.flatMap(series => cells(row, series)))));
}

function seriesTable() {
    const rows = data.series.map(
        info =>
            element("tr", {},
                    element("td", {}, nameElement(info.name),
                            info.per_cgroup && element("span", {className: "faint"}, " per cgroup")),
                    element("td", {}, info.state), element("td", {}, nameElement(info.formula ?? info.encoding ?? "")),
                    element("td", {}, nameElement([
                                info.summary, info.fallback && "A generic event stands in on this CPU", info.reason
                            ].filter(Boolean).join(". ")))));
    return table("counted", ["Name", "State", "Encoding or formula", "Note"].map(text => heading(text)), rows);
}
