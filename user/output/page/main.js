/* Shows the sections for which there is data. */
/* global byId, hideTip, data, report, state, update, view, kindFor */
/* global showSummary, showHeatmap, showSteps, showGauges, showPipeline, showCode */

function section(id, wanted, ...parts) {
	byId(id).hidden = !wanted;
	if (wanted)
		parts.forEach(show => show());
}

function onPageKey(event) {
	if (event.target === byId("search"))
		return;
	if (event.key === "/") {
		byId("search").focus();
		event.preventDefault();
	} else if (event.key === "Escape") {
		hideTip();
		update({ lane: null, range: null });
	}
}

const hasSamples = data.tree.parents.length > 1;

if (report.findings.length && report.findings[0].tid !== null)
	state.kind = kindFor(report.findings[0]);
showSummary();
section("heat", view().lanes.length, showHeatmap, showSteps, showGauges);
section("pipeline", report.pipeline.steps, showPipeline);
section("code", hasSamples, showCode);
section("keys", hasSamples);
section("empty", !hasSamples);
document.addEventListener("keydown", onPageKey);
