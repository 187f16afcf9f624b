/* What the charts share: their frame, and choosing steps with the pointer or the keys. */
/* global make, place, showTip, hideTip, clamp, stepNoun, steps */
/* global SELECTION, state, update, watch, chosenSteps, rowOrder */
/* global AXIS, ticks, stepAxis, zoomAbout, panBy */
/* exported makeChart, markAxis, valueAxis, stepChart, painter, zoomAboutSelection */

const DRAG_PX = 4; /* less is a click */
const WHEEL_PX = 200; /* that double the zoom */
const PAN_SHARE = 0.2;

function makeChart(parent, heightPx) {
	const [yAxis, plot, title, xAxis] =
		["y-axis", "plot", "x-title", "x-axis"].map(name => make("div", name));
	plot.style.height = `${heightPx}px`;
	plot.addEventListener("pointerleave", hideTip);
	parent.append(make("div", "chart", yAxis, plot, title, xAxis));
	return { yAxis, plot, title, xAxis };
}

/* Each of `marks` is a share of the width and its label. */
function markAxis({ title, xAxis }, name, marks) {
	title.textContent = name;
	xAxis.replaceChildren(...marks.map(([left, text]) => place(make("span", "", text), { left })));
}

function valueAxis({ yAxis }, low, high, spell) {
	yAxis.replaceChildren(...ticks(low, high, 4).map(
		value => place(make("span", "", spell(value)), { top: (high - value) / (high - low) })));
}

/* Clears a chart, and gives a function that draws a box. Its edges are shares, from bottom left. */
function painter({ plot, canvas }) {
	const style = getComputedStyle(plot), context = canvas.getContext("2d"), colours = {};
	const width = canvas.width = plot.clientWidth, height = canvas.height = plot.clientHeight;
	return (colour, left, right, bottom, top) => {
		const x = Math.round(left * width), y = Math.round((1 - top) * height);
		colours[colour] = colours[colour] || style.getPropertyValue(`--${colour}`);
		context.fillStyle = colours[colour];
		context.fillRect(x, y, Math.max(1, Math.round(right * width) - x),
			Math.round((1 - bottom) * height) - y);
	};
}

function followPointer(plot, describe, onClick) {
	let start = null, dragging = false;
	const locate = event => {
		const box = plot.getBoundingClientRect(), rows = rowOrder();
		const row = Math.floor(rows.length * (event.clientY - box.top) / box.height);
		return {
			x: event.clientX,
			step: stepAxis().stepAt((event.clientX - box.left) / box.width),
			lane: rows[clamp(row, 0, rows.length - 1)],
		};
	};
	plot.addEventListener("pointerdown", event => {
		start = event.button ? null : locate(event);
		dragging = false;
		plot.setPointerCapture(event.pointerId);
	});
	plot.addEventListener("pointermove", event => {
		const at = locate(event);
		showTip(describe(at.step, at.lane), event.clientX, event.clientY);
		dragging = start !== null && (dragging || Math.abs(at.x - start.x) >= DRAG_PX);
		if (dragging)
			update({ range: [start.step, at.step].sort((a, b) => a - b) });
	});
	plot.addEventListener("pointerup", event => {
		if (start && !dragging)
			onClick(start, event);
		start = null;
	});
	plot.addEventListener("pointercancel", () => { start = null; });
	plot.addEventListener("wheel", event => {
		if (event.ctrlKey || event.metaKey)
			zoomAbout(locate(event).step, 2 ** (event.deltaY / WHEEL_PX));
		else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
			panBy((event.deltaX || event.deltaY) / plot.clientWidth);
		else
			return;
		event.preventDefault();
	}, { passive: false });
}

function zoomAboutSelection(factor) {
	const [first, last] = Array.isArray(state.range) ? state.range
		: state.zoom || [0, steps.count - 1];
	zoomAbout(Math.floor((first + last) / 2), factor);
}

function followKeys(plot, describe) {
	let anchor = 0;
	const moveStep = (by, extend) => {
		const chosen = Array.isArray(state.range), [first, last] = chosen ? state.range : [0, 0];
		anchor = anchor === last ? last : first;
		const from = anchor === first ? last : first;
		const to = chosen ? clamp(from + by, 0, steps.count - 1) : stepAxis().first;
		anchor = extend && chosen ? anchor : to;
		update({ range: [anchor, to].sort((a, b) => a - b) });
		if (to < stepAxis().first || to > stepAxis().last)
			zoomAbout(to, 1);
		const box = plot.getBoundingClientRect();
		showTip(describe(to, state.lane), box.left + box.width * stepAxis().left(to), box.bottom);
	};
	const moveLane = by => {
		const rows = rowOrder(), next = state.lane === null ? 0 : rows.indexOf(state.lane) + by;
		update({ lane: rows[clamp(next, 0, rows.length - 1)] });
	};
	const actions = {
		ArrowLeft: extend => moveStep(-1, extend),
		ArrowRight: extend => moveStep(1, extend),
		PageUp: extend => moveStep(-20, extend),
		PageDown: extend => moveStep(20, extend),
		ArrowUp: () => moveLane(-1),
		ArrowDown: () => moveLane(1),
		w: () => zoomAboutSelection(0.5),
		s: () => zoomAboutSelection(2),
		a: () => panBy(-PAN_SHARE),
		d: () => panBy(PAN_SHARE),
	};
	plot.addEventListener("blur", hideTip);
	plot.addEventListener("keydown", event => {
		if (!(event.key in actions) || event.ctrlKey || event.metaKey || event.altKey)
			return;
		hideTip();
		actions[event.key](event.shiftKey);
		event.preventDefault();
	});
}

function brushes(hasRows) {
	const axis = stepAxis(), rows = rowOrder(), oneRow = hasRows && state.lane !== null;
	const spans = state.range === "slow" ? chosenSteps().map(step => [step, step])
		: state.range || oneRow ? [state.range || [axis.first, axis.last]] : [];
	return spans.filter(([first, last]) => last >= axis.first && first <= axis.last).map(span => {
		const left = Math.max(0, axis.left(span[0]));
		return place(make("div", state.range === "slow" ? "brush thin" : "brush"), {
			left,
			width: Math.min(1, axis.right(span[1])) - left,
			top: oneRow ? rows.indexOf(state.lane) / rows.length : 0,
			height: oneRow ? 1 / rows.length : 1,
		});
	});
}

/*
 * A chart with the steps along it. describe(step, lane) gives its tip. With `onRow` it has the
 * lanes down it, and that takes its clicks; otherwise a click chooses one step.
 */
function stepChart(parent, { name, heightPx, describe, onRow }) {
	const chart = { ...makeChart(parent, heightPx), canvas: make("canvas") }, { plot } = chart;
	const marks = make("div");
	plot.append(chart.canvas, marks);
	plot.tabIndex = 0;
	plot.setAttribute("role", "application");
	plot.setAttribute("aria-label", `${name}. The arrow keys choose rows and steps; W and S zoom.`);
	followPointer(plot, describe, onRow || (({ step }) => update({ range: [step, step] })));
	followKeys(plot, describe);
	watch(AXIS, () => markAxis(chart, state.axis === "time" ? "time" : stepNoun,
		stepAxis().marks(plot.clientWidth)));
	watch([...SELECTION, ...AXIS, "order"], () => marks.replaceChildren(...brushes(onRow)));
	return chart;
}
