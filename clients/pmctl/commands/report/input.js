// Mouse, touch and keys on the charts and the overview.

// How far beside a spike a click or a tap may land, and how far either may slip before it is a drag.
const REACH_PX = {
    mouse: 6,
    touch: 18
};
const SLIP_PX = {
    mouse: 4,
    touch: 8
};
const PAN_SHARE = 0.25;

const kindOf = event => event.pointerType === "mouse" ? "mouse" : "touch";

function shareOfEvent(node, event) {
    const box = node.getBoundingClientRect();
    return (event.clientX - box.left) / box.width;
}

// Keeps the time that each finger came down on under that finger.
function followFingers(fingers) {
    const [a, b] = fingers, apart = b ? Math.abs(b.share - a.share) : 0;
    const length = apart > 0.03 ? Math.abs(b.us - a.us) / apart : lengthOf(view);
    const start_us = a.us - a.share * length;
    update(fitted({start_us, end_us: start_us + length}));
}

function listenToPointers(chart) {
    const plot = chart.plot, fingers = new Map();
    let drag = null;
    const brushed = event => {
        const times = [drag.us, timeAt(clamp(shareOfEvent(plot, event), 0, 1))];
        return {start_us: Math.min(...times), end_us: Math.max(...times)};
    };

    plot.onpointerdown = event => {
        if (event.button > 1)
            return;
        const share = shareOfEvent(plot, event), us = timeAt(share);
        const pans = kindOf(event) === "touch" || event.shiftKey || event.button === 1;
        fingers.set(event.pointerId, {share, us});
        drag = {us, pans, x: event.clientX, hasMoved: fingers.size > 1};
        plot.setPointerCapture(event.pointerId);
    };
    plot.onpointermove = event => {
        if (!fingers.has(event.pointerId)) {
            showHover(chart, pointAt(chart, event, REACH_PX.mouse));
            return;
        }
        fingers.get(event.pointerId).share = shareOfEvent(plot, event);
        drag.hasMoved ||= Math.abs(event.clientX - drag.x) > SLIP_PX[kindOf(event)];
        if (drag.hasMoved && drag.pans)
            followFingers(fingers.values());
        else if (drag.hasMoved)
            showBrush(brushed(event));
    };
    plot.onpointercancel = event => {
        fingers.delete(event.pointerId);
        showBrush(null);
        for (const finger of fingers.values())
            finger.us = timeAt(finger.share);
    };
    plot.onpointerup = event => {
        if (!fingers.has(event.pointerId))
            return;
        plot.onpointercancel(event);
        const point = !drag.hasMoved && pointAt(chart, event, REACH_PX[kindOf(event)]);
        if (point)
            pick(point.frame, chart.info.name);
        else if (drag.hasMoved && !drag.pans)
            update({...fitted(brushed(event)), event: chart.info.name, finding: null, picked: null});
    };
    plot.onpointerleave = () => showHover(chart, null);
    plot.ondblclick = showWhole;
}

// A plain wheel scrolls the page, unless it is over the chart that has the focus.
function onWheel(plot, event) {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const hasRoom = event.deltaY < 0 || !isWholeInView();
    if (isSideways || event.shiftKey)
        pan((event.deltaX || event.deltaY) * pixels / plot.clientWidth);
    else if (event.ctrlKey || event.metaKey || (document.activeElement === plot && hasRoom))
        zoom(Math.exp(clamp(event.deltaY * pixels / 100, -0.5, 0.5)), timeAt(shareOfEvent(plot, event)));
    else
        return;
    event.preventDefault();
}

function pickExtreme(chart) {
    const point = chart.bands.map(band => worstPoint(band, chart.info, view)).filter(Boolean);
    // One CPU's spike may not show in the machine's sum.
    const chosen = point.find(({band}) => ROLLUPS[band.sheet.by].one) ?? point[0];
    if (chosen)
        pick(chosen.frame, chart.info.name);
}

function stepPick(chart, direction) {
    const frames = chart.bands[0]?.sheet.frames ?? [], picked = view.picked;
    let frame = frames.find(each => each.end_us > middleOf(view));
    if (picked && direction > 0)
        frame = frames.find(each => each.start_us > picked.end_us - SLACK);
    else if (picked)
        frame = frames.findLast(each => each.end_us < picked.start_us + SLACK);
    if (frame)
        pick(frame, chart.info.name);
}

const KEYS = {
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    "0": showWhole,
    "ArrowLeft": () => pan(-PAN_SHARE),
    "ArrowRight": () => pan(PAN_SHARE),
    "Enter": pickExtreme,
    ",": chart => stepPick(chart, -1),
    ".": chart => stepPick(chart, 1),
    "Escape": clearChoice,
};

function listenToChart(chart) {
    listenToPointers(chart);
    chart.plot.addEventListener("wheel", event => onWheel(chart.plot, event), {passive: false});
    chart.plot.onkeydown = event => {
        if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey)
            return;
        event.preventDefault();
        KEYS[event.key](chart);
    };
}

function listenToToolbar() {
    const overview = byId("overview");
    const centre = event => pan((timeAt(shareOfEvent(overview, event), data) - middleOf(view)) / lengthOf(view));
    overview.onpointerdown = event => {
        overview.setPointerCapture(event.pointerId);
        centre(event);
    };
    overview.onpointermove = event => {
        if (overview.hasPointerCapture(event.pointerId))
            centre(event);
    };
    const keyOfButton = {
        "earlier": "ArrowLeft",
        "later": "ArrowRight",
        "zoom-in": "+",
        "zoom-out": "-",
        "zoom-all": "0",
        "clear": "Escape"
    };
    for (const [id, key] of Object.entries(keyOfButton))
        byId(id).onclick = KEYS[key];
    byId("means").onchange = event => update({means: event.target.checked});
    byId("local").onchange = event => update({local: event.target.checked});
    byId("rank-by").onchange = event => update({event: event.target.value});
}
