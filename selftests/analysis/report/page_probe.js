// SPDX-License-Identifier: GPL-2.0
// Appended to a report page: uses it as a person would, and writes what it saw into the title.

function mouse(type, target, x, y) {
	target.dispatchEvent(new MouseEvent(type, { bubbles: true, clientX: x, clientY: y, view: window }));
}

function inkedPixels(canvas) {
	const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
	let count = 0;

	// The series are coloured, and the grid is grey.
	for (let i = 0; i < pixels.length; i += 4) {
		const colour = pixels.subarray(i, i + 3);

		count += Math.max(...colour) - Math.min(...colour) > 50;
	}
	return count;
}

function zoom() {
	const span = chart => chart.xAxisRange()[1] - chart.xAxisRange()[0];
	const canvas = timeCharts[0].canvas_, box = canvas.getBoundingClientRect(), y = box.top + 50;
	const whole = span(timeCharts[0]);

	mouse("mousedown", canvas, box.left + 150, y);
	mouse("mousemove", canvas, box.left + 200, y);
	mouse("mouseup", canvas, box.left + 200, y);
	const zoomed = timeCharts.map(chart => span(chart) / whole), ofSpan = calls && narrowed();

	for (const type of ["mousedown", "mouseup", "mousedown", "mouseup", "dblclick"])
		mouse(type, canvas, box.left + 150, y);
	return { zoomed, ofSpan, reset: timeCharts.map(chart => span(chart) / whole) };
}

function clickAndRead(section, title) {
	const heading = [...document.querySelectorAll(`#${section} th`)].find(th => th.textContent === title);

	heading.firstChild.click();
	return [...heading.closest("table").tBodies[0].rows].map(row => Number(row.cells[heading.cellIndex].dataset.value));
}

const rowsOf = table => [...document.querySelectorAll(`#narrowed-${table} tbody tr`)]
	.map(row => [...row.cells].map(cell => cell.textContent));
const narrowed = () => ({ choice: document.getElementById("choice").textContent,
	...Object.fromEntries(["reasons", "blame", "processes", "files", "slow"].map(table => [table, rowsOf(table)])) });
const ticksOf = chart => [...chart.maindiv_.querySelectorAll(".dygraph-axis-label-x")]
	.map(label => `${label.textContent} at ${label.parentNode.style.left}`).join();

// Chooses the process that the address names, and clicks the highest cell that is then painted.
function explore(name) {
	const chart = callCharts[0], { width, height } = chart.hidden_, whole = narrowed();
	const key = key => chart.maindiv_.dispatchEvent(new KeyboardEvent("keydown", { key }));
	const pick = () => [...document.querySelectorAll("#narrowed-processes button")]
		.find(button => button.textContent.startsWith(name)).click();

	pick();
	const ofProcess = narrowed(), box = chart.hidden_.getBoundingClientRect();
	const pixels = chart.hidden_.getContext("2d").getImageData(0, 0, width, height).data;
	let at = 0;

	while (at < width * height && pixels[4 * at] - pixels[4 * at + 2] < 100)
		at++;
	for (const type of ["mousedown", "mouseup", "click"])
		mouse(type, chart.canvas_, box.left + at % width + 3, box.top + at / width + 3);
	const spike = narrowed();

	key("Escape");
	const cleared = narrowed();

	pick();
	key("ArrowRight");
	const byKey = narrowed();

	key("Escape");
	document.getElementById("wall-clock").click();
	return { whole, ofProcess, spike, cleared, byKey, wallTicks: timeCharts.map(ticksOf) };
}

// Walks to the second program by the keyboard, zooms to it and back.
function exploreFlames() {
	const key = key => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
	const width = () => parseFloat(document.activeElement.style.width);
	const boxes = () => [...document.querySelectorAll(".flames button")];
	const walk = () => ["ArrowDown", "ArrowRight"].forEach(key);

	document.querySelector(".flames [tabindex='0']").focus();
	walk();
	const before = width();

	document.activeElement.click();
	const zoomed = width();

	key("Escape");
	walk();
	return { before, zoomed, restored: width(), names: boxes().map(box => box.textContent) };
}

const texts = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
const seen = {
	findings: [...document.querySelectorAll("article")].map(node => node.dataset.id),
	ink: timeCharts.map(chart => inkedPixels(chart.hidden_)),
	curves: document.querySelectorAll("#miss_ratio_curve canvas").length,
	names: texts("td.name"),
	narrowed: texts(".narrowed td"),
	ticks: timeCharts.map(ticksOf),
	slowest: texts("#slowest pre")[0],
	flame: flames && exploreFlames(),
	injected: document.querySelectorAll("img, td b, pre b, dd b").length,
	scripts: document.scripts.length,
	fetched: performance.getEntriesByType("resource").length,
	...(location.hash ? explore(location.hash.slice(1)) : {}),
	...(timeCharts.length ? zoom() : {}),
};

if (document.getElementById("phases"))
	seen.sorted = [clickAndRead("phases", "MAX"), clickAndRead("phases", "MAX")];
document.title = encodeURIComponent(JSON.stringify(seen)).replaceAll("%", "\\x");
