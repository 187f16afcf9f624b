/* The verdict, the other stragglers, the suggestions and the run's figures. */
/* global byId, make, duration, percent, whole, plural, report, stepNoun, update, laneAt */
/* exported showSummary, kindFor */

const kindFor = straggler => straggler.kind === "thread" ? "thread" : "cpu";

const SMALLEST_PART = 0.01; /* of the lateness: less is clutter */

function latenessParts({ parts, late_ns }) {
	const texts = Object.entries(parts)
		.filter(([, ns]) => Math.abs(ns) > SMALLEST_PART * late_ns)
		.sort((a, b) => b[1] - a[1])
		.map(([name, ns]) => `${name.replace("_ns", "")} ${duration(ns)}`);
	return texts.length ? `Late by: ${texts.join(", ")}.` : "";
}

function stragglerItem(straggler) {
	const told = report.verdict.includes(straggler.text);
	const item = make("li", "straggler", told ? "" : `${straggler.text} `,
		latenessParts(straggler));
	const kind = kindFor(straggler), lane = laneAt(kind, straggler);
	if (straggler.stack && straggler.stack.length)
		item.append(` It waits in ${straggler.stack.join(" › ")}.`);
	if (lane !== null && report.selected_samples) {
		const button = make("button", "", "Compare its code");
		button.addEventListener("click", () => {
			update({ kind, lane, range: null, compare: true });
			byId("code").scrollIntoView({ block: "nearest" });
		});
		item.append(button);
	}
	return item;
}

function suggestionItem({ evidence, action }) {
	const pieces = action.split("`").map((text, i) => i % 2 ? make("code", "", text) : text);
	return make("li", "", `${evidence} `, make("strong", "", ...pieces));
}

function figures() {
	const { steps, samples, run } = report;
	const list = [["Duration", duration(run.duration_ns)]];
	if (stepNoun === "step" && steps.count)
		list.push([`Steps (${steps.source})`, whole(steps.count)],
			["Workers", whole(steps.workers)],
			["Median step", duration(steps.median_ns)],
			["99th percentile", duration(steps.p99_ns)],
			["Longest", duration(steps.max_ns)],
			["Mean worker's waiting", percent(steps.waiting)]);
	list.push(["Samples", whole(samples.kept)]);
	if (samples.kept)
		list.push(["Whole stacks", percent(samples.complete / samples.kept)]);
	if (samples.lost)
		list.push(["Lost samples", whole(samples.lost)]);
	return list;
}

function showSummary() {
	const { run } = report;
	document.title = `${run.target} · cprof-bpf`;
	byId("run").textContent = ["cprof-bpf", run.target,
		run.hosts > 1 ? plural(run.hosts, "host") : run.host, plural(run.cpus, "CPU"),
		`Linux ${run.kernel}`, `${run.frequency_hz} Hz`].join(" · ");
	byId("verdict").textContent = report.verdict.replace(/(\d) (?=[mun]?s\b)/g, "$1\u00a0");
	byId("caveat").textContent = report.caveat;
	byId("findings").append(...report.stragglers.map(stragglerItem),
		...report.suggestions.map(suggestionItem));
	byId("figures").append(...figures().map(
		([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value))));
}
