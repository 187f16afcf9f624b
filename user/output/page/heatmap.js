/* The heat map: how late each lane was in each column. */
/* global byId, make, radios, duration, data, report, columnOf, columnSpan, laneName, stepsName */
/* global state, update, view, rowOrder, rowChart, stepsByPixel */
/* exported showHeatmap */

/* It reaches the worst, but is at least half of a step, so that jitter stays pale. */
function hottestNs() {
	const mostUs = Math.max(...view().lanes.map(lane => Math.max(...lane[state.statistic])));
	return Math.max(1000 * mostUs, report.steps.median_ns / 2, 1);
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

/* A pixel that holds several columns shows the worst of them. */
function paintHeat(canvas) {
	const rows = rowOrder(), ramp = heatRamp(), topNs = hottestNs();
	const image = new ImageData(canvas.width, rows.length), spans = stepsByPixel(canvas.width);
	const pixels = new Uint32Array(image.data.buffer);
	/* By square roots, one freak step does not outshine all that is late by a whole step. */
	const rooted = topNs > 2 * report.steps.median_ns;
	rows.forEach((lane, row) => {
		const values = view().lanes[lane][state.statistic];
		spans.forEach((span, x) => {
			let us = -1;
			for (let at = span && columnOf[span[0]]; span && at <= columnOf[span[1]]; at++)
				us = Math.max(us, values[at]);
			const heat = 1000 * us / topNs;
			if (us >= 0)
				pixels[row * image.width + x] =
					ramp[Math.round(255 * (rooted ? Math.sqrt(heat) : heat))];
		});
	});
	canvas.height = image.height;
	canvas.getContext("2d").putImageData(image, 0, 0);
	byId("heat-top").textContent = `${duration(topNs)}${rooted ? ", by square roots" : ""}`;
}

function describeCell(step, index) {
	if (index === null)
		return stepsName(step, step);
	const column = columnOf[step], lane = view().lanes[index], worstUs = lane.max_us[column];
	let text = `${data.lateness ? "late by" : "waited to run for"} ${duration(1000 * worstUs)}`;
	if (data.columns[column].steps > 1)
		text += ` at worst, ${duration(1000 * lane.mean_us[column])} on average`;
	if (worstUs < 0)
		text = "took no part";
	return `${laneName(state.kind, index)}, ${stepsName(...columnSpan(column))}\n${text}`;
}

function showHeatmap() {
	const name = data.lateness ? "Lateness" : "Time waiting to run";
	const showStatistic = radios("statistic", statistic => update({ statistic }));
	byId("heat-title").textContent = name;
	byId("heat-note").textContent =
		data.lateness ? "How long after the median of the others each arrived." : "";
	byId("statistic").hidden = data.steps_per_column === 1;
	rowChart(byId("heat-chart"), {
		name,
		describe: describeCell,
		keys: ["statistic"],
		paint(canvas) {
			showStatistic(state.statistic);
			paintHeat(canvas);
		},
	});
}
