/* The verdict, the findings, the caveats and the run's figures. */
/* global byId, make, duration, percent, whole, plural, data, report, stepNoun, update, laneAt */
/* exported showSummary, kindFor */

const kindFor = finding => finding.follows === "thread" ? "thread" : "cpu";

function compareButton(finding) {
	const kind = kindFor(finding), lane = laneAt(kind, finding);
	if (lane === null || !report.selected_samples)
		return "";
	const button = make("button", "", "Compare its code");
	button.addEventListener("click", () => {
		update({ kind, lane, range: null, compare: true });
		byId("code").scrollIntoView({ block: "nearest" });
	});
	return button;
}

function findingItem(finding) {
	const { text, details, advice, action } = finding;
	const pieces = action.split("`").map((piece, i) => i % 2 ? make("code", "", piece) : piece);
	const item = make("li", finding.kind, ...details.map(line => make("p", "quiet", line)),
		make("p", "", advice.slice(0, -action.length), make("strong", "", ...pieces),
			compareButton(finding)));
	if (finding !== report.findings[0])
		item.prepend(make("p", "", `Also: ${text}`));
	return item;
}

const caveatItem = ({ text, of_verdict }) => make("li", of_verdict ? "of-verdict" : "", text);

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

const MIN_SHOWN_LOSS = 0.01;

function showAccount() {
	const { workers, useful, lost, load_balance } = report.efficiency;
	const parts = [["useful", "useful", useful], ...Object.entries(lost)
		.filter(([, share]) => share >= MIN_SHOWN_LOSS).sort((a, b) => b[1] - a[1])
		.map(([name, share]) => [name, data.losses[name], share])];
	const words = parts.map(([, phrase, share]) => `${percent(share)} ${phrase}`);
	byId("account").hidden = !workers;
	byId("account-bar").setAttribute("aria-label", `Where the time went: ${words.join(", ")}`);
	parts.forEach(([name, , share], i) => {
		const piece = make("span", `part-${name}`);
		piece.style.width = `${100 * share}%`;
		piece.title = words[i];
		byId("account-bar").append(piece);
		byId("account-legend").append(make("span", `swatch part-${name}`), words[i]);
	});
	if (workers > 1)
		byId("account-legend").append(make("span", "quiet",
			`of ${plural(workers, "worker")}, load balance ${percent(load_balance)}`));
}

function showSummary() {
	const { run } = report;
	const rate = run.event ? `every ${run.event_period} ${run.event}` : `${run.frequency_hz} Hz`;
	document.title = `${run.target} · cprof-bpf`;
	byId("run").textContent = ["cprof-bpf", run.target,
		run.hosts > 1 ? plural(run.hosts, "host") : run.host, plural(run.cpus, "CPU"),
		`Linux ${run.kernel}`, rate].join(" · ");
	byId("verdict").textContent = report.verdict.replace(/(\d) (?=[mun]?s\b)/g, "$1\u00a0");
	byId("findings").append(...report.findings.map(findingItem));
	showAccount();
	byId("caveats").append(
		...report.caveats.filter(({ text }) => text !== report.verdict).map(caveatItem));
	byId("figures").append(...figures().map(
		([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value))));
}
