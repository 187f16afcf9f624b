/* What the timeline and the heat map share: a row for each lane, and the controls above them. */
/* global byId, make, place, radios, plural, clamp, data, report, stepNoun, laneName, laneAt */
/* global state, update, watch, view, AXIS, stepAxis, panBy, stepChart, zoomAboutSelection */
/* exported rowOrder, rowPx, rowChart, stepsByPixel, pixelOf, showRowControls */

const LABEL_PX = 16;
const ALL_ROWS_PX = 420;

const rowPx = () => clamp(Math.floor(ALL_ROWS_PX / view().lanes.length), 2, 30);

/* Each host's lanes stay together, workers on top, and the host with the latest comes first. */
function orderByLateness(lanes) {
	const heat = lanes.map(({ mean_us }) =>
		mean_us.reduce((sum, us, column) => sum + Math.max(us, 0) * data.columns[column].steps, 0));
	const sorted = [...lanes.keys()]
		.sort((a, b) => lanes[a].bystander - lanes[b].bystander || heat[b] - heat[a]);
	const hosts = [...new Set(sorted.map(lane => lanes[lane].host))];
	return sorted.sort((a, b) => hosts.indexOf(lanes[a].host) - hosts.indexOf(lanes[b].host));
}

/* The lanes from top to bottom. */
function rowOrder() {
	const { lanes } = view();
	view().orders = view().orders || { place: [...lanes.keys()], late: orderByLateness(lanes) };
	return view().orders[state.order];
}

const toggleLane = lane => update({ lane: lane === state.lane ? null : lane });

/* Where not all labels fit, the chosen lane's and the stragglers' come first. */
function labelRows(yAxis) {
	const rows = rowOrder(), apart = Math.ceil(LABEL_PX / rowPx()), shown = [];
	const marked = [state.lane, ...report.stragglers.map(who => laneAt(state.kind, who))];
	for (const row of [...marked.map(lane => rows.indexOf(lane)), ...rows.keys()])
		if (row >= 0 && shown.every(other => Math.abs(other - row) >= apart))
			shown.push(row);
	yAxis.replaceChildren(...shown.map(row => {
		const label = make("span", marked.includes(rows[row]) ? "row marked" : "row",
			laneName(state.kind, rows[row]));
		label.title = label.textContent;
		label.addEventListener("click", () => toggleLane(rows[row]));
		return place(label, { top: (row + 0.5) / rows.length });
	}));
}

/* For each pixel, the first and last step in it; or null in a gap between steps. */
function stepsByPixel(width) {
	const axis = stepAxis(), pixels = new Array(width).fill(null);
	for (let step = axis.first; step <= axis.last; step++) {
		const from = Math.min(Math.floor(axis.left(step) * width), width - 1);
		const to = clamp(Math.floor(axis.right(step) * width), from + 1, width);
		for (let x = from; x < to; x++)
			pixels[x] = [pixels[x] ? pixels[x][0] : step, step];
	}
	return pixels;
}

/* A colour of the theme, as the four bytes of a pixel. */
function pixelOf(colour) {
	const context = make("canvas").getContext("2d");
	context.fillStyle = getComputedStyle(document.documentElement).getPropertyValue(`--${colour}`);
	context.fillRect(0, 0, 1, 1);
	return new Uint32Array(context.getImageData(0, 0, 1, 1).data.buffer)[0];
}

/* paint(canvas) is called for a cleared canvas as wide as the plot, when any of `keys` is set. */
function rowChart(parent, { name, describe, keys = [], paint }) {
	const { plot, yAxis, canvas } = stepChart(parent, {
		name,
		heightPx: 0,
		describe,
		onRow: ({ lane, step }, event) =>
			event.shiftKey ? update({ lane, range: [step, step] }) : toggleLane(lane),
	});
	watch(["kind", "order", ...AXIS, ...keys], () => {
		plot.style.height = `${rowPx() * view().lanes.length}px`;
		canvas.width = Math.max(plot.clientWidth, 1);
		paint(canvas);
	});
	watch(["kind", "order", "lane"], () => labelRows(yAxis));
}

function rowsNote() {
	const leftOut = view().left_out, { steps_per_entry } = data.listed;
	const alone = data.columns.filter(column => column.steps === 1).length;
	return [
		stepNoun === "window" && `A window is ${report.run.window_ns / 1e6} ms.`,
		data.steps_per_column > 1 &&
			`A column is up to ${plural(data.steps_per_column, stepNoun)}` +
			(stepNoun === "step" ? `; ${alone} steps, the slowest among them, have their own.`
				: "."),
		steps_per_entry > 1 && `Only the slowest of every ${steps_per_entry} is listed.`,
		leftOut && `The ${plural(leftOut, "row")} with the least to show are left out.`,
		`Click a row, or drag over ${stepNoun}s, to select. Ctrl and the wheel zoom.`,
	].filter(Boolean).join(" ");
}

function showRowControls() {
	const shows = {
		kind: radios("kind", kind => update({ kind, lane: null })),
		axis: radios("axis", axis => update({ axis })),
		order: radios("order", order => update({ order })),
	};
	const actions = {
		"zoom-in": () => zoomAboutSelection(0.25),
		"zoom-out": () => zoomAboutSelection(4),
		"pan-left": () => panBy(-0.5),
		"pan-right": () => panBy(0.5),
		"zoom-chosen": () => update({ zoom: state.range }),
		"zoom-reset": () => update({ zoom: null }),
	};
	Object.entries(actions).forEach(([id, act]) => byId(id).addEventListener("click", act));
	watch([...Object.keys(shows), "zoom", "range"], () => {
		Object.entries(shows).forEach(([key, show]) => show(state[key]));
		for (const id of ["zoom-out", "pan-left", "pan-right", "zoom-reset"])
			byId(id).disabled = !state.zoom;
		byId("zoom-chosen").disabled = !Array.isArray(state.range);
		byId("rows-note").textContent = rowsNote();
	});
}
