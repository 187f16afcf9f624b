/* Draws a tree of calls, root on top, and lets the user zoom and walk through it. */
/* global byId, make, place, showTip, hideTip, percent, plural, data */
/* exported drawFlame, listenToFlame, KIND_COLOURS, shareChange */

const FRAME_PX = 20;
const NARROWEST = 0.002; /* of the width: about two pixels */
const NARROWEST_LABEL = 0.02; /* three letters */
const FULL_CHANGE = 0.25; /* of the samples: a change in share that gets the full colour */

/* By enum frame_kind. */
const KIND_COLOURS = ["native", "kernel", "native", "managed", "managed", "native", "note", "note"];

const flame = { root: null, zoom: null, matches: [], boxes: new Map(), calls: new Map() };

const shareChange = (call, root) => call.count / root.count - call.rest / root.rest;

function callColour(call) {
	if (flame.matches[call.frame])
		return "var(--match)";
	if (!flame.root.rest)
		return `var(--${KIND_COLOURS[data.tree.kinds[call.frame]]})`;
	const change = shareChange(call, flame.root);
	const strength = percent(Math.min(1, Math.abs(change) / FULL_CHANGE));
	return `color-mix(in srgb, var(--${change > 0 ? "more" : "less"}) ${strength}, var(--note))`;
}

function describeCall(call) {
	const { root } = flame;
	return `${data.tree.labels[call.frame]}\n` +
		`${plural(call.count, "sample")}, ${percent(call.count / root.count)}` +
		(root.rest ? `; in the rest, ${percent(call.rest / root.rest)}` : "");
}

function callees(call) {
	const label = ({ frame }) => data.tree.labels[frame];
	return [...call.children.values()]
		.filter(({ count }) => count >= NARROWEST * flame.zoom.count)
		.sort((a, b) => b.count - a.count || (label(a) < label(b) ? -1 : 1));
}

function addBox(call, depth, left, width) {
	const box = place(make("div", "frame", data.tree.labels[call.frame]), { left, width });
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
		callees(call).reduce((left, callee) => {
			todo.push([callee, depth + 1, left]);
			return left + callee.count;
		}, start);
	}
	byId("flame").style.height = `${rows * FRAME_PX}px`;
}

/* `matches` says by frame which to highlight. The zoom stays as long as the tree does. */
function drawFlame(root, matches) {
	Object.assign(flame, { root, matches, zoom: root === flame.root ? flame.zoom : root });
	layOutFlame();
}

function zoomTo(call) {
	flame.zoom = call;
	layOutFlame();
	flame.boxes.get(call).focus({ preventScroll: true });
	hideTip();
}

function neighbour(call, key) {
	const siblings = call.parent ? callees(call.parent) : [], index = siblings.indexOf(call);
	return {
		ArrowUp: call.parent,
		ArrowDown: callees(call).find(callee => flame.boxes.has(callee)),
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
