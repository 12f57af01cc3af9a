// SPDX-License-Identifier: GPL-2.0
// The heat map, the chart of reasons, and the tables that a selection in them narrows.
// calls.c describes `calls`. Names reach the document only as text.

const ROWS = 8;
const OTHERS = 1;

// Bins `first` to `last`, a bucket and a process. Each is null when it does not narrow.
const chosen = { first: null, last: null, bucket: null, process: null };
const callCharts = [];

function unpack([bin, bucket, process, other, count, ...pairs]) {
	const times = [];

	for (let i = 0; i < pairs.length; i += 2)
		times.push([pairs[i], pairs[i + 1]]);
	return { bin, bucket, process, other, count, times, ns: times.reduce((sum, [, ns]) => sum + ns, 0) };
}

const cells = calls ? calls.cells.map(unpack) : [];
const blames = calls ? calls.blame.map(unpack) : [];
const lowest = cells.reduce((least, cell) => Math.min(least, cell.bucket), Infinity);
const highest = cells.reduce((most, cell) => Math.max(most, cell.bucket), 0);

const binStart = bin => calls.start + bin * calls.binSeconds;
const bucketEnd = bucket => 2 ** (bucket + calls.firstBits);
const bucketText = bucket => `${bucket ? duration(bucketEnd(bucket - 1)) : 0} to ${duration(bucketEnd(bucket))}`;

function nameOf(index) {
	const [text, pid, cgroup] = calls.names[index];
	const details = [pid ? `pid ${pid}` : "", cgroup === "/" ? "" : cgroup].filter(Boolean).join(", ");

	return pid ? `${text} (${details})` : cgroup ? `cgroup ${cgroup}` : text;
}

// With none chosen, the bins are those on show.
function chosenBins() {
	if (chosen.first !== null)
		return [chosen.first, chosen.last];
	const [from, to] = callCharts[0].xAxisRange().map(time => (time - calls.start) / calls.binSeconds);

	return [Math.max(Math.floor(from), 0), Math.min(Math.ceil(to), calls.binCount) - 1];
}

const isOfProcess = cell => chosen.process === null || cell.process === chosen.process;

function inPlace(list) {
	const [first, last] = chosenBins();

	return list.filter(cell => cell.bin >= first && cell.bin <= last &&
		(chosen.bucket === null || cell.bucket === chosen.bucket));
}

// Rows of { cell, count, ns, times }, the longest first. `cell` is the first that had the key.
function sum(list, keyOf) {
	const rows = new Map();

	for (const cell of list) {
		if (!rows.has(keyOf(cell)))
			rows.set(keyOf(cell), { cell, count: 0, ns: 0, times: calls.reasons.map(() => 0) });
		const row = rows.get(keyOf(cell));

		row.count += cell.count;
		row.ns += cell.ns;
		for (const [reason, ns] of cell.times)
			row.times[reason] += ns;
	}
	return [...rows.values()].sort((a, b) => b.ns - a.ns);
}

function fillBins(canvas, chart, first, last, low, high, method = "fillRect") {
	const x = chart.toDomXCoord(binStart(first)), y = chart.toDomYCoord(high);

	canvas[method](x, y, Math.max(chart.toDomXCoord(binStart(last + 1)) - x, 1), chart.toDomYCoord(low) - y);
}

function outline(canvas, chart, low, high) {
	canvas.strokeStyle = getComputedStyle(document.body).color;
	canvas.lineWidth = 2;
	if (chosen.first !== null)
		fillBins(canvas, chart, chosen.first, chosen.last, low, high, "strokeRect");
}

