/* The one state, from which all views are drawn. */
/* global data, report, steps, columnOf, laneName, stepsName, plural */
/* exported FIRST_STATE, SELECTION, NOTHING_CHOSEN, state, watch, update, view, hasSelection */
/* exported kindFor, chosenSteps, selectionName */

const MANY_LANES = 32;
const kindFor = finding => finding.follows === "thread" && finding.tid !== null ? "thread" : "cpu";
const placed = report.findings.find(finding => finding.tid !== null);

const FIRST_STATE = Object.freeze({
	kind: placed ? kindFor(placed) : "thread",
	lane: null,
	range: null, /* the first and last step, or "slow" */
	zoom: null, /* the first and last step in view */
	axis: "step",
	order: report.run.hosts > 1 || data.views.thread.lanes.length > MANY_LANES ? "late" : "place",
	statistic: "max_us",
	compare: false,
	direction: "down",
	lines: false,
	search: "",
	focus: [], /* the frames that lead to the one that fills the flame graph */
});
const SELECTION = ["kind", "lane", "range"];
const NOTHING_CHOSEN = Object.freeze({ lane: null, range: null });
const state = { ...FIRST_STATE };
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
const hasSelection = () => state.lane !== null || state.range !== null;

/* Only those that have their own samples can be told from the rest. */
const slowSteps = steps.slow.filter(step => data.columns[columnOf[step]].steps === 1);

function chosenSteps() {
	if (state.range === "slow")
		return slowSteps;
	const [first, last] = state.range || [0, steps.count - 1];
	return Array.from({ length: last + 1 - first }, (_, i) => first + i);
}

function selectionName(range = state.range) {
	const parts = state.lane === null ? [] : [laneName(state.kind, state.lane)];
	if (range === "slow")
		parts.push(plural(slowSteps.length, "slow step") +
			(slowSteps.length < steps.slow.length ? ` of ${steps.slow.length}` : ""));
	else if (range)
		parts.push(stepsName(...range));
	return parts.join(", ") || (data.filters ? `All that passes ${data.filters}` : "Everything");
}
