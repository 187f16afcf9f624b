/* From the selection to a tree of calls, with its samples and those of the rest. */
/* global data, state, view */
/* exported chosenColumns, buildCalls, matchingSamples */

const THREAD_FRAME = 6, NOTE_FRAME = 7; /* of enum frame_kind */

/* The chosen range, widened to the groups of columns that stacks are kept for. */
function chosenColumns() {
	const size = view().columns_per_group, [first, last] = state.range;
	return [first - first % size, Math.min(last - last % size + size, data.columns.length) - 1];
}

function countByNode() {
	const nodes = data.tree.parents.length, { counts, columns_per_group } = view();
	const chosen = new Float64Array(nodes), rest = new Float64Array(nodes);
	const [low, high] = state.range
		? state.range.map(column => Math.floor(column / columns_per_group)) : [-1, Infinity];
	counts.forEach((triples, lane) => {
		const inLane = state.lane === null || state.lane === lane;
		for (let i = 0; i < triples.length; i += 3) {
			const into = inLane && triples[i] >= low && triples[i] <= high ? chosen : rest;
			into[triples[i + 1]] += triples[i + 2];
		}
	});
	return { chosen, rest };
}

/* Leaf first. */
function framesOf(leaf, withThread) {
	const { parents, frames, kinds } = data.tree, path = [];
	for (let node = leaf; node; node = parents[node])
		if (withThread || kinds[frames[node]] !== THREAD_FRAME)
			path.push(frames[node]);
	return path;
}

const newCall = (frame, parent) => ({ frame, parent, count: 0, rest: 0, children: new Map() });

function addTo(parent, frame, count, rest) {
	if (!parent.children.has(frame))
		parent.children.set(frame, newCall(frame, parent));
	const call = parent.children.get(frame);
	call.count += count;
	call.rest += rest;
	return call;
}

/*
 * Returns the tree, and the innermost functions. A comparison leaves out threads' names, or else
 * two workers with different names would have nothing in common.
 */
function buildCalls(comparing) {
	const { chosen, rest } = countByNode();
	const root = newCall(0, null), leaves = newCall(0, null);
	chosen.forEach((count, node) => {
		const others = comparing ? rest[node] : 0;
		if (!count && !others)
			return;
		const path = framesOf(node, !comparing);
		root.count += count;
		root.rest += others;
		const leaf = path.find(frame => data.tree.kinds[frame] !== NOTE_FRAME ||
			data.tree.labels[frame] === "[rare]");
		if (leaf)
			addTo(leaves, leaf, count, others);
		if (state.direction === "down")
			path.reverse();
		path.reduce((call, frame) => addTo(call, frame, count, others), root);
	});
	return { root, functions: [...leaves.children.values()] };
}

/* A sample counts once, however many of its frames match. */
function matchingSamples(root, matches) {
	let count = 0;
	for (const todo = [...root.children.values()]; todo.length;) {
		const call = todo.pop();
		if (matches[call.frame])
			count += call.count;
		else
			call.children.forEach(child => todo.push(child));
	}
	return count;
}