function drawHeat(canvas, area, chart) {
	const places = sum(cells.filter(isOfProcess), cell => cell.bin * 64 + cell.bucket);
	const most = places.reduce((max, place) => Math.max(max, place.count), 2);

	shadeLosses(canvas, area, chart);
	for (const { cell, count } of places) {
		canvas.fillStyle = `rgba(214, 82, 20, ${0.4 + 0.6 * Math.log(count) / Math.log(most)})`;
		fillBins(canvas, chart, cell.bin, cell.bin, cell.bucket, cell.bucket + 1);
	}
	outline(canvas, chart, chosen.bucket ?? lowest, (chosen.bucket ?? highest) + 1);
}

const columns = () => sum(cells.filter(isOfProcess), cell => cell.bin);

function drawReasons(canvas, area, chart) {
	shadeLosses(canvas, area, chart);
	for (const { cell, times } of columns()) {
		let below = 0;

		times.forEach((ns, reason) => {
			canvas.fillStyle = calls.reasons[reason].color;
			fillBins(canvas, chart, cell.bin, cell.bin, below, below += ns);
		});
	}
	outline(canvas, chart, ...chart.yAxisRange());
}

// A drag zooms, so only a click that has not moved chooses. Cells are small, so it takes the nearest.
function chooseOnClick(chart, byBucket) {
	let pressed = null;

	chart.maindiv_.addEventListener("mousedown", event => pressed = event.clientX);
	chart.maindiv_.addEventListener("click", event => {
		const box = chart.maindiv_.getBoundingClientRect();
		const away = ({ bin, bucket }) => Math.hypot(
			chart.toDomXCoord(binStart(bin + 0.5)) - (event.clientX - box.left),
			byBucket ? chart.toDomYCoord(bucket + 0.5) - (event.clientY - box.top) : 0);

		if (Math.abs(event.clientX - (pressed ?? event.clientX)) >= 3)
			return;
		const { bin, bucket } = cells.filter(isOfProcess).reduce((a, b) => away(b) < away(a) ? b : a);

		choose({ first: bin, last: bin, bucket: byBucket ? bucket : null });
	});
	chart.maindiv_.addEventListener("dblclick", () => choose({ first: null, last: null, bucket: null }));
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// The first key goes to the cell with the most time.
function onKey(event) {
	const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key], up = { ArrowDown: -1, ArrowUp: 1 }[event.key];
	const toBin = bin => clamp(bin, 0, calls.binCount - 1);

	if (event.key === "Escape") {
		showAll();
	} else if (!across && !up && event.key !== "Enter") {
		return;
	} else if (chosen.first === null) {
		const { bin, bucket } = sum(cells.filter(isOfProcess), cell => cell.bin * 64 + cell.bucket)[0].cell;

		choose({ first: bin, last: bin, bucket });
	} else if (up) {
		choose({ bucket: clamp((chosen.bucket ?? lowest) + up, lowest, highest) });
	} else if (across && event.shiftKey) {
		choose({ first: toBin(chosen.first + Math.min(across, 0)), last: toBin(chosen.last + Math.max(across, 0)), bucket: null });
	} else if (across) {
		choose({ first: toBin(chosen.first + across), last: toBin(chosen.last + across) });
	}
	event.preventDefault();
}

function addCallChart(parent, title, draw, y, options) {
	const chart = addTimeChart(parent, title, timeRange.map(time => [time, null]), y,
		{ labels: ["time", ""], legend: "never", underlayCallback: draw, ...options });

	callCharts.push(chart);
	chart.maindiv_.tabIndex = 0;
	chart.maindiv_.setAttribute("role", "application");
	chart.maindiv_.setAttribute("aria-label", `${title}. Arrow keys choose a part.`);
	chart.maindiv_.addEventListener("keydown", onKey);
	return chart;
}

function swatch(parent, reason) {
	element(parent, "i").style.background = calls.reasons[reason].color;
	parent.append(calls.reasons[reason].name);
}

// `spans` are [reason, from, length], as shares of the bar.
function addBar(parent, spans, width) {
	const bar = element(parent, "div");

	bar.className = "bar";
	bar.style.width = `${100 * width}%`;
	for (const [reason, from, length, ns] of spans) {
		const span = element(bar, "span");

		span.style.cssText = `left: ${100 * from}%; width: ${100 * length}%; background: ${calls.reasons[reason].color}`;
		span.title = `${calls.reasons[reason].name}: ${duration(ns)}`;
	}
}

