/* Where each step's time went, and the gauges on the same axis. */
/* global byId, make, legend, duration, amount, percent, plural, stepChart, valueAxis, painter */
/* global data, report, stepNoun, steps, columnOf, laneName, stepsName, state, watch, view */
/* global AXIS, stepAxis, stepsByPixel, ACTIVITIES, activitiesOf */
/* exported showSteps, showGauges */

const HEADROOM = 1.06;

/* The ACTIVITIES of the chosen lane in a column, or of the mean worker or core, as shares. */
function meanActivities(column) {
	const known = view().means = view().means || [];
	if (state.lane !== null)
		return activitiesOf(state.lane, column);
	if (!known[column]) {
		const all = view().lanes.flatMap(
			({ bystander }, lane) => bystander ? [] : [activitiesOf(lane, column)]);
		const sums = ACTIVITIES.map((_, i) => all.reduce((sum, shares) => sum + shares[i], 0));
		const total = sums.reduce((sum, part) => sum + part);
		known[column] = sums.map(sum => total && sum / total);
	}
	return known[column];
}

function describeStep(step) {
	const holder = view().holders[step], shares = meanActivities(columnOf[step]);
	return [`${stepsName(step, step)}: ${duration(steps.lengthsNs[step])}`,
		data.lateness && holder >= 0 && `${laneName(state.kind, holder)} came last, ` +
			`${duration(1000 * steps.lateUs[step])} late`,
		ACTIVITIES.map(([, name], i) => `${name} ${percent(shares[i])}`).join(", "),
	].filter(Boolean).join("\n");
}

/* A pixel that holds several steps shows the longest. */
function paintSteps(chart) {
	const box = painter(chart), { width } = chart.canvas, { lengthsNs } = steps;
	const longest = stepsByPixel(width).map(span => {
		let found = span && span[0];
		for (let step = found; span && step <= span[1]; step++)
			found = lengthsNs[step] > lengthsNs[found] ? step : found;
		return found;
	});
	const high = HEADROOM * Math.max(1, ...longest.map(step => lengthsNs[step] || 0));
	longest.forEach((step, x) => step === null || meanActivities(columnOf[step]).reduce(
		(bottom, share, i) => {
			const top = bottom + share * lengthsNs[step] / high;
			box(ACTIVITIES[i][0], x / width, (x + 1) / width, bottom, top);
			return top;
		}, 0));
	valueAxis(chart, 0, high, duration);
}

function showSteps() {
	const name = stepNoun === "step" ? "Step time" : "Time";
	const chart = stepChart(byId("steps-chart"), { name, heightPx: 120, describe: describeStep });
	watch(["kind", "lane", ...AXIS], () => {
		const mean = state.kind === "cpu" ? "the mean core" : "the mean worker";
		byId("steps-title").textContent =
			`${name} of ${state.lane === null ? mean : laneName(state.kind, state.lane)}`;
		paintSteps(chart);
	});
}

/* The report has its own runs of steps: this gives each one's first and last step. */
function gaugeBins(gauge) {
	const listed = count => Math.floor(count * steps.count / report.steps.count);
	let before = 0;
	return gauge.series.map((levels, index) => {
		const first = listed(before);
		before += report.steps.series[index].count;
		return { ...levels, first, last: Math.max(first, listed(before) - 1) };
	}).filter(bin => bin.readings);
}

function describeGauge(bins, step) {
	const bin = bins.find(({ first, last }) => first <= step && step <= last);
	return bin ? `${stepsName(bin.first, bin.last)}\n` +
		`lowest ${amount(bin.min)}, highest ${amount(bin.max)}` : "no reading";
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
		{ name, heightPx: 72, describe: step => describeGauge(bins, step) });
	watch(AXIS, () => {
		const box = painter(chart), axis = stepAxis(), y = value => (value - low) / (high - low);
		for (const { first, last, mean, dry_steps } of bins) {
			box("running", axis.left(first), axis.right(last), y(0), y(mean));
			if (dry_steps)
				box("preempted", axis.left(first), axis.right(last), 0, 1 / 8);
		}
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
