/* What is selected, its figures, and the list of its slowest steps. */
/* global byId, make, button, copyButton, tableRow, duration, percent, whole */
/* global data, report, stepNoun, steps, columnOf, laneName, laneTimes, stepsName */
/* global SELECTION, NOTHING_CHOSEN, state, update, watch, view, hasSelection, chosenSteps */
/* global selectionName, sampledRange, chosenSamples, linkToShare */
/* exported showSelection, showSlowest */

const SLOWEST_ROWS = 8;
const STEPS_AROUND = 20; /* that stay in view beside a step from the list */

function waitingShare(chosen) {
	let waiting = 0, all = 0;
	for (const step of chosen) {
		const column = columnOf[step], { times_ns, mean_ns } = data.columns[column];
		const times = state.lane === null ? times_ns
			: laneTimes(view().lanes[state.lane], column).map(share => share * mean_ns);
		waiting += times[1];
		all += times[0] + times[1] + times[2] + times[3];
	}
	return all && waiting / all;
}

function lengthFigures(chosen) {
	const sorted = Float64Array.from(chosen, step => steps.lengthsNs[step]).sort();
	const { count, median_ns, p99_ns } = report.steps;
	const at = share => sorted[Math.round(share * (sorted.length - 1))];
	const spread = (many, median, p99) => [[`Steps (${report.steps.source})`, whole(many)],
		["Median step", duration(median)], ["99th percentile", duration(p99)]];
	if (chosen.length === 1)
		return [["Step time", duration(at(1))]];
	if (!state.range)
		return [...spread(count, median_ns, p99_ns), ["Longest", duration(at(1))]];
	return [...data.listed.steps_per_entry > 1 ? [] : spread(chosen.length, at(0.5), at(0.99)),
		["Longest", duration(at(1))]];
}

function lateFigures(chosen) {
	const { holders } = view(), [only] = chosen;
	if (chosen.length === 1 && holders[only] >= 0)
		return [["Came last", laneName(state.kind, holders[only])],
			["Late by", duration(1000 * steps.lateUs[only])]];
	const last = chosen.filter(step => holders[step] === state.lane);
	return state.lane === null ? [] : [["Came last in", percent(last.length / chosen.length)]];
}

function figures() {
	const chosen = chosenSteps(), samples = chosenSamples(), range = sampledRange();
	const list = state.range ? [] : [["Duration", duration(report.run.duration_ns)]];
	if (stepNoun === "step" && chosen.length)
		list.push(...lengthFigures(chosen), ...data.lateness ? lateFigures(chosen) : [],
			[state.lane === null ? "Mean worker's waiting" : "Its waiting",
				percent(waitingShare(chosen))]);
	list.push([String(range) === String(state.range) ? "Samples"
		: `Samples of ${stepsName(...range)}`, whole(samples.all)]);
	if (samples.spinning)
		list.push(["Spinning", percent(samples.spinning / samples.all)]);
	if (!hasSelection() && report.samples.kept)
		list.push(["Whole stacks", percent(report.samples.complete / report.samples.kept)]);
	if (!hasSelection() && report.samples.lost)
		list.push(["Lost samples", whole(report.samples.lost)]);
	return list;
}

function showSelection() {
	byId("actions").append(copyButton("Copy link", linkToShare));
	byId("clear").addEventListener("click", () => update(NOTHING_CHOSEN));
	byId("slow").addEventListener("click", () => update({ range: "slow", compare: true }));
	byId("slow").hidden = stepNoun !== "step" || !steps.slow.length;
	watch(SELECTION, () => {
		byId("selected").textContent = selectionName();
		byId("clear").disabled = !hasSelection();
		byId("figures").replaceChildren(...figures().map(
			([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value))));
	});
}

function slowRow(step) {
	const holder = view().holders[step];
	const zoom = [Math.max(0, step - STEPS_AROUND), Math.min(steps.count - 1, step + STEPS_AROUND)];
	const row = tableRow("td", [
		button(stepsName(step, step), "link"), duration(steps.lengthsNs[step]),
		...holder < 0 ? ["", ""]
			: [laneName(state.kind, holder), duration(1000 * steps.lateUs[step])]]);
	row.addEventListener("click", () => update({ range: [step, step], zoom }));
	return row;
}

/* Choosing one step leaves the list as it is, so that the next is one click away. */
function showSlowest() {
	let listed = null;
	watch(SELECTION, () => {
		const one = chosenSteps().length === 1, { holders } = view();
		if (!one || listed !== String([state.kind, state.lane])) {
			const slowest = (one ? [...steps.numbers.keys()] : chosenSteps())
				.filter(step => state.lane === null || holders[step] === state.lane)
				.sort((a, b) => steps.lengthsNs[b] - steps.lengthsNs[a]).slice(0, SLOWEST_ROWS);
			byId("slowest-scope").textContent = selectionName(one ? null : state.range) +
				(state.lane === null ? "" : ", where it came last");
			byId("slowest-steps").replaceChildren(
				tableRow("th", ["Step", "Took", "Came last", "Late by"]), ...slowest.map(slowRow));
		}
		listed = String([state.kind, state.lane]);
	});
}