function reasonBar(row, longest) {
	let from = 0;

	return cell => addBar(cell, row.times.flatMap((ns, reason) =>
		ns ? [[reason, (from += ns) / row.ns - ns / row.ns, ns / row.ns, ns]] : []), row.ns / longest);
}

function processButton(process) {
	return cell => {
		const button = element(cell, "button", nameOf(process));

		button.dataset.process = process;
		button.setAttribute("aria-pressed", process === chosen.process);
		button.addEventListener("click", () => {
			const table = button.closest(".narrowed");

			choose({ process: process === chosen.process ? null : process });
			table.querySelector(`[data-process="${process}"]`)?.focus();
		});
	};
}

// A heading that ends in "#" is of numbers. A value is text, or a function that fills its cell.
function fillTable(id, title, headings, rows, valuesOf, empty = "None.") {
	const parent = document.getElementById(id);

	parent.replaceChildren();
	element(parent, "h3", title);
	if (!rows.length)
		return element(parent, "p", empty);
	const table = element(element(parent, "div"), "table");
	const head = element(element(table, "thead"), "tr"), body = element(table, "tbody");
	const classOf = heading => heading.endsWith("#") ? "" : heading ? "name" : "bars";

	table.parentNode.className = "table";
	for (const heading of headings)
		element(head, "th", heading.replace("#", "")).className = classOf(heading);
	for (const row of rows.slice(0, ROWS)) {
		const line = element(body, "tr");

		valuesOf(row).forEach((value, i) => {
			const cell = element(line, "td", typeof value === "function" ? "" : value);

			cell.className = classOf(headings[i]);
			if (typeof value === "function")
				value(cell);
		});
	}
	if (rows.length > ROWS)
		element(parent, "p", `and ${rows.length - ROWS} more`);
}

function fillSlowCalls() {
	const slow = inPlace(calls.slow.map(([bin, bucket, process, file, culprit, op, start, ns, unfinished, ...spans]) =>
		({ bin, bucket, process, file, culprit, op, start, ns, unfinished, spans }))).filter(isOfProcess);
	const timeline = call => cell => addBar(cell, call.spans.flatMap((reason, i, all) =>
		i % 3 ? [] : [[reason, all[i + 1] / call.ns, all[i + 2] / call.ns, all[i + 2]]]), call.ns / slow[0].ns);

	fillTable("narrowed-slow", "The slowest calls", ["BEGAN#", "TOOK#", "CALL", "PROCESS", "WAITED FOR", "", "FILE"],
		slow.slice(0, ROWS), call => [timeLabel(call.start / 1e9), (call.unfinished ? "over " : "") + duration(call.ns),
			call.op, nameOf(call.process), call.culprit ? nameOf(call.culprit) : "", timeline(call), nameOf(call.file)],
		"None of these calls is in the sample.");
	element(document.getElementById("narrowed-slow"), "p",
		"A sample: the slowest call of each cell, process and file, up to 1,000. A bar has the eight longest runs of waits.");
}

function describeChoice(list) {
	const [first, last] = chosenBins(), all = sum(list, () => 0)[0] ?? { count: 0, ns: 0 };
	const merged = sum(inPlace(cells).filter(cell => cell.process === OTHERS), () => 0)[0];

	return `${all.count.toLocaleString("en")} call${all.count === 1 ? "" : "s"}` +
		(chosen.process === null ? "" : ` of ${nameOf(chosen.process)}`) +
		` began from ${timeLabel(binStart(first))} to ${timeLabel(binStart(last + 1))}` +
		(chosen.bucket === null ? "" : ` and took ${bucketText(chosen.bucket)} each`) + `: ${duration(all.ns)} in all.` +
		(merged ? ` The process of ${duration(merged.ns)} in this part was not kept: see [others].` : "");
}

