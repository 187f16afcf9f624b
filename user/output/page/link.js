/* Keeps the state in the URL's fragment. Whatever is read from there is checked first. */
/* global data, steps, FIRST_STATE, state, update, watch */
/* exported followLink, linkToShare */

/* So that a drag or a typed word is one entry in the browser's history. */
const SETTLE_MS = 200;

/* Steps and lanes go by their numbers, which hold while a live page moves on. */
function stepText(index) {
	const earlier = steps.numbers.slice(0, index).filter(n => n === steps.numbers[index]).length;
	return `${steps.numbers[index]}${earlier ? `.${earlier}` : ""}`;
}

function stepFrom(text) {
	const [number, earlier = 0] = text.split(".").map(Number);
	return [...steps.numbers.keys()].filter(index => steps.numbers[index] === number)[earlier];
}

const spanCodec = {
	write: span => span.map(stepText).join("_"),
	read(text) {
		const [first, last] = text.split("_").map(stepFrom);
		return first <= last ? [first, last] : undefined;
	},
};
const laneText = (kind, { host, cpu, tid }) => `${kind === "cpu" ? cpu : tid}@${host}`;
const choice = (...values) =>
	({ write: String, read: text => values.find(value => String(value) === text) });

/* `read` gives undefined for what this page does not have. */
const CODECS = {
	kind: choice("cpu", "thread"),
	lane: {
		write: lane => laneText(state.kind, data.views[state.kind].lanes[lane]),
		read(text, { kind }) {
			const index = data.views[kind].lanes.findIndex(lane => laneText(kind, lane) === text);
			return index < 0 ? undefined : index;
		},
	},
	range: {
		write: range => range === "slow" ? range : spanCodec.write(range),
		read: text => text === "slow" ? text : spanCodec.read(text),
	},
	zoom: spanCodec,
	axis: choice("step", "time"),
	order: choice("place", "late"),
	statistic: choice("max_us", "mean_us"),
	compare: choice(true, false),
	direction: choice("down", "up"),
	lines: choice(true, false),
	search: { write: String, read: String },
	focus: { write: frames => frames.join("_"), read: text => text.split("_").map(Number) },
};

function fragment() {
	const differs = key => String(state[key]) !== String(FIRST_STATE[key]) ||
		(key === "kind" && state.lane !== null);
	return String(new URLSearchParams(
		Object.keys(CODECS).filter(differs).map(key => [key, CODECS[key].write(state[key])])));
}

function readFragment() {
	const given = new URLSearchParams(location.hash.slice(1)), wanted = { ...FIRST_STATE };
	for (const [key, { read }] of Object.entries(CODECS)) {
		const value = given.has(key) ? read(given.get(key), wanted) : undefined;
		if (value !== undefined)
			wanted[key] = value;
	}
	return wanted;
}

function linkToShare() {
	const url = new URL(location.href);
	url.searchParams.delete("token");
	url.hash = fragment();
	return url.href;
}

function followLink() {
	let timer, written;
	const read = () => {
		update(readFragment());
		written = fragment();
	};
	const write = () => {
		if (written !== fragment())
			history.pushState(null, "", `#${written = fragment()}`);
	};
	read();
	addEventListener("hashchange", read);
	watch(Object.keys(CODECS), () => {
		clearTimeout(timer);
		timer = setTimeout(write, SETTLE_MS);
	});
}
