// Puts the page together. What can have the focus is made once, and only its text is written anew.

// As many as `pmctl why` tells.
const FINDINGS_SHOWN = 5;

const findingLinks = new Map();

function renderHeader() {
    const machine = data.machine;
    const limits = [
        data.events && `the events ${data.events}`, data.cpus && `the CPUs ${data.cpus}`,
        data.cgroup && `the cgroups ${data.cgroup}`
    ].filter(Boolean);
    fill(byId("header"),
         element("h1", {}, nameElement(machine.hostname), element("span", {}, " CPU performance report")),
         element("p", {}, formatRange(data), element("br", {}),
                 nameElement(`${machine.cpu_name || machine.cpu_model}, ${data.topology}`)),
         limits.length > 0 &&
             element("p", {id: "limits"},
                     `The charts have only ${limits.join(" and ")}. The findings are of all that pmud counts.`));
}

// A chart that a finding or the address asks for comes first.
function bringForward(name) {
    const chart = charts.get(name);
    if (!chart)
        return;
    view.opened.add(name);
    if (byId("charts").firstChild !== chart.node)
        byId("charts").prepend(chart.node);
}

function showFinding(finding) {
    writeAddress();
    Object.assign(view, viewOfFinding(finding));
    finding.victims.forEach(victim => bringForward(victim.metric));
    bringForward(view.event);
    history.pushState(null, "", addressOf(view));
    render();
    byId("explorer").scrollIntoView();
    charts.get(view.event)?.plot.focus({preventScroll: true});
}

function findingItem(finding) {
    const [headline, ...rest] = finding.sentences, when = element("span", {className: "when"});
    const link = element("a", {className: finding.routine ? "finding routine" : "finding"}, when,
                         element("span", {className: "story"}, element("strong", {}, headline),
                                 rest.map(sentence => element("span", {}, sentence))),
                         element("span", {className: "go"}, "Zoom in →"));
    link.onclick = event => {
        if (event.ctrlKey || event.metaKey || event.shiftKey)
            return;
        event.preventDefault();
        showFinding(finding);
    };
    findingLinks.set(finding, {link, when});
    return element("li", {}, link);
}

function makeFindings() {
    const unusual = data.findings.filter(finding => !finding.routine).slice(0, FINDINGS_SHOWN);
    const rest = data.findings.slice(unusual.length), hasTimes = data.unseen.some(sentence => /\d:\d\d/.test(sentence));
    fill(byId("findings"), unusual.length === 0 && element("p", {id: "verdict"}, `${data.verdict} in this time.`),
         element("ol", {}, unusual.map(findingItem)),
         rest.length > 0 &&
             element("details", {}, element("summary", {}, `${rest.length} smaller or routine`),
                     element("ol", {}, rest.map(findingItem)),
                     data.findings_left_out > 0 &&
                         element("p", {className: "note"},
                                 `${data.findings_left_out} more are left out. A report of a shorter range has them.`)),
         element("p", {id: "unseen", className: "note"}, data.unseen.join(" "),
                 hasTimes && ` These times are in ${data.unseen_zone}.`));
    for (const finding of data.findings.filter(each => !each.routine)) {
        const left = clamp(shareAt(finding.start_us, data), 0, 1), right = clamp(shareAt(finding.end_us, data), 0, 1);
        const style = {left: `min(${percent(left)}, 100% - 4px)`, width: percent(right - left)};
        byId("overview").append(element("div", {className: "marker", style}));
    }
}

function renderFindings() {
    for (const [finding, {link, when}] of findingLinks) {
        const length = finding.ongoing ? `${finding.length} so far`
                       : finding.lasting ? `at least ${finding.length}`
                                         : finding.length;
        fill(when, element("span", {}, formatStart(finding)), " ", element("span", {}, `for ${length}`));
        link.href = addressOf({...view, ...viewOfFinding(finding)});
        link.ariaCurrent = finding === view.finding;
    }
}

function makeCounted() {
    const machine = data.machine,
          once = data.series.filter((info, at) => data.series.findIndex(each => each.name === info.name) === at);
    const entry =
        info => [element("dt", {}, nameElement(info.name), " ", element("span", {className: "faint"}, info.state)),
                 element("dd", {},
                         joined(
                             [
                                 info.summary, info.formula ?? info.encoding,
                                 info.fallback && "A generic event stands in on this CPU", info.reason
                             ],
                             " · "))];
    byId("counted").append(
        element("p", {},
                `pmud ${data.version} read the counters every ${formatSpan(data.interval_us)}, on Linux ${
                    machine.kernel} and CPU model ${machine.cpu_model}.`),
        ...data.notices.map(notice => element("p", {className: "notice"}, notice)),

        element("dl", {}, once.map(entry)));
}

function makeCharts() {
    const names = seriesNames(), leading = leadingNames(), nodeOf = name => charts.get(name).node;
    names.forEach(makeChart);
    fill(byId("charts"), leading.map(nodeOf),
         names.length === 0 && element("p", {}, "There is no sample in this range."));
    fill(byId("more-charts"), names.filter(name => !leading.includes(name)).map(nodeOf));
    fill(byId("rank-by"), names.map(name => element("option", {value: name}, name)));
    byId("more").hidden = names.length === leading.length;
    byId("more").ontoggle = render;
    for (const id of ["toolbar", "options", "who", "key"])
        byId(id).hidden = names.length === 0;
}

function render() {
    renderHeader();
    renderFindings();
    fill(byId("shown"), formatRange(view));
    Object.assign(byId("window").style,
                  {left: percent(shareAt(view.start_us, data)), width: percent(lengthOf(view) / lengthOf(data))});
    byId("means").checked = view.means;
    byId("local").checked = view.local;
    charts.forEach(renderChart);
    if (charts.size > 0)
        renderRankings();
}

function followAddress() {
    clearTimeout(addressTimer);
    readAddress();
    if (view.finding || view.picked)
        bringForward(view.event);
    byId("more").open ||= openCharts().some(chart => byId("more").contains(chart.node));
    render();
}

function setPrinting(isOn) {
    isPrinting = isOn;
    render();
}

async function start() {
    await loadData();
    readAddress();
    document.title = `${data.machine.hostname}, ${formatRange(data)}: pmud report`;
    makeFindings();
    makeCharts();
    makeCounted();
    listenToToolbar();
    byId("unready").hidden = true;
    byId("page").hidden = false;
    followAddress();
    if (location.hash.length > 1)
        byId("explorer").scrollIntoView();
    addEventListener("popstate", followAddress);
    addEventListener("resize", render);
    addEventListener("beforeprint", () => setPrinting(true));
    addEventListener("afterprint", () => setPrinting(false));
    darkScheme.addEventListener("change", render);
}

start();
