/* What each worker did in each step, and the critical path across them. */
/* global byId, legend, percent, data, report, stepNoun, columnOf, columnSpan, laneName */
/* global stepsName, state, view, spins, stepAxis, rowOrder, rowPx, rowChart, stepsByPixel */
/* global pixelOf, laneTimes */
/* exported showTimeline, ACTIVITIES, activitiesOf */

const ACTIVITIES = [["running", "useful"], ["preempted", "preempted"], ["blocked", "blocked"],
	["waiting", "spinning"]];
const WIDE_STEP_PX = 12; /* from here on, a step's parts lie side by side */
const GOLDEN_RATIO = 1.618; /* spreads the parts evenly over a row of few pixels */
const PATH_STEP_PX = 4; /* below this, lines between the rows would hide them */

/* By lane, the time that its samples say it spun: in each group of columns, and in all. */
function spinningOf({ counts, lanes }) {
	const sampleNs = 1e9 / report.run.frequency_hz;
	return lanes.map((lane, index) => {
		const byGroup = new Map(), triples = counts[index];
		let spunNs = 0;
		for (let i = 0; i < triples.length; i += 3) {
			const [spun, all] = byGroup.get(triples[i]) || [0, 0];
			const more = spins[triples[i + 1]] ? triples[i + 2] : 0;
			const note = data.tree.labels[data.tree.frames[triples[i + 1]]];
			if (note !== "[blocked]" && note !== "[runnable]")
				byGroup.set(triples[i], [spun + more, all + triples[i + 2]]);
			spunNs += triples[i] < 0 ? 0 : more * sampleNs;
		}
		const waitedNs = data.columns.reduce((sum, { steps, mean_ns }, column) =>
			sum + laneTimes(lane, column)[1] * steps * mean_ns, 0);
		return { byGroup, ofWaits: waitedNs && Math.min(1, spunNs / waitedNs) };
	});
}

/*
 * A lane's shares of the ACTIVITIES in a column. Only samples tell whether a wait spun. Where waits
 * were not timed, the spinning is part of the running.
 */
function activitiesOf(lane, column) {
	view().spinning = view().spinning || spinningOf(view());
	const [running, waiting, preempted, blocked] = laneTimes(view().lanes[lane], column);
	const { byGroup, ofWaits } = view().spinning[lane];
	const [spun, all] = byGroup.get(view().groups[column]) || [0, 1];
	const hidden = ofWaits ? 0 : running * spun / all;
	return [running - hidden, preempted, blocked + waiting * (1 - ofWaits),
		hidden + waiting * ofWaits];
}

function activityAt(shares, position) {
	let index = 0;
	for (let end = shares[0]; end <= position && index < shares.length;)
		end += shares[++index];
	return index;
}

function paintRows(canvas) {
	const rows = rowOrder(), height = rowPx(), { width } = canvas, axis = stepAxis();
	const image = new ImageData(width, height * rows.length);
	const pixels = new Uint32Array(image.data.buffer), inked = height > 4 ? height - 2 : height;
	const colours = [...ACTIVITIES.map(([colour]) => pixelOf(colour)), 0];
	const places = stepsByPixel(width).map((span, x) => {
		const step = span && span[1], left = axis.left(step) * width;
		const wide = axis.right(step) * width - left, share = Math.max(0, x - left) / wide;
		return span && { column: columnOf[step], across: wide >= WIDE_STEP_PX && share,
			dither: height > 4 ? 0.5 : (x + 1) * GOLDEN_RATIO % 1 };
	});
	rows.forEach((lane, row) => {
		let column = null, shares;
		places.forEach((at, x) => {
			if (at && at.column !== column)
				shares = activitiesOf(lane, column = at.column);
			for (let y = 0; at && y < inked; y++)
				pixels[(row * height + y) * width + x] = colours[activityAt(shares,
					at.across === false ? 1 - (y + at.dither) / inked : at.across)];
		});
	});
	canvas.height = image.height;
	canvas.getContext("2d").putImageData(image, 0, 0);
}

function paintPath(canvas) {
	const context = canvas.getContext("2d"), axis = stepAxis(), rowOf = [], { holders } = view();
	const joined = canvas.width / (axis.last + 1 - axis.first) >= PATH_STEP_PX;
	rowOrder().forEach((lane, row) => { rowOf[lane] = row; });
	context.strokeStyle = getComputedStyle(canvas).getPropertyValue("--ink");
	context.lineWidth = 2;
	for (let step = axis.first; step <= axis.last; step++) {
		if (holders[step] < 0)
			continue;
		const y = Math.round((rowOf[holders[step]] + 0.5) * rowPx());
		const goesOn = joined && step > axis.first && holders[step - 1] >= 0;
		context[goesOn ? "lineTo" : "moveTo"](axis.left(step) * canvas.width, y);
		context.lineTo(axis.right(step) * canvas.width, y);
	}
	context.stroke();
}

function describeActivities(step, lane) {
	if (lane === null)
		return stepsName(step, step);
	const shares = activitiesOf(lane, columnOf[step]);
	const parts = ACTIVITIES.map(([, name], i) => shares[i] && `${name} ${percent(shares[i])}`);
	return [`${laneName(state.kind, lane)}, ${stepsName(...columnSpan(columnOf[step]))}`,
		parts.filter(Boolean).join(", ") || "took no part",
		view().holders[step] === lane && `on the critical path in ${stepsName(step, step)}`,
	].filter(Boolean).join("\n");
}

function showTimeline() {
	const hasPath = view().holders.some(lane => lane >= 0);
	byId("timeline-legend").append(
		...legend([...ACTIVITIES, ...hasPath ? [["ink", "critical path"]] : []]));
	byId("timeline-note").textContent = `The parts of a ${stepNoun} are drawn to scale, but not ` +
		"in the order in which they came. Spinning is told by samples.";
	rowChart(byId("timeline-chart"), {
		name: "Timeline",
		describe: describeActivities,
		paint(canvas) {
			paintRows(canvas);
			paintPath(canvas);
		},
	});
}
