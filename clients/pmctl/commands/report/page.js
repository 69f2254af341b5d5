// Puts the page together, anew after each choice.

const OPEN_HEATMAPS = 3;
const CHARTS_PER_AXIS = 5;

function section(title, explanation, ...content) {
    return element("section", {}, element("h2", {}, title), element("p", {}, explanation), ...content);
}

function choice(options) {
    return element("span", {}, options.map(([label, change]) => {
        const button = element("button", {onclick: () => update(change)}, label);
        const [key, value] = Object.entries(change)[0];
        button.setAttribute("aria-pressed", view[key] === value);
        return button;
    }));
}

function header() {
    const machine = data.machine, range = view.range;
    return [
        element("h1", {}, nameElement(machine.hostname), element("span", {className: "faint"}, " CPU counters")),
        element("p", {}, `${formatLocalTime(range.start_us, 19)} to ${formatZonedTime(range.end_us, 19)}. `,
                `Sampled every ${formatSpan(data.interval_us)} by pmud ${data.version}.`, element("br", {}),
                nameElement(`${machine.cpu_name} (${machine.cpu_model}), ${data.topology}, Linux ${machine.kernel}`)),
        ...data.notices.map(notice => element("p", {className: "notice"}, notice)),
    ];
}

function controls() {
    const ranges = data.ranges.map(range => [`Last ${formatSpan(range.end_us - range.start_us)}`, {range, bin: null}]);
    return [
        ranges.length > 1 && choice(ranges),
        choice([["Peaks", {peaks: true}], ["Means", {peaks: false}]]),
        choice([["UTC", {utc: true}], ["Local time", {utc: false}]]),
        view.bin !== null && element("button", {id: "unpick", onclick: () => update({bin: null})},
                                     `${formatStep(firstGrid(), view.bin)} ✕`),
        element("span", {className: "key"}, swatch("mean"), "mean", swatch("peak"), "peak", swatch("estimate"),
                "~ estimate", swatch("gap"), "not measured"),
    ].filter(Boolean);
}

function firstGrid() {
    return (view.range.machine ?? view.range.services).steps;
}

function heatmaps(id, grid, shown) {
    const maps = list => list.flatMap(series => [heatmap(grid, series), timeAxis(grid)]);
    const isShown = (series, index) => shown(series, index) || series.name === view.sort;
    const rest = grid.series.filter((series, index) => !isShown(series, index)), open = view.open.has(id);
    const toggle = event => {
        event.preventDefault();
        view.open[open ? "delete" : "add"](id);
        update({});
    };
    return [
        ...maps(grid.series.filter(isShown)),
        rest.length > 0 && element("details", {open},
                                   element("summary", {onclick: toggle},
                                           `More heatmaps: ${rest.map(series => series.name).join(", ")}`),
                                   open ? maps(rest) : [])
    ];
}

function rankedOver() {
    return view.bin === null ? "The table is for the whole range: click a chart for one moment, or a heading to sort."
                             : `The table is for ${formatStep(firstGrid(), view.bin)}.`;
}

function hasRows(part) {
    return part?.steps.columns.length > 0 && part.whole.columns.length > 0;
}

function findingSection() {
    if (view.range.findings.length === 0)
        return section("Findings", "pmud found nothing unusual in what it counted in this range.");
    return section("Findings", "The largest first. Click a time to rank CPUs and services then.",
                   element("ol", {id: "findings"}, view.range.findings.map(findingItem)));
}

function burstSection() {
    const rule = `an event peaked on a CPU at over ${data.burst_factor} times its usual peak`;
    if (view.range.bursts.length === 0)
        return section("Bursts", `None was measured: there was no sample in which ${rule}.`);
    return section("Bursts", `The highest moments in which ${rule}. Click one to rank CPUs and services at that time.`,
                   burstTable());
}

function machineSection(part) {
    const grid = part.steps, hasAxis = index => index % CHARTS_PER_AXIS === 0 || index === grid.series.length;
    const charts = [...grid.series.keys()].flatMap(i => [timeSeries(part, i), hasAxis(i + 1) && timeAxis(grid)]);
    return section("Whole machine",
                   `Each column is ${formatSpan(grid.step_us)}. A peak is the highest rate of one sample in it.`,
                   charts);
}

function placeSection(part) {
    return section(`By ${PLACES[part.steps.by]}`, `${data.cpus ? `Only CPUs ${data.cpus}. ` : ""}${rankedOver()}`,
                   heatmaps("places", part.steps, (series, index) => index < OPEN_HEATMAPS),
                   rankingTable("places", part));
}

function uncoreSection(part) {
    return section("Outside the cores, by socket", rankedOver(),
                   heatmaps("uncore", part.steps, series => infoOf(series.name).formula), rankingTable("uncore", part));
}

function serviceSection(part) {
    if (!hasRows(part))
        return section("By service", `No data: ${data.no_services ?? "no cgroup was counted in this range"}.`);
    const rates = part.steps.series.filter(series => infoOf(series.name).rate).slice(0, 2);
    return section("By service",
                   `${rankedOver()} A share is of the counted services, and leaves out the cgroups nested in one.`,
                   rankingTable("services", part), heatmaps("services", part.steps, series => rates.includes(series)));
}

function paintAll() {
    painters.forEach(paint => paint());
}

function update(change) {
    Object.assign(view, change);
    const range = view.range, scrolled = scrollY;
    painters = [];
    document.getElementById("header").replaceChildren(...header());
    document.getElementById("controls").replaceChildren(...controls());
    document.getElementById("main").replaceChildren(
        ...[findingSection(),
            hasRows(range.places) && burstSection(),
            hasRows(range.machine) ? machineSection(range.machine)
                                   : section("Whole machine", "There is no sample in this range."),
            hasRows(range.places) && placeSection(range.places),
            serviceSection(range.services),
            hasRows(range.uncore) && uncoreSection(range.uncore),
            section("What was counted", `As of ${formatZonedTime(data.now_us, 19)}.`, seriesTable()),
    ].filter(Boolean));
    paintAll();
    scrollTo(0, scrolled);
}

document.title = `${data.machine.hostname} ${formatTime(view.range.end_us, 0, 16)} UTC, pmud report`;
addEventListener("resize", paintAll);
update({});
