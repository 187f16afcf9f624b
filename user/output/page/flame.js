/* Draws a tree of calls, root on top, and lets the user zoom and walk through it. */
/* global byId, make, place, showTip, hideTip, percent, plural, duration */
/* global data, report, stepNoun, state, update, matchingSamples */
/* exported drawFlame, listenToFlame, KIND_COLOURS, perStep, zoomedLabel */

const FRAME_PX = 20;
const NARROWEST = 0.002; /* of the width: about two pixels */
const NARROWEST_LABEL = 0.02; /* three letters */
const FULL_CHANGE = 0.25; /* of a step: the change that gets the full colour */
const DEVIATIONS = 3; /* by which a change must exceed the chance of sampling */

/* By enum frame_kind. */
const KIND_COLOURS = ["native", "kernel", "native", "managed", "managed", "native", "note", "note"];

const flame = { root: null, shares: null, zoom: null, matches: [] };
flame.boxes = new Map();
flame.calls = new Map();

/* A call's time for one worker in one step: in the selection, and in the rest. */
function perStep({ count, rest }, shares) {
	const sampleNs = 1e9 / report.run.frequency_hz, all = count + rest;
	const ns = sampleNs * count / shares.chosen, restNs = sampleNs * rest / shares.rest;
	const chance = shares.chosen / (shares.chosen + shares.rest);
	const deviation = Math.sqrt(all * chance * (1 - chance));
	return { ns, restNs, moreNs: ns - restNs,
		beyondChance: Math.abs(count - all * chance) > DEVIATIONS * deviation + 1 };
}

const labelOf = call => call.narrow ? plural(call.narrow.length, "narrow frame")
	: data.tree.labels[call.frame];
const zoomedLabel = () => flame.zoom.parent ? labelOf(flame.zoom) : "";

function callColour(call) {
	if (call.narrow)
		return matchingSamples(call.narrow, flame.matches) ? "var(--match)" : "var(--note)";
	if (flame.matches[call.frame])
		return "var(--match)";
	if (!flame.shares)
		return `var(--${KIND_COLOURS[data.tree.kinds[call.frame]]})`;
	const { moreNs, beyondChance } = perStep(call, flame.shares);
	const fullNs = FULL_CHANGE * perStep(flame.root, flame.shares).ns;
	const strength = percent(beyondChance ? Math.min(1, Math.abs(moreNs) / fullNs) : 0);
	return `color-mix(in srgb, var(--${moreNs > 0 ? "more" : "less"}) ${strength}, var(--note))`;
}

function describeCall(call) {
	const times = flame.shares && !call.narrow && perStep(call, flame.shares);
	const matching = call.narrow && matchingSamples(call.narrow, flame.matches);
	return `${labelOf(call)}\n` +
		`${plural(call.count, "sample")}, ${percent(call.count / flame.root.count)}` +
		(matching ? `, of which ${matching} match` : "") +
		(times ? `\n${duration(times.ns)} a ${stepNoun}; in the rest, ${duration(times.restNs)}`
			: "");
}

/* Widest first. Those too narrow to draw share one box, so that no sample is out of sight. */
function listCallees(call) {
	const all = [...call.children.values()].filter(({ count }) => count)
		.sort((a, b) => b.count - a.count || (labelOf(a) < labelOf(b) ? -1 : 1));
	const wide = all.filter(({ count }) => count >= NARROWEST * flame.zoom.count);
	const narrow = all.slice(wide.length), count = narrow.reduce((sum, it) => sum + it.count, 0);
	return count ? [...wide, { narrow, count, parent: call, children: new Map() }] : wide;
}

function addBox(call, depth, left, width) {
	const box = place(make("div", "frame", labelOf(call)), { left, width });
	box.style.top = `${depth * FRAME_PX}px`;
	box.style.background = callColour(call);
	box.classList.toggle("narrow", width < NARROWEST_LABEL);
	box.tabIndex = call === flame.zoom ? 0 : -1;
	box.setAttribute("role", "button");
	flame.boxes.set(call, box);
	flame.calls.set(box, call);
	return byId("flame").appendChild(box);
}

function layOutFlame() {
	const above = [];
	for (let call = flame.zoom.parent; call; call = call.parent)
		above.unshift(call);
	byId("flame").replaceChildren();
	flame.boxes.clear();
	flame.calls.clear();
	above.forEach((call, depth) => addBox(call, depth, 0, 1).classList.add("above"));
	let rows = 0;
	for (const todo = flame.zoom.count ? [[flame.zoom, above.length, 0]] : []; todo.length;) {
		const [call, depth, start] = todo.pop();
		addBox(call, depth, start / flame.zoom.count, call.count / flame.zoom.count);
		rows = Math.max(rows, depth + 1);
		call.callees = listCallees(call);
		call.callees.reduce((left, callee) => {
			todo.push([callee, depth + 1, left]);
			return left + callee.count;
		}, start);
	}
	byId("flame").style.height = `${rows * FRAME_PX}px`;
}

/* `matches` says by frame which to highlight. It zooms as far as the tree has the focus. */
function drawFlame({ root, shares }, matches) {
	let zoom = root;
	for (const frame of state.focus) {
		const next = zoom.children.get(frame);
		if (!next || !next.count)
			break;
		zoom = next;
	}
	Object.assign(flame, { root, shares, matches, zoom });
	layOutFlame();
}

/* Of narrow frames, it takes the widest, or the widest with a match. */
function zoomTo(wanted) {
	const { narrow } = wanted, focus = [];
	const call = narrow ? narrow.find(it => matchingSamples([it], flame.matches)) || narrow[0]
		: wanted;
	for (let at = call; at.parent; at = at.parent)
		focus.unshift(at.frame);
	update({ focus });
	flame.boxes.get(call).focus({ preventScroll: true });
	hideTip();
}

function neighbour(call, key) {
	const siblings = call.parent && call.parent.callees || [], index = siblings.indexOf(call);
	return {
		ArrowUp: call.parent,
		ArrowDown: [...call.callees || [], ...call.children.values()]
			.find(callee => flame.boxes.has(callee)),
		ArrowLeft: siblings[index - 1],
		ArrowRight: siblings[index + 1],
	}[key];
}

function onFlameKey(call, event) {
	if (event.key === "Enter" || event.key === " ") {
		zoomTo(call);
	} else if (event.key === "Escape" && flame.zoom !== flame.root) {
		zoomTo(flame.root);
		event.stopPropagation();
	} else if (event.key.startsWith("Arrow")) {
		const box = flame.boxes.get(neighbour(call, event.key)) || event.target;
		box.focus();
		const { left, bottom } = box.getBoundingClientRect();
		showTip(describeCall(flame.calls.get(box)), left, bottom);
	} else {
		return;
	}
	event.preventDefault();
}

function listenToFlame() {
	const on = (type, handle) => byId("flame").addEventListener(type, event =>
		flame.calls.has(event.target) ? handle(flame.calls.get(event.target), event) : hideTip());
	on("click", zoomTo);
	on("keydown", onFlameKey);
	on("pointermove", (call, event) => showTip(describeCall(call), event.clientX, event.clientY));
	on("pointerleave", hideTip);
	on("focusout", hideTip);
}
