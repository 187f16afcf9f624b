/* The fragments of a pipeline's typical step, a row for each stage. */
/* global byId, make, place, legend, showTip, hideTip, duration, percent, plural, whole */
/* global report, makeChart, markAxis, ticks */
/* exported showPipeline */

const STAGE_PX = 32;
const FRAGMENT_COLOURS = ["kernel", "native", "managed", "match"];

function fragmentBox({ name, stage, microbatch, begin_ns, end_ns, critical }) {
	const box = make("div", critical ? "fragment critical" : "fragment", `${microbatch}`);
	const text = `${name}, stage ${stage}, microbatch ${microbatch}\n` +
		`${duration(end_ns - begin_ns)}, from ${duration(begin_ns)}` +
		(critical ? "\non the critical path" : "");
	box.setAttribute("role", "img");
	box.setAttribute("aria-label", text);
	box.addEventListener("pointermove", event => showTip(text, event.clientX, event.clientY));
	box.addEventListener("pointerleave", hideTip);
	return box;
}

function showPipeline() {
	const { pipeline } = report, { stages, timeline } = pipeline;
	const spanNs = timeline.reduce((most, span) => Math.max(most, span.end_ns), pipeline.step_ns);
	const names = [...new Set(timeline.map(span => span.name))].slice(0, FRAGMENT_COLOURS.length);
	const chart = makeChart(byId("pipeline-chart"), STAGE_PX * stages.length);
	const { plot, yAxis } = chart;
	markAxis(chart, "time", ticks(0, spanNs, 4).map(ns => [ns / spanNs, duration(ns)]));
	stages.forEach(({ stage, idle }, row) => yAxis.append(place(
		make("span", "", `stage ${stage}, ${percent(idle)} idle`),
		{ top: (row + 0.45) / stages.length })));
	for (const span of timeline) {
		const box = plot.appendChild(fragmentBox(span));
		box.style.background = `var(--${FRAGMENT_COLOURS[names.indexOf(span.name)] || "note"})`;
		place(box, {
			left: span.begin_ns / spanNs,
			width: (span.end_ns - span.begin_ns) / spanNs,
			top: stages.findIndex(({ stage }) => stage === span.stage) / stages.length,
		});
	}
	byId("pipeline-legend").append(...legend([
		...names.map((name, index) => [FRAGMENT_COLOURS[index], name]),
		["ink", "critical path, underlined"]]));
	byId("pipeline-note").textContent =
		`Step ${whole(pipeline.typical_step)}, the median of ${plural(pipeline.steps, "step")}, ` +
		`takes ${duration(pipeline.step_ns)}. The stages idle for ${percent(pipeline.bubble)} of ` +
		"it, which includes any work between their fragments. " +
		`Microbatches: ${pipeline.microbatches}, at most ${pipeline.peak_in_flight} ` +
		"in flight. A box shows its microbatch.";
}
