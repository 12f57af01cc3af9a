// SPDX-License-Identifier: GPL-2.0
// The report page's charts and sorting. html.c defines bins, binSeconds, missCurve, calls and wallStart.

function scaled(value, step, units) {
	let unit = 0;

	for (; Math.abs(value) >= step && unit < units.length - 1; unit++)
		value /= step;
	return Number(value.toPrecision(3)) + units[unit];
}

const bytes = value => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const count = value => scaled(value, 1000, ["", "k", "M"]);
const duration = value => scaled(value, 1000, [" ns", " \u00b5s", " ms", " s"]);
const percent = value => Number(value.toFixed(1)) + "%";
const seconds = value => Number(value.toFixed(6)) + " s";

// In the order of a bin's row, where each has four values: reads, writes, all requests, and
// those that the filters leave out.
const READ = { label: "read", offset: 0, color: "#2b7bd0" };
const WRITE = { label: "write", offset: 1, color: "#d9660f" };
const ALL = { label: "all", offset: 2, color: "#2f9e68" };
const LEFT_OUT = { label: "left out by the filters", offset: 3, color: "#9aa5b1" };
const METRICS = [
	{ title: "Bytes a second", format: bytes, series: [READ, WRITE], binary: true },
	{ title: "Requests a second", format: count, series: [READ, WRITE] },
	{ title: "Device latency", format: duration, series: [READ, WRITE] },
	{ title: "Queue depth", format: count, series: [ALL] },
	{ title: "Seeks a second", format: count, series: [READ, WRITE] },
	{ title: "Cache hit ratio", format: percent, series: [ALL], range: [0, 105] },
];

const timeCharts = [];
const spans = [];

if (bins.length)
	spans.push(bins[0][0], bins.at(-1)[0] + binSeconds);
if (calls)
	spans.push(calls.start, calls.start + calls.binCount * calls.binSeconds);
const timeRange = [Math.min(...spans), Math.max(...spans)];
let following = false, showsWallClock = false, afterDrawing = () => {};

function timeLabel(time) {
	return showsWallClock ? new Date(1000 * (wallStart + time)).toISOString().slice(11, -1) : seconds(time);
}

function element(parent, tag, text = "") {
	const child = parent.appendChild(document.createElement(tag));

	child.textContent = text;
	return child;
}

function addChart(parent, title, data, options) {
	const figure = element(parent, "figure");
	const caption = element(figure, "figcaption");
	const area = element(figure, "div");

	element(caption, "b", title);
	area.className = "chart";
	return new Dygraph(area, data, {
		labelsDiv: element(caption, "div"), legend: "always", includeZero: true,
		gridLineColor: "rgba(140, 150, 162, 0.3)", axisLineColor: "#9aa5b1", strokeWidth: 1.3,
		pointSize: 1.5, xRangePad: 4, ...options,
	});
}

// Zooming or panning one chart moves them all.
function follow(leader, isFirstDraw) {
	if (isFirstDraw || following)
		return;
	following = true;
	for (const chart of timeCharts)
		if (chart !== leader)
			chart.updateOptions({ dateWindow: leader.xAxisRange() });
	following = false;
	afterDrawing();
}

// All have the same range, width and margins, and so the same ticks.
function addTimeChart(parent, title, data, y, options) {
	const chart = addChart(parent, title, data, {
		dateWindow: timeRange, xRangePad: null, drawCallback: follow, underlayCallback: shadeLosses,
		zoomCallback() {
			if (!this.dateWindow_)
				this.updateOptions({ dateWindow: timeRange });
		},
		axes: {
			x: { valueFormatter: timeLabel, axisLabelFormatter: timeLabel, axisLabelWidth: 80, pixelsPerLabel: 90 },
			y: { axisLabelWidth: 54, pixelsPerLabel: 26, ...y },
		},
		...options,
	});

	timeCharts.push(chart);
	return chart;
}

function offerWallClock() {
	const label = element(document.querySelector("nav"), "label"), box = element(label, "input");

	box.type = "checkbox";
	box.id = "wall-clock";
	label.append(" Time of day (UTC)");
	box.addEventListener("change", () => {
		showsWallClock = box.checked;
		timeCharts[0]?.updateOptions({ dateWindow: timeCharts[0].xAxisRange() });
	});
}

function shadeLosses(canvas, area, chart) {
	canvas.fillStyle = "rgba(230, 60, 60, 0.2)";
	for (const [time, lossy] of bins) {
		const left = chart.toDomXCoord(time);

		if (lossy)
			canvas.fillRect(left, area.y, chart.toDomXCoord(time + binSeconds) - left + 1, area.h);
	}
}

function drawTimeline(parent) {
	METRICS.forEach((metric, index) => {
		const value = (bin, series) => bin[2 + 4 * index + series.offset];
		const series = metric.series.concat(bins.some(bin => value(bin, LEFT_OUT)) ? [LEFT_OUT] : []);
		const data = bins.map(bin => [bin[0], ...series.map(s => value(bin, s))]);

		if (!data.some(row => row.slice(1).some(value => metric.range ? value !== null : value)))
			return;
		addTimeChart(parent, metric.title, data, { valueFormatter: metric.format, axisLabelFormatter: metric.format,
			labelsKMG2: metric.binary }, {
			labels: ["time", ...series.map(s => s.label)], colors: series.map(s => s.color),
			valueRange: metric.range,
		});
	});
	element(parent.parentNode, "p", `Each point is the mean over ${duration(1e9 * binSeconds)}.`);
	if (bins.some(bin => bin[1]))
		element(parent.parentNode, "p", "Events were lost where a chart is shaded red.");
}

function drawMissCurve(section) {
	const size = power => bytes(2 ** power);

	addChart(section, "Miss ratio by cache size", missCurve.map(([x, y]) => [Math.log2(x), y]), {
		labels: ["cache", "misses"], colors: [READ.color], valueRange: [0, 105], drawPoints: true,
		axes: {
			x: { valueFormatter: size, axisLabelFormatter: size },
			y: { valueFormatter: percent, axisLabelFormatter: percent },
		},
	});
}

// Numbers start with the largest, names with A, and what is unknown stays last.
function sortBy(heading) {
	const body = heading.closest("table").tBodies[0];
	const isName = heading.classList.contains("name");
	const previous = heading.getAttribute("aria-sort");
	const sign = (previous ? previous === "descending" : isName) ? 1 : -1;
	const compare = (a, b) => {
		if (isName)
			return sign * a.textContent.localeCompare(b.textContent);
		if (!a.dataset.value || !b.dataset.value)
			return !a.dataset.value - !b.dataset.value;
		return sign * (a.dataset.value - b.dataset.value);
	};

	for (const other of heading.parentNode.cells)
		other.removeAttribute("aria-sort");
	heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
	for (const row of [...body.rows].sort((a, b) => compare(a.cells[heading.cellIndex], b.cells[heading.cellIndex])))
		body.append(row);
}

for (const heading of document.querySelectorAll("th"))
	heading.addEventListener("click", () => sortBy(heading));
for (const section of document.querySelectorAll("section"))
	if (!section.querySelector("details"))
		element(document.querySelector("nav"), "a", section.firstChild.textContent).href = "#" + section.id;
if (wallStart && (calls || bins.length))
	offerWallClock();
if (bins.length)
	drawTimeline(document.querySelector("#timeline .charts"));
if (missCurve.length > 1)
	drawMissCurve(document.getElementById("miss_ratio_curve"));
