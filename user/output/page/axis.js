/* The axis that all charts of steps share: by step or by time, zoomed and panned. */
/* global duration, whole, clamp, steps, state, update */
/* exported AXIS, ticks, inView, stepAxis, zoomAbout, panBy */

const AXIS = ["zoom", "axis", "size"];
const TICK_PX = 90;

/* About `count` round numbers from `low` to `high`. */
function ticks(low, high, count) {
	const rough = Math.max((high - low) / count, 1), power = 10 ** Math.floor(Math.log10(rough));
	const gap = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
	const first = Math.ceil(low / gap);
	return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap);
}

const inView = () => state.zoom || [0, steps.count - 1];

/* Far from the start of a run, a short stretch needs more digits than `duration` gives. */
const instant = (ns, spanNs) => spanNs > ns / 10 ? duration(ns)
	: `${(ns / 1e9).toFixed(clamp(Math.ceil(10.3 - Math.log10(spanNs)), 0, 9))} s`;

/* Places are shares of the width. */
function stepAxis() {
	const [first, last] = inView(), byTime = state.axis === "time";
	const begins = step => byTime ? steps.startsNs[step] : step;
	const ends = step => begins(step) + (byTime ? Math.max(steps.lengthsNs[step], 1) : 1);
	const low = begins(first), span = ends(last) - low;
	const left = step => (begins(step) - low) / span, right = step => (ends(step) - low) / span;
	return {
		first, last, left, right,
		stepAt(share) {
			let [from, to] = [first, last];
			while (from < to) {
				const middle = Math.ceil((from + to) / 2);
				[from, to] = left(middle) <= share ? [middle, to] : [from, middle - 1];
			}
			return from;
		},
		marks(widthPx) {
			const count = Math.max(2, widthPx / TICK_PX);
			return byTime
				? ticks(low, low + span, count).map(ns => [(ns - low) / span, instant(ns, span)])
				: ticks(first, last, count).map(
					step => [(left(step) + right(step)) / 2, whole(steps.numbers[step])]);
		},
	};
}

function showSpan(first, count) {
	const from = clamp(Math.round(first), 0, steps.count - count);
	update({ zoom: count === steps.count ? null : [from, from + count - 1] });
}

/* Below 1, `factor` zooms in. The step stays where it is, or comes into view. */
function zoomAbout(step, factor) {
	const [first, last] = inView(), count = last + 1 - first;
	const wanted = clamp((factor < 1 ? Math.floor : Math.ceil)(count * factor), 1, steps.count);
	const share = step < first || step > last ? 0.5 : (step + 0.5 - first) / count;
	showSpan(step + 0.5 - share * wanted, wanted);
}

function panBy(share) {
	const [first, last] = inView(), count = last + 1 - first;
	showSpan(first + Math.sign(share) * Math.ceil(Math.abs(share) * count), count);
}
