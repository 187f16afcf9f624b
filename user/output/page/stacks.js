/* From the selection to a tree of calls, with its samples and those of the rest. */
/* global data, steps, columnOf, columnSpan, THREAD_FRAME, NOTE_FRAME, state, view, chosenSteps */
/* exported sampledRange, buildCalls, matchingSamples, spins, chosenSamples */

const isNote = (frame, label) =>
	data.tree.kinds[frame] === NOTE_FRAME && data.tree.labels[frame] === label;
const spins = data.tree.frames.map(frame => isNote(frame, "[spinning]"));

/* By column, whether its samples are chosen. Columns that share their samples go together. */
function chosenColumns() {
	const { groups } = view(), wanted = new Set(chosenSteps().map(step => groups[columnOf[step]]));
	const chosen = groups.map(group => wanted.has(group));
	return state.range === "slow" ? chosen
		: chosen.fill(true, chosen.indexOf(true), chosen.lastIndexOf(true));
}

/* The chosen steps, widened to those for which samples are kept together. */
function sampledRange() {
	if (!Array.isArray(state.range) || !steps.count)
		return state.range;
	const chosen = chosenColumns();
	return [columnSpan(chosen.indexOf(true))[0], columnSpan(chosen.lastIndexOf(true))[1]];
}

const inLane = lane => state.lane === null || state.lane === lane;

/* With `onlyShares`, just the samples that a worker had in a step. */
function countByNode(onlyShares) {
	const nodes = data.tree.parents.length, { counts, lanes } = view(), columns = chosenColumns();
	const chosen = new Float64Array(nodes), rest = new Float64Array(nodes);
	counts.forEach((triples, lane) => {
		for (let i = 0; i < triples.length; i += 3) {
			const group = triples[i];
			const into = inLane(lane) && (!state.range || columns[group]) ? chosen : rest;
			if (!onlyShares || (group >= 0 && lane < lanes.length && !spins[triples[i + 1]]))
				into[triples[i + 1]] += triples[i + 2];
		}
	});
	return { chosen, rest };
}

function chosenSamples() {
	const totals = { all: 0, spinning: 0 };
	countByNode(false).chosen.forEach((count, node) => {
		totals.all += count;
		totals.spinning += spins[node] ? count : 0;
	});
	return totals;
}

/* How many times a worker took part in a step: in the selection, and in the rest. */
function countShares() {
	const columns = chosenColumns(), shares = { chosen: 0, rest: 0 };
	view().lanes.forEach(({ max_us }, lane) => data.columns.forEach(({ steps }, column) => {
		if (max_us[column] >= 0)
			shares[inLane(lane) && columns[column] ? "chosen" : "rest"] += steps;
	}));
	return shares;
}

/* Leaf first. */
function framesOf(leaf, withThread) {
	const { parents, frames, kinds, functions } = data.tree, path = [];
	for (let node = leaf; node; node = parents[node])
		if (withThread || kinds[frames[node]] !== THREAD_FRAME)
			path.push(state.lines ? frames[node] : functions[frames[node]]);
	return path;
}

const newCall = (frame, parent) =>
	({ frame, parent, count: 0, rest: 0, self: 0, spinning: 0, children: new Map() });

function addTo(parent, frame, count, rest) {
	if (!parent.children.has(frame))
		parent.children.set(frame, newCall(frame, parent));
	const call = parent.children.get(frame);
	call.count += count;
	call.rest += rest;
	return call;
}

function tallyFunctions(functions, path, node, count, rest) {
	const code = path.filter(frame => data.tree.kinds[frame] < THREAD_FRAME ||
		isNote(frame, "[rare]"));
	for (const frame of new Set(code)) {
		const call = addTo(functions, frame, count, rest);
		if (frame !== code[0])
			continue;
		call.self += count;
		call.spinning += spins[node] ? count : 0;
		addTo(call, frame, count, rest);
	}
}

/*
 * Returns the tree; the functions, each with its own samples as its one child; and for a comparison
 * the shares. That leaves out threads' names, or else two workers would have nothing in common.
 */
function buildCalls(comparing) {
	const counted = comparing && countShares(), shares = counted.rest && counted.chosen && counted;
	const { chosen, rest } = countByNode(Boolean(shares));
	const root = newCall(0, null), functions = newCall(0, null);
	chosen.forEach((count, node) => {
		const others = shares ? rest[node] : 0;
		if (!count && !others)
			return;
		const path = framesOf(node, !shares);
		root.count += count;
		root.rest += others;
		tallyFunctions(functions, path, node, count, others);
		if (state.direction === "down")
			path.reverse();
		path.reduce((call, frame) => addTo(call, frame, count, others), root);
	});
	return { root, functions: [...functions.children.values()], shares };
}

/* Among these calls and below them. A sample counts once, however many of its frames match. */
function matchingSamples(calls, matches) {
	let count = 0;
	for (const todo = [...calls]; todo.length;) {
		const call = todo.pop();
		if (matches[call.frame])
			count += call.count;
		else
			call.children.forEach(child => todo.push(child));
	}
	return count;
}
