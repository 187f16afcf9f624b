/* What the charts share: axes, and choosing steps with the pointer or the keys. */
/* global make, place, showTip, hideTip, whole, data, stepNoun, state, update, watch, view */
/* exported clamp, makeChart, ticks, valueAxis, stepChart, drawBoxes */

const DRAG_PX = 4; /* less is a click */

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/* About `count` round numbers from `low` to `high`. */
function ticks(low, high, count) {
	const rough = Math.max((high - low) / count, 1), power = 10 ** Math.floor(Math.log10(rough));
	const gap = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
	const first = Math.ceil(low / gap);
	return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap);
}

/* Each of `marks` is a share of the width and its label. */
function makeChart(parent, heightPx, title, marks) {
	const yAxis = make("div", "y-axis"), plot = make("div", "plot");
	const labels = marks.map(([left, text]) => place(make("span", "", text), { left }));
	plot.style.height = `${heightPx}px`;
	plot.addEventListener("pointerleave", hideTip);
	parent.append(make("div", "chart", yAxis, plot, make("div", "x-title", title),
		make("div", "x-axis", ...labels)));
	return { yAxis, plot };
}

function valueAxis({ yAxis, plot }, low, high, spell) {
	for (const value of ticks(low, high, 4)) {
		const top = (high - value) / (high - low);
		yAxis.append(place(make("span", "", spell(value)), { top }));
		plot.prepend(place(make("div", "rule"), { top }));
	}
}

/* `layers` maps colours to boxes: [column, width in columns, from, to], within `low` and `high`. */
function drawBoxes({ plot }, low, high, layers) {
	const create = tag => document.createElementNS("http://www.w3.org/2000/svg", tag);
	const svg = create("svg"), y = value => 100 * (high - value) / (high - low);
	svg.setAttribute("viewBox", `0 0 ${data.columns.length} 100`);
	svg.setAttribute("preserveAspectRatio", "none");
	for (const [colour, boxes] of Object.entries(layers)) {
		const path = svg.appendChild(create("path"));
		path.style.fill = `var(--${colour})`;
		path.setAttribute("d", boxes.map(
			([x, width, from, to]) => `M${x} ${y(from)}V${y(to)}h${width}V${y(from)}z`).join(""));
	}
	plot.prepend(svg);
}

function stepMarks() {
	const { columns } = data;
	return ticks(0, columns.length - 1, 10).map(
		index => [(index + 0.5) / columns.length, whole(columns[index].first)]);
}

function followPointer(plot, describe, onClick) {
	let start = null, dragging = false;
	const locate = event => {
		const box = plot.getBoundingClientRect();
		const index = (share, count) => clamp(Math.floor(share * count), 0, count - 1);
		return {
			x: event.clientX,
			column: index((event.clientX - box.left) / box.width, data.columns.length),
			lane: index((event.clientY - box.top) / box.height, view().lanes.length),
		};
	};
	plot.addEventListener("pointerdown", event => {
		start = event.button ? null : locate(event);
		dragging = false;
		plot.setPointerCapture(event.pointerId);
	});
	plot.addEventListener("pointermove", event => {
		const at = locate(event);
		showTip(describe(at.column, at.lane), event.clientX, event.clientY);
		dragging = start !== null && (dragging || Math.abs(at.x - start.x) >= DRAG_PX);
		if (dragging)
			update({ range: [start.column, at.column].sort((a, b) => a - b) });
	});
	plot.addEventListener("pointerup", event => {
		if (start && !dragging)
			onClick(start, event);
		start = null;
	});
	plot.addEventListener("pointercancel", () => { start = null; });
}

function followKeys(plot, describe) {
	let anchor = 0;
	const moveColumn = (by, extend) => {
		const [first, last] = state.range || [0, 0];
		anchor = anchor === last ? last : first;
		const from = anchor === first ? last : first;
		const to = state.range ? clamp(from + by, 0, data.columns.length - 1) : 0;
		anchor = extend ? anchor : to;
		update({ range: [anchor, to].sort((a, b) => a - b) });
		const box = plot.getBoundingClientRect();
		const x = box.left + box.width * to / data.columns.length;
		showTip(describe(to, state.lane), x, box.bottom);
	};
	const columnMoves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20 };
	const laneMoves = { ArrowUp: -1, ArrowDown: 1 };
	plot.addEventListener("blur", hideTip);
	plot.addEventListener("keydown", event => {
		if (event.key in columnMoves) {
			moveColumn(columnMoves[event.key], event.shiftKey);
		} else if (event.key in laneMoves) {
			const next = state.lane === null ? 0 : state.lane + laneMoves[event.key];
			hideTip();
			update({ lane: clamp(next, 0, view().lanes.length - 1) });
		} else {
			return;
		}
		event.preventDefault();
	});
}

/*
 * A chart with the steps along it. describe(column, lane) gives its tip. With `onRow` it has the
 * lanes down it, and that takes its clicks; otherwise a click chooses one column.
 */
function stepChart(parent, { name, heightPx, describe, onRow }) {
	const chart = makeChart(parent, heightPx, stepNoun, stepMarks());
	const brush = chart.plot.appendChild(make("div", "brush"));
	chart.plot.tabIndex = 0;
	chart.plot.setAttribute("role", "application");
	chart.plot.setAttribute("aria-label", `${name}. The arrow keys choose rows and steps.`);
	followPointer(chart.plot, describe,
		onRow || (({ column }) => update({ range: [column, column] })));
	followKeys(chart.plot, describe);
	watch(["kind", "lane", "range"], () => {
		const columns = data.columns.length, lanes = view().lanes.length;
		const [first, last] = state.range || [0, columns - 1];
		const oneRow = onRow && state.lane !== null;
		brush.hidden = !oneRow && !state.range;
		place(brush, {
			left: first / columns,
			width: (last + 1 - first) / columns,
			top: oneRow ? state.lane / lanes : 0,
			height: oneRow ? 1 / lanes : 1,
		});
	});
	return chart;
}
