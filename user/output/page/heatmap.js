/* The heat map: one pixel of a canvas for each cell, stretched over the plot. */
/* global byId, make, place, radios, duration, plural, clamp, stepChart */
/* global data, report, stepNoun, state, update, watch, view, laneName, laneAt, stepsName */
/* exported showHeatmap */

const LABEL_PX = 16;

function rowPx() {
	return clamp(Math.floor(420 / view().lanes.length), 2, 30);
}

/* Tied to the length of a step, so that jitter stays pale and one freak step outshines nothing. */
function hottestNs() {
	const mostUs = Math.max(...view().lanes.map(lane => Math.max(...lane[state.statistic])));
	return Math.max(clamp(1000 * mostUs, report.steps.median_ns / 2, report.steps.median_ns), 1);
}

/* Four bytes for each of 256 levels, and so the colours of the legend. */
function heatRamp() {
	const context = make("canvas").getContext("2d");
	const gradient = context.createLinearGradient(0, 0, 256, 0);
	const style = getComputedStyle(document.documentElement);
	for (const stop of [0, 1, 2, 3])
		gradient.addColorStop(stop / 3, style.getPropertyValue(`--heat-${stop}`));
	context.fillStyle = gradient;
	context.fillRect(0, 0, 256, 1);
	return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}

function paintHeat(canvas) {
	const { lanes } = view(), ramp = heatRamp(), topNs = hottestNs();
	const image = new ImageData(data.columns.length, lanes.length);
	const pixels = new Uint32Array(image.data.buffer);
	lanes.forEach((lane, row) => lane[state.statistic].forEach((us, column) => {
		const level = Math.min(255, Math.round(255 * 1000 * us / topNs));
		if (us >= 0)
			pixels[row * image.width + column] = ramp[level];
	}));
	canvas.width = image.width;
	canvas.height = image.height;
	canvas.getContext("2d").putImageData(image, 0, 0);
	byId("heat-top").textContent = `${duration(topNs)} or more`;
}

function toggleLane(lane) {
	update({ lane: lane === state.lane ? null : lane });
}

/* Where not all labels fit, the chosen lane's and the stragglers' come first. */
function labelLanes(yAxis) {
	const { lanes } = view(), apart = Math.ceil(LABEL_PX / rowPx()), shown = [];
	const marked = [state.lane, ...report.stragglers.map(who => laneAt(state.kind, who))];
	for (const index of [...marked, ...lanes.keys()])
		if (index !== null && shown.every(other => Math.abs(other - index) >= apart))
			shown.push(index);
	yAxis.replaceChildren(...shown.map(index => {
		const label = make("span", marked.includes(index) ? "row marked" : "row",
			laneName(lanes[index]));
		label.title = label.textContent;
		label.addEventListener("click", () => toggleLane(index));
		return place(label, { top: (index + 0.5) / lanes.length });
	}));
}

function describeCell(column, index) {
	if (index === null)
		return stepsName(column, column);
	const lane = view().lanes[index], worstUs = lane.max_us[column];
	let text = `${data.lateness ? "late by" : "waited to run for"} ${duration(1000 * worstUs)}`;
	if (data.steps_per_column > 1)
		text += ` at worst, ${duration(1000 * lane.mean_us[column])} on average`;
	if (worstUs < 0)
		text = "took no part";
	return `${laneName(lane)}, ${stepsName(column, column)}\n${text}`;
}

function heatNote() {
	const leftOut = view().left_out;
	return [
		data.lateness && "How long after the median of the others each arrived.",
		stepNoun === "window" && `A window is ${duration(report.run.window_ns)}.`,
		data.steps_per_column > 1 && `A column is ${plural(data.steps_per_column, stepNoun)}.`,
		leftOut && `The ${plural(leftOut, "row")} with the least to show are left out.`,
		`Click a row, or drag over ${stepNoun}s, to narrow the flame graph.`,
	].filter(Boolean).join(" ");
}

function showHeatmap() {
	const title = data.lateness ? "Lateness" : "Time waiting to run", canvas = make("canvas");
	const { plot, yAxis } = stepChart(byId("heat-chart"), {
		name: title,
		heightPx: 0,
		describe: describeCell,
		onRow: ({ lane, column }, event) =>
			event.shiftKey ? update({ lane, range: [column, column] }) : toggleLane(lane),
	});
	const showKind = radios("kind", kind => update({ kind, lane: null }));
	const showStatistic = radios("statistic", statistic => update({ statistic }));
	byId("heat-title").textContent = title;
	byId("statistic").hidden = data.steps_per_column === 1;
	plot.prepend(canvas);
	watch(["kind", "statistic"], () => {
		showKind(state.kind);
		showStatistic(state.statistic);
		plot.style.height = `${rowPx() * view().lanes.length}px`;
		byId("heat-note").textContent = heatNote();
		paintHeat(canvas);
	});
	watch(["kind", "lane"], () => labelLanes(yAxis));
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => paintHeat(canvas));
}
