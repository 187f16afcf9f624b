/* Zooming and searching in the SVG flame graph, which is whole without this script. */
/* exported enliven */

const PADDING_PX = 3, COLUMN_PX = 7.3, SLACK = 1e-7, MATCH_COLOUR = "#e29bd0";

function createIn(parent, space, tag, attributes = {}) {
	const element = parent.appendChild(document.createElementNS(`http://www.w3.org/${space}`, tag));
	Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
	return element;
}

function readBox(group) {
	const rect = group.querySelector("rect"), y = Number(rect.getAttribute("y"));
	const [left, width] = group.dataset.span.split(" ").map(Number);
	const text = group.querySelector("text") || createIn(group, "2000/svg", "text", { y: y + 13 });
	return { group, rect, text, y, left, width, name: group.dataset.name,
		colour: rect.getAttribute("fill") };
}

const spans = (outer, inner) => outer.left <= inner.left + SLACK &&
	inner.left + inner.width <= outer.left + outer.width + SLACK;

function zoomInto(chosen, boxes, marginPx, widthPx) {
	for (const box of boxes) {
		const above = box.y < chosen.y, scale = widthPx / chosen.width;
		const x = marginPx + (above ? 0 : (box.left - chosen.left) * scale);
		const width = above ? widthPx : box.width * scale;
		const columns = Math.floor((width - 2 * PADDING_PX) / COLUMN_PX);
		box.group.style.display = (above ? spans(box, chosen) : spans(chosen, box)) ? "" : "none";
		box.rect.setAttribute("x", x);
		box.rect.setAttribute("width", width > PADDING_PX ? width - 0.6 : width);
		box.text.setAttribute("x", x + PADDING_PX);
		box.text.textContent = box.name.length <= columns ? box.name
			: columns < 3 ? "" : `${box.name.slice(0, columns - 1)}…`;
	}
}

/* Returns the share that matches. Callers come before their callees, so none counts twice. */
function markMatches(boxes, text) {
	const counted = [];
	for (const box of boxes) {
		const matches = text && box !== boxes[0] && box.name.toLowerCase().includes(text);
		box.rect.setAttribute("fill", matches ? MATCH_COLOUR : box.colour);
		if (matches && !counted.some(outer => spans(outer, box)))
			counted.push(box);
	}
	return counted.reduce((sum, box) => sum + box.width, 0);
}

function enliven(marginPx, widthPx, controlsY) {
	const root = document.documentElement;
	const boxes = [...root.querySelectorAll("g")].map(readBox).sort((a, b) => a.y - b.y);
	const controls = createIn(root, "2000/svg", "foreignObject",
		{ x: marginPx + widthPx - 420, y: controlsY, width: 420, height: 26 });
	const search = createIn(controls, "1999/xhtml", "input", { type: "search",
		placeholder: "Search", "aria-label": "Search", style: "float: right; font: inherit" });
	const status = createIn(controls, "1999/xhtml", "output");
	const showHint = () => { status.textContent = "Click a box to zoom."; };
	showHint();
	search.addEventListener("input", () => {
		const share = markMatches(boxes, search.value.toLowerCase());
		status.textContent = `${(100 * share).toFixed(1)}% match`;
		if (!search.value)
			showHint();
	});
	for (const box of boxes) {
		box.group.style.cursor = "pointer";
		box.group.addEventListener("click", () => zoomInto(box, boxes, marginPx, widthPx));
	}
	root.addEventListener("keydown", ({ key }) =>
		key === "Escape" && zoomInto(boxes[0], boxes, marginPx, widthPx));
}
