/* The data, and the state that links the views. */
/* global byId, whole */
/* exported data, report, stepNoun, state, update, watch, view, laneName, laneAt, stepsName */

/*
 * report: the JSON report, with its internal fields.
 * columns: steps, or runs of steps_per_column of them.
 * views.cpu, views.thread: `lanes`, whose max_us and mean_us have a value for each column, or -1;
 *   and `counts`, which has for each lane, and then for all other samples, flat triples of a group
 *   of columns (or -1), a node and a count.
 * tree: `parents` and `frames` by node; `labels` and `kinds` by frame.
 */
const data = JSON.parse(byId("data").textContent);
const report = data.report;
const stepNoun = report.steps.source === "window" ? "window" : "step";

const state = {
	kind: "cpu",
	statistic: "max_us",
	lane: null,
	range: null, /* the first and last column */
	compare: false,
	direction: "down",
};
const watchers = [];

/* Calls `draw` now, and whenever one of these keys of the state is set. */
function watch(keys, draw) {
	watchers.push({ keys, draw });
	draw();
}

function update(changes) {
	Object.assign(state, changes);
	for (const { keys, draw } of watchers)
		if (keys.some(key => key in changes))
			draw();
}

const view = () => data.views[state.kind];

function laneName(lane) {
	const rank = lane.rank < 0 ? "" : `rank ${lane.rank}: `;
	const name = state.kind === "cpu" ? `CPU ${lane.cpu}` : `${rank}${lane.tid} ${lane.name}`;
	return report.run.hosts > 1 ? `${lane.host} ${name}` : name;
}

/* The index of the lane that holds a finding's thread or CPU, or null. */
function laneAt(kind, who) {
	const key = kind === "cpu" ? "cpu" : "tid";
	const index = data.views[kind].lanes.findIndex(
		lane => lane.host === who.host && lane[key] === who[key]);
	return index < 0 ? null : index;
}

function stepsName(firstColumn, lastColumn) {
	const { first } = data.columns[firstColumn], { last } = data.columns[lastColumn];
	return first === last ? `${stepNoun} ${whole(first)}`
		: `${stepNoun}s ${whole(first)}–${whole(last)}`;
}
