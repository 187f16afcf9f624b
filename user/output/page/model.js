/* The data, and ways to look things up in it. */
/* global byId, whole */
/* exported data, report, stepNoun, steps, columnOf, columnSpan, laneName, laneAt, stepsName */
/* exported laneTimes, THREAD_FRAME, NOTE_FRAME */

/*
 * report: the JSON report, with its internal fields.
 * listed: every step, or the slowest of every steps_per_entry. The page knows a step by its index.
 * columns: one step each, or a run of them, `from` the index of the first.
 * views.cpu, views.thread: `lanes`, with max_us, mean_us (or -1) and `times` for each column;
 *   `holders`, the lane that each step waited for (or -1); `groups`, for each column the first that
 *   shares its samples; and `counts`, which has for each lane, and then for all other samples, flat
 *   triples of a group (or -1), a node and a count.
 * tree: `parents` and `frames` by node; by frame, `labels`, `kinds`, and in `functions` the same
 *   frame without its line.
 */
const data = JSON.parse(byId("data").textContent);
const report = data.report;
const stepNoun = report.steps.source === "window" ? "window" : "step";
const THREAD_FRAME = 6, NOTE_FRAME = 7; /* of enum frame_kind */

function runningSums(differences, unit) {
	let sum = 0;
	return differences.map(difference => unit * (sum += difference));
}

const steps = {
	count: data.listed.numbers.length,
	numbers: runningSums(data.listed.numbers, 1),
	startsNs: runningSums(data.listed.starts_us, 1000),
	lengthsNs: data.listed.lengths_ns,
	lateUs: data.listed.late_us,
	slow: data.listed.slow,
};

/* The first and last step of a column. */
const columnSpan = column =>
	[data.columns[column].from, (data.columns[column + 1] || { from: steps.count }).from - 1];

const columnOf = new Uint16Array(steps.count);
data.columns.forEach(({ from }, column) => columnOf.fill(column, from, columnSpan(column)[1] + 1));

function laneName(kind, index) {
	const lane = data.views[kind].lanes[index], rank = lane.rank < 0 ? "" : `rank ${lane.rank}: `;
	const name = kind === "cpu" ? `CPU ${lane.cpu}` : `${rank}${lane.tid} ${lane.name}`;
	return report.run.hosts > 1 ? `${lane.host} ${name}` : name;
}

/* The index of the lane that holds a finding's thread or CPU, or null. */
function laneAt(kind, who) {
	const key = kind === "cpu" ? "cpu" : "tid";
	const index = data.views[kind].lanes.findIndex(
		lane => lane.host === who.host && lane[key] === who[key]);
	return index < 0 ? null : index;
}

/* The shares of a lane's time in a column: running, waiting for others, preempted and blocked. */
function laneTimes(lane, column) {
	if (lane.max_us[column] < 0)
		return [0, 0, 0, 0];
	lane.bytes = lane.bytes || atob(lane.times);
	const shares = [0, 1, 2].map(part => lane.bytes.charCodeAt(3 * column + part) / 255);
	return [...shares, Math.max(0, 1 - shares[0] - shares[1] - shares[2])];
}

const stepsName = (first, last) => first === last ? `${stepNoun} ${whole(steps.numbers[first])}`
	: `${stepNoun}s ${whole(steps.numbers[first])}–${whole(steps.numbers[last])}`;
