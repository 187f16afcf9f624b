/* Shows the sections for which there is data. */
/* global byId, hideTip, data, report, stepNoun, NOTHING_CHOSEN, update, view, followLink */
/* global showSummary, showSelection, showRowControls, showTimeline, showHeatmap, showSteps */
/* global showGauges, showSlowest, showPipeline, showCode */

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
		update(NOTHING_CHOSEN);
	}
}

const hasSamples = data.tree.parents.length > 1, hasRows = view().lanes.length > 0;
const redraw = () => update({ size: innerWidth });

followLink();
showSummary();
showSelection();
section("charts", hasRows, showRowControls, showTimeline, showHeatmap, showSteps, showGauges);
section("slowest", hasRows && stepNoun === "step", showSlowest);
section("pipeline", report.pipeline.steps, showPipeline);
section("code", hasSamples, showCode);
section("keys", hasSamples);
section("empty", !hasSamples);
document.addEventListener("keydown", onPageKey);
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