function fillTables() {
	const list = inPlace(cells).filter(isOfProcess), all = sum(list, () => 0)[0];
	const reasons = (all?.times ?? []).map((ns, reason) => ({ ns, reason })).filter(row => row.ns).sort((a, b) => b.ns - a.ns);
	const waits = sum(inPlace(blames).filter(isOfProcess), cell => `${cell.process} ${cell.other}`);
	const processes = sum(inPlace(cells), cell => cell.process), files = sum(list, cell => cell.other);

	document.getElementById("choice").textContent = describeChoice(list);
	if (calls.hasReasons) {
		fillTable("narrowed-reasons", "Where the time went", ["REASON", "TIME#", "SHARE#", "THE CALL WAS"], reasons, row =>
			[cell => swatch(cell, row.reason), duration(row.ns), percent(100 * row.ns / all.ns), calls.reasons[row.reason].meaning]);
		fillTable("narrowed-blame", "Who waited for whom", ["WAITED", "FOR", "TIME#", ""], waits, row =>
			[processButton(row.cell.process), nameOf(row.cell.other), duration(row.ns), reasonBar(row, waits[0].ns)],
			"Nobody is known to have been in the way.");
	}
	fillTable("narrowed-processes", "Processes", ["PROCESS", "CALLS#", "TIME#", ""], processes, row =>
		[processButton(row.cell.process), count(row.count), duration(row.ns), reasonBar(row, processes[0].ns)]);
	fillTable("narrowed-files", "Files", ["CALLS#", "TIME#", "", "FILE"], files, row =>
		[count(row.count), duration(row.ns), reasonBar(row, files[0].ns), nameOf(row.cell.other)]);
	fillSlowCalls();
}

const reasonRange = () => [0, 1.05 * (columns()[0]?.ns || 1)];

// Drawing the charts again fills the tables.
function choose(change) {
	Object.assign(chosen, change);
	callCharts[1]?.updateOptions({ valueRange: reasonRange() });
	callCharts[0].updateOptions({});
}

function showAll() {
	callCharts[0].updateOptions({ dateWindow: timeRange });
	choose({ first: null, last: null, bucket: null, process: null });
}

// A finding's link chooses the process that it is about.
function linkFindings() {
	for (const link of document.querySelectorAll("a[data-pid]")) {
		const rows = sum(cells, cell => cell.process);
		const row = rows.find(({ cell }) => calls.names[cell.process][1] === Number(link.dataset.pid));

		link.addEventListener("click", () => {
			showAll();
			choose({ process: row?.cell.process ?? null });
		});
	}
}

function drawCalls(section) {
	const parent = section.querySelector(".charts"), step = Math.ceil((highest - lowest + 1) / 7), ticks = [];

	for (let bucket = highest; bucket >= lowest; bucket -= step)
		ticks.push({ v: bucket + 1, label: duration(Number(bucketEnd(bucket).toPrecision(2))) });
	chooseOnClick(addCallChart(parent, "Latency of calls: the stronger the colour, the more calls", drawHeat,
		{ ticker: () => ticks }, { valueRange: [lowest, highest + 1.4], includeZero: false }), true);
	if (calls.hasReasons) {
		const chart = addCallChart(parent, "Time in calls, by reason", drawReasons,
			{ axisLabelFormatter: duration }, { valueRange: reasonRange() });
		const legend = element(chart.maindiv_.parentNode, "p");

		legend.className = "legend";
		sum(cells, () => 0)[0].times.forEach((ns, reason) => ns && swatch(element(legend, "span"), reason));
		chooseOnClick(chart, false);
	}
	document.getElementById("show-all").addEventListener("click", showAll);
	afterDrawing = fillTables;
	fillTables();
	linkFindings();
}

if (calls)
	drawCalls(document.getElementById("calls"));
