// What the reader has chosen. All charts share it, and the address keeps it.

const SHORTEST_VIEW = 200e3;
// Browsers refuse a page that rewrites its address at every move of the mouse.
const ADDRESS_DELAY_MS = 150;

// start_us and end_us are the span in view. `picked` is a moment's span, and `opened` has the names of unfolded charts.
const view = {};
let addressTimer, isRenderDue = false;

function firstView() {
    const {start_us, end_us} = data, names = seriesNames();
    const found = data.findings.filter(finding => !finding.routine).map(finding => finding.event);
    const event = found.find(name => names.includes(name)) ?? names.find(name => infoOf(name).rate) ?? names[0];
    const opened = new Set(leadingNames());
    return {start_us, end_us, event, opened, finding: null, picked: null, means: false, local: false};
}

// The charts that are not folded away: those of the largest findings, and the most telling.
function leadingNames() {
    const names = seriesNames(), found = data.findings.filter(finding => !finding.routine);
    return [...new Set([...found.slice(0, 2).map(finding => finding.event), ...names])]
        .filter(name => names.includes(name))
        .slice(0, 3);
}

// The span, moved and cut to lie within the report.
function fitted(span) {
    const length = Math.min(Math.max(lengthOf(span), SHORTEST_VIEW), lengthOf(data));
    const start_us = Math.round(clamp(middleOf(span) - length / 2, data.start_us, data.end_us - length));
    return {start_us, end_us: start_us + Math.round(length)};
}

const isWholeInView = () => lengthOf(view) > lengthOf(data) - SLACK;
const shareAt = (us, span = view) => (us - span.start_us) / lengthOf(span);
const timeAt = (share, span = view) => span.start_us + share * lengthOf(span);

// The frames that were kept of a finding can be longer than it.
function keptSpanOf(finding) {
    const during = finding.sheets[0]?.frames.at(-1);
    return during && overlap(during, finding) ? during : finding;
}

function viewOfFinding(finding) {
    const span = keptSpanOf(finding), length = lengthOf(span);
    const margin = finding.kind === "burst" ? Math.max(2 * length, 8 * data.interval_us) : Math.max(length / 3, MINUTE);
    const event = seriesNames().includes(finding.event) ? finding.event : view.event;
    const shown = {start_us: span.start_us - margin, end_us: span.end_us + margin};
    return {...fitted(shown), finding, event, picked: null};
}

function addressOf(state) {
    const first = firstView(), time = us => new Date(Math.round(us / 1000)).toISOString();
    const isZoomed = lengthOf(state) < lengthOf(data) - SLACK;
    const fields = [
        isZoomed && ["from", time(state.start_us)],
        isZoomed && ["to", time(state.end_us)],
        state.finding && ["finding", state.finding.id],
        state.picked && ["at", `${time(state.picked.start_us)}/${time(state.picked.end_us)}`],
        state.event !== first.event && ["event", state.event],
        ...seriesNames()
            .filter(name => state.opened.has(name) !== first.opened.has(name))
            .map(name => [state.opened.has(name) ? "open" : "fold", name]),
        state.means && ["show", "means"],
        state.local && ["zone", "local"],
    ];
    return `#${new URLSearchParams(fields.filter(Boolean))}`.replaceAll("%3A", ":").replaceAll("%2F", "/");
}

// What makes no sense in this report is passed over.
function readAddress() {
    const fields = new URLSearchParams(location.hash.slice(1)), state = firstView(), names = seriesNames();
    const spanFrom = (start, end) => {
        const span = {start_us: Date.parse(start) * 1000, end_us: Date.parse(end) * 1000};
        return lengthOf(span) > 0 && overlap(span, data) ? span : null;
    };
    const shown = spanFrom(fields.get("from"), fields.get("to"));
    fields.getAll("open").forEach(name => state.opened.add(name));
    fields.getAll("fold").forEach(name => state.opened.delete(name));
    Object.assign(view, state, shown && fitted(shown), {
        finding: data.findings.find(finding => String(finding.id) === fields.get("finding")) ?? null,
        picked: spanFrom(...(fields.get("at") ?? "").split("/")),
        event: names.includes(fields.get("event")) ? fields.get("event") : state.event,
        means: fields.get("show") === "means",
        local: fields.get("zone") === "local",
    });
}

function writeAddress() {
    clearTimeout(addressTimer);
    history.replaceState(null, "", addressOf(view));
}

function update(change) {
    Object.assign(view, change);
    if (view.picked && !overlap(view.picked, view))
        view.picked = null;
    if (view.finding && !overlap(keptSpanOf(view.finding), view))
        view.finding = null;
    clearTimeout(addressTimer);
    addressTimer = setTimeout(writeAddress, ADDRESS_DELAY_MS);
    if (isRenderDue)
        return;
    isRenderDue = true;
    requestAnimationFrame(() => {
        isRenderDue = false;
        render();
    });
}

// A factor below 1 zooms in. The time `anchor` stays where it is: unless given, that is what the reader has chosen.
function zoom(factor, anchor = middleOf(view.picked ?? view.finding ?? view)) {
    const share = clamp(shareAt(anchor), 0, 1), length = clamp(lengthOf(view) * factor, SHORTEST_VIEW, lengthOf(data));
    const start_us = timeAt(share) - share * length;
    update(fitted({start_us, end_us: start_us + length}));
}

// By that share of the view.
function pan(share) {
    update(fitted({start_us: timeAt(share), end_us: timeAt(1 + share)}));
}

function showWhole() {
    update({...fitted(data), finding: null, picked: null});
}

function clearChoice() {
    update(view.picked ? {picked: null} : {finding: null});
}

function pick(frame, event) {
    const picked = {start_us: frame.start_us, end_us: frame.end_us}, shift = middleOf(picked) - middleOf(view);
    const moved = overlap(picked, view) ? {} : fitted({start_us: view.start_us + shift, end_us: view.end_us + shift});
    update({...moved, picked, event});
}
