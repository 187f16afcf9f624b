/* The flame graph's section: its controls, what it says of the selection, and the table. */
/* global byId, make, button, copyButton, tableRow, legend, radios, percent, plural, duration */
/* global whole, data, report, stepNoun, laneName, SELECTION, state, update, watch, view */
/* global hasSelection, selectionName, sampledRange, buildCalls, matchingSamples */
/* global drawFlame, listenToFlame, KIND_COLOURS, perStep, zoomedLabel */
/* exported showCode */

const TABLE_ROWS = 10;
const KIND_NAMES = [["native", "native"], ["kernel", "kernel"], ["managed", "Python or JIT"]];

function scopeText({ root, shares }) {
	const rest = shares ? ` without spinning, against ${whole(root.rest)} in the rest` : "";
	return `${selectionName(sampledRange())}: ${plural(root.count, "sample")}${rest}.`;
}

function flameNote() {
	const { rare_below } = data.tree, merged = view().groups.some((group, i) => group !== i);
	return [
		`Width is the share of samples${report.run.wall ? ", on the CPU or off it" : ""}.`,
		"Click a frame to zoom.",
		merged && "To keep the page small, neighbouring columns share their stacks.",
		rare_below && `Calls with fewer than ${whole(rare_below)} samples in all show as [rare].`,
		(merged || rare_below) && "A report of fewer steps or threads has more detail.",
	].filter(Boolean).join(" ");
}

function flameLegend({ shares }) {
	if (shares)
		return [["more", `more time a ${stepNoun} than in the rest`], ["less", "less"]];
	const used = new Set(data.tree.kinds.map(kind => KIND_COLOURS[kind]));
	return KIND_NAMES.filter(([colour]) => used.has(colour));
}

/* By frame. Text between slashes is a regular expression. Throws if that is malformed. */
function matchingFrames() {
	const [, pattern] = state.search.match(/^\/(.+)\/$/) || [], text = state.search.toLowerCase();
	const expression = pattern && new RegExp(pattern, "i");
	return data.tree.labels.map((label, frame) => Boolean(text && frame) &&
		(expression ? expression.test(label) : label.toLowerCase().includes(text)));
}

const ownPart = call => call.children.get(call.frame) || { count: 0, rest: 0 };

function functionRow(call, { root, shares }) {
	const label = data.tree.labels[call.frame], own = shares && perStep(ownPart(call), shares);
	const name = make("span", "", button(label, "link"),
		2 * call.spinning > call.self ? " (spinning) " : " ", copyButton("Copy", () => label));
	const row = tableRow("td", [name, ...shares
		? [duration(own.ns), duration(own.restNs), own.beyondChance ? duration(own.moreNs) : "–"]
		: [whole(call.self), percent(call.self / root.count), percent(call.count / root.count)]]);
	row.addEventListener("click", () => update({ search: state.search === label ? "" : label }));
	return row;
}

/* In a search, the matches come first. */
function functionRows(calls, matches) {
	const weight = call =>
		calls.shares ? Math.abs(perStep(ownPart(call), calls.shares).moreNs) : call.self;
	const listed = calls.functions.filter(call => matches[call.frame] || weight(call))
		.sort((a, b) => matches[b.frame] - matches[a.frame] || weight(b) - weight(a));
	return [tableRow("th", calls.shares
		? ["Function's own time", `A ${stepNoun}`, "In the rest", "Difference"]
		: ["Function", "Samples", "Self", "Total"]),
	...listed.slice(0, TABLE_ROWS).map(call => functionRow(call, calls))];
}

function drawCalls(calls) {
	const { root } = calls;
	let matches = data.tree.labels.map(() => false), said;
	try {
		matches = matchingFrames();
		const count = matchingSamples(root.children.values(), matches);
		said = `${percent(count / root.count)} match the search: ${plural(count, "sample")}.`;
	} catch (error) {
		said = error.message;
	}
	byId("search").value = state.search;
	byId("matches").textContent = state.search && root.count ? said : "";
	byId("functions").replaceChildren(...root.count ? functionRows(calls, matches) : []);
	drawFlame(calls, matches);
	byId("zoomed").hidden = !zoomedLabel();
}

function listLanes() {
	byId("lane").hidden = !view().lanes.length;
	byId("lane").replaceChildren(
		make("option", "", state.kind === "cpu" ? "All cores" : "All threads"),
		...view().lanes.map((_, lane) => make("option", "", laneName(state.kind, lane))));
}

function listenToControls() {
	const on = (id, type, changes) =>
		byId(id).addEventListener(type, ({ target }) => update(changes(target)));
	on("search", "input", ({ value }) => ({ search: value }));
	on("compare", "change", ({ checked }) => ({ compare: checked, focus: [] }));
	on("lines", "change", ({ checked }) => ({ lines: checked, focus: [] }));
	on("unzoom", "click", () => ({ focus: [] }));
	on("lane", "change", ({ selectedIndex: at }) => ({ lane: at ? at - 1 : null }));
	byId("zoomed").append(copyButton("Copy name", zoomedLabel));
	byId("lines").parentElement.hidden = data.tree.functions.every((plain, i) => plain === i);
}

function showCode() {
	const showDirection = radios("direction", direction => update({ direction, focus: [] }));
	const shape = [...SELECTION, "compare", "direction", "lines"];
	let calls;
	listenToFlame();
	listenToControls();
	watch(["kind"], listLanes);
	watch(shape, () => {
		calls = buildCalls(state.compare && hasSelection());
		showDirection(state.direction);
		byId("lane").selectedIndex = state.lane === null ? 0 : state.lane + 1;
		byId("compare").checked = state.compare;
		byId("compare").disabled = !hasSelection();
		byId("lines").checked = state.lines;
		byId("scope").textContent = scopeText(calls);
		byId("flame-legend").replaceChildren(...legend(flameLegend(calls)));
		byId("flame-note").textContent = flameNote();
	});
	watch([...shape, "search", "focus"], () => drawCalls(calls));
}
