/* The flame graph's section: its controls, what it says of the selection, and the table. */
/* global byId, make, legend, radios, percent, plural, whole */
/* global data, report, stepNoun, state, update, watch, view, laneName, stepsName */
/* global chosenColumns, buildCalls, matchingSamples */
/* global drawFlame, listenToFlame, KIND_COLOURS, shareChange */
/* exported showCode */

const TABLE_ROWS = 10;
const KIND_NAMES = [["native", "native"], ["kernel", "kernel"], ["managed", "Python or JIT"]];

const hasSelection = () => state.lane !== null || state.range !== null;

function scopeText(root) {
	const parts = [];
	if (state.lane !== null)
		parts.push(laneName(view().lanes[state.lane]));
	if (state.range)
		parts.push(stepsName(...chosenColumns()));
	const rest = root.rest ? `, against ${whole(root.rest)} in the rest` : "";
	return `${parts.join(", ") || "Everything"}: ${plural(root.count, "sample")}${rest}.`;
}

function flameNote() {
	const size = view().columns_per_group, { rare_below } = data.tree;
	return [
		`Width is the share of samples${report.run.wall ? ", on the CPU or off it" : ""}.`,
		"Click a frame to zoom.",
		size > 1 && "Coarsened to keep the page small: stacks are kept for every " +
			`${plural(size * data.steps_per_column, stepNoun)} together.`,
		rare_below && `Calls with fewer than ${whole(rare_below)} samples in all show as [rare].`,
		(size > 1 || rare_below) && "A report of fewer steps or threads has more detail.",
	].filter(Boolean).join(" ");
}

function flameLegend(root) {
	if (root.rest)
		return [["more", "a larger share than in the rest"], ["less", "a smaller one"]];
	const used = new Set(data.tree.kinds.map(kind => KIND_COLOURS[kind]));
	return KIND_NAMES.filter(([colour]) => used.has(colour));
}

function functionRows({ root, functions }) {
	const row = (tag, texts) => make("tr", "", ...texts.map(text => make(tag, "", text)));
	const weight = call => root.rest ? Math.abs(shareChange(call, root)) : call.count;
	const points = change => `${change < 0 ? "−" : "+"}${Math.abs(100 * change).toFixed(1)} points`;
	const heads = ["Innermost function", "Samples", "Share"];
	const spinning = new Set(
		report.functions.filter(({ self, waiting }) => 2 * waiting > self).map(({ name }) => name));
	const noted = label => spinning.has(label) ? `${label} (spinning)` : label;
	const cells = call => [
		noted(data.tree.labels[call.frame]), whole(call.count), percent(call.count / root.count),
		...root.rest ? [percent(call.rest / root.rest), points(shareChange(call, root))] : []];
	return [row("th", root.rest ? [...heads, "In the rest", "Difference"] : heads),
		...functions.sort((a, b) => weight(b) - weight(a)).slice(0, TABLE_ROWS)
			.map(call => row("td", cells(call)))];
}

function drawWithSearch(root) {
	const wanted = byId("search").value.toLowerCase();
	const matches = data.tree.labels.map(
		(label, frame) => wanted && frame && label.toLowerCase().includes(wanted));
	byId("matches").textContent = wanted && root.count
		? `${percent(matchingSamples(root, matches) / root.count)} match the search.` : "";
	drawFlame(root, matches);
}

function listLanes() {
	byId("lane").hidden = !view().lanes.length;
	byId("lane").replaceChildren(
		make("option", "", state.kind === "cpu" ? "All cores" : "All threads"),
		...view().lanes.map(lane => make("option", "", laneName(lane))));
}

function showCode() {
	const showDirection = radios("direction", direction => update({ direction }));
	let calls;
	listenToFlame();
	byId("search").addEventListener("input", () => drawWithSearch(calls.root));
	byId("compare").addEventListener("change", ({ target }) => update({ compare: target.checked }));
	byId("clear").addEventListener("click", () => update({ lane: null, range: null }));
	byId("lane").addEventListener("change", ({ target }) =>
		update({ lane: target.selectedIndex ? target.selectedIndex - 1 : null }));
	watch(["kind"], listLanes);
	watch(["kind", "lane", "range", "compare", "direction"], () => {
		calls = buildCalls(state.compare && hasSelection());
		showDirection(state.direction);
		byId("lane").selectedIndex = state.lane === null ? 0 : state.lane + 1;
		byId("compare").checked = state.compare;
		byId("compare").disabled = byId("clear").disabled = !hasSelection();
		byId("scope").textContent = scopeText(calls.root);
		byId("flame-legend").replaceChildren(...legend(flameLegend(calls.root)));
		byId("flame-note").textContent = flameNote();
		byId("functions").replaceChildren(...calls.root.count ? functionRows(calls) : []);
		drawWithSearch(calls.root);
	});
}
