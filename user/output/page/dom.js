/* Making elements, and spelling numbers. Strings enter the page only as text nodes. */
/* exported byId, make, place, legend, showTip, hideTip, radios */
/* exported button, copyButton, tableRow, clamp, duration, percent, whole, amount, plural */

const byId = id => document.getElementById(id);

function make(tag, className, ...children) {
	const element = document.createElement(tag);
	if (className)
		element.className = className;
	element.append(...children);
	return element;
}

function button(text, className = "") {
	return Object.assign(make("button", className, text), { type: "button" });
}

/* The newer clipboard calls are denied to a page without an origin, as under `serve`. */
function copyButton(label, getText) {
	const element = button(label), saidMs = 1500;
	element.addEventListener("click", event => {
		document.addEventListener("copy", copying => {
			copying.clipboardData.setData("text/plain", getText());
			copying.preventDefault();
		}, { once: true });
		element.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
		setTimeout(() => { element.textContent = label; }, saidMs);
		event.stopPropagation();
	});
	return element;
}

const tableRow = (tag, cells) => make("tr", "", ...cells.map(cell => make(tag, "", cell)));

/* `shares` maps properties such as `left` to shares of the parent's size. */
function place(element, shares) {
	for (const [property, share] of Object.entries(shares))
		element.style[property] = `${100 * share}%`;
	return element;
}

/* Each entry is the name of a colour in theme.css, and what it means. */
function legend(entries) {
	return entries.map(([colour, text]) => {
		const swatch = make("span", "swatch");
		swatch.style.background = `var(--${colour})`;
		return make("span", "", swatch, text);
	});
}

function showTip(text, x, y) {
	const tip = byId("tip"), gap = 14;
	tip.textContent = text;
	tip.hidden = false;
	const fitsBelow = y + gap + tip.offsetHeight < innerHeight;
	tip.style.left = `${Math.max(0, Math.min(x + gap, innerWidth - tip.offsetWidth - 2 * gap))}px`;
	tip.style.top = `${fitsBelow ? y + gap : y - gap - tip.offsetHeight}px`;
}

function hideTip() {
	byId("tip").hidden = true;
}

/* Returns a function that shows a value as the chosen one. */
function radios(id, onChoice) {
	byId(id).addEventListener("change", event => onChoice(event.target.value));
	return value => byId(id).querySelectorAll("input").forEach(input => {
		input.checked = input.value === value;
	});
}

function duration(ns) {
	const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
	const [size, unit] = units.find(([size]) => Math.abs(ns) >= size) || [1, "ns"];
	return ns ? `${Number((ns / size).toPrecision(3))} ${unit}` : "0";
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const percent = share => `${(100 * share).toFixed(1)}%`;
const whole = number => number.toLocaleString("en");
/* G for a billion, since B would read as bytes. */
const amount = number => number
	.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }).replace("B", "G");
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
