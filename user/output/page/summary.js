/* The verdict, the findings, the account and the caveats. */
/* global byId, make, button, percent, plural, data, report, update, laneAt, kindFor, steps */
/* exported showSummary */

function chooseButton(finding) {
	const kind = kindFor(finding), lane = laneAt(kind, finding), [code = ""] = finding.functions;
	const rare = steps.slow.length && report.stragglers.some(
		({ tid, pattern }) => tid === finding.tid && pattern === "rare");
	if (lane === null && !code)
		return "";
	const element = button("Select");
	element.addEventListener("click", () => {
		update({ kind, lane, range: rare ? "slow" : null, search: code, focus: [],
			compare: lane !== null });
		byId("selection").scrollIntoView();
	});
	return element;
}

function findingItem(finding) {
	const { text, details, advice, action } = finding;
	const pieces = action.split("`").map((piece, i) => i % 2 ? make("code", "", piece) : piece);
	const item = make("li", finding.kind, ...details.map(line => make("p", "quiet", line)),
		make("p", "", advice.slice(0, -action.length), make("strong", "", ...pieces),
			chooseButton(finding)));
	if (finding !== report.findings[0])
		item.prepend(make("p", "", `Also: ${text}`));
	return item;
}

const caveatItem = ({ text, of_verdict }) => make("li", of_verdict ? "of-verdict" : "", text);

/* The token is added only on the way out, so that a copied link does not hold it. */
function formatLink(ending) {
	const link = make("a", "", ending.slice(1)), url = new URL(`report${ending}`, location.href);
	url.search = location.search;
	const withToken = url.href;
	url.searchParams.delete("token");
	link.href = url.href;
	link.addEventListener("click", event => {
		event.preventDefault();
		location.assign(withToken);
	});
	return link;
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
		byId("account-legend").append(
			make("span", "", make("span", `swatch part-${name}`), words[i]));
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
	if (data.filters)
		byId("filters").textContent = `This page was made with ${data.filters}, and leaves out ` +
			"all other samples. What follows is about that part, and may not hold for the job.";
	if (data.served_endings)
		byId("formats").append("Also as",
			...data.served_endings.flatMap(ending => [" ", formatLink(ending)]));
}
