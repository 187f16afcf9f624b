/* Where each step's time went, and the gauges on the same axis. */
/* global byId, make, legend, duration, amount, percent, plural, stepChart, valueAxis, drawBoxes */
/* global data, report, stepNoun, stepsName */
/* exported showSteps, showGauges */

const HEADROOM = 1.06;
const PARTS = [
	["running", "running"],
	["preempted", "preempted or throttled"],
	["blocked", "blocked"],
	["waiting", "waiting for others"],
].filter(([part]) => part !== "waiting" || stepNoun === "step");

function describeColumn(index) {
	const column = data.columns[index];
	const longest = column.steps > 1 ? ` on average, longest ${duration(column.max_ns)}` : "";
	return [`${stepsName(index, index)}: ${duration(column.mean_ns)}${longest}`,
		...PARTS.map(([part, text]) => `${text} ${duration(column[`${part}_ns`])}`)].join("\n");
}

function showSteps() {
	const title = stepNoun === "step" ? "Step time of the mean worker" : "Time of the mean thread";
	const chart = stepChart(byId("steps-chart"),
		{ name: title, heightPx: 120, describe: describeColumn });
	const tops = data.columns.map(() => 0), layers = {}, keys = [...PARTS];
	for (const [part] of PARTS)
		layers[part] = data.columns.map(
			(column, x) => [x, 1, tops[x], tops[x] += column[`${part}_ns`]]);
	const high = HEADROOM * Math.max(1, ...tops, ...data.columns.map(column => column.max_ns));
	if (stepNoun === "step") {
		layers.ink = data.columns.map(({ max_ns }, x) => [x, 1, max_ns, max_ns + high / 60]);
		keys.push(["ink", data.steps_per_column > 1 ? "longest step" : "whole step"]);
	}
	byId("steps-title").textContent = title;
	byId("steps-legend").append(...legend(keys));
	drawBoxes(chart, 0, high, layers);
	valueAxis(chart, 0, high, duration);
}

/* The report has its own runs of steps: this gives each one's left edge and width in columns. */
function gaugeBins(gauge) {
	const columnsPerStep = data.steps / report.steps.count / data.steps_per_column;
	let x = 0;
	return gauge.series.map((levels, index) => {
		const width = report.steps.series[index].count * columnsPerStep;
		x += width;
		return { ...levels, x: x - width, width };
	}).filter(bin => bin.readings);
}

function describeGauge(bins, column) {
	const near = bins.filter(({ x, width }) => x < column + 0.999 && x + width > column + 0.001);
	const low = Math.min(...near.map(bin => bin.min)), high = Math.max(...near.map(bin => bin.max));
	const levels = near.length ? `lowest ${amount(low)}, highest ${amount(high)}` : "no reading";
	return `${stepsName(column, column)}\n${levels}`;
}

function showGauge(gauge) {
	const name = gauge.label ? `${gauge.name} (${gauge.label})` : gauge.name;
	const bins = gaugeBins(gauge);
	const low = Math.min(0, gauge.min), high = HEADROOM * Math.max(1, gauge.max);
	const cost = gauge.starves ? `, which cost ${duration(gauge.lost_ns)}` : "";
	byId("gauges").append(make("div", "bar", make("h2", "", name),
		make("p", "quiet", `empty in ${percent(gauge.dry)} of ${stepNoun}s${cost}`),
		make("p", "legend", ...legend([["running", "mean reading"], ["preempted", "was empty"]]))));
	const chart = stepChart(byId("gauges"),
		{ name, heightPx: 72, describe: column => describeGauge(bins, column) });
	drawBoxes(chart, low, high, {
		running: bins.map(bin => [bin.x, bin.width, 0, bin.mean]),
		preempted: bins.filter(bin => bin.dry_steps)
			.map(bin => [bin.x, bin.width, low, low + (high - low) / 8]),
	});
	valueAxis(chart, low, high, amount);
}

function showGauges() {
	const drawn = report.gauges.filter(gauge => gauge.series && gauge.series.length);
	const others = report.gauges.length - drawn.length;
	drawn.forEach(showGauge);
	if (others)
		byId("gauges").append(make("p", "quiet", `The JSON has ${plural(others, "more gauge")}.`));
}
