// SPDX-License-Identifier: GPL-2.0
// The flame graph. stacks.c describes `flames`. Names reach the document only as text.

const FLAME_ROW_PIXELS = 18;
// A box that is narrower than this part of the graph is drawn only once a zoom widens it.
const FLAME_NARROWEST = 1 / 600;

function flameTree() {
	const root = { name: "all", ns: 0, children: new Map(), depth: 0 };
	const descend = (parent, name, ns, color) => {
		// A function may have a reason's name.
		const key = (color ?? "") + ":" + name;

		if (!parent.children.has(key))
			parent.children.set(key, { name, color, parent, ns: 0, children: new Map(), depth: parent.depth + 1 });
		parent.children.get(key).ns += ns;
		return parent.children.get(key);
	};

	for (const [names, times] of flames.stacks) {
		const total = times.reduce((sum, ns) => sum + ns, 0);
		const innermost = names.reduce((node, name) => descend(node, name, total), root);

		root.ns += total;
		flames.reasons.forEach(([name, color], i) => times[i] && descend(innermost, name, times[i], color));
	}
	return root;
}

function drawFlames(area, status) {
	const root = flameTree(), nodes = new Map();
	const widestFirst = node => [...node.children.values()].sort((a, b) => b.ns - a.ns);
	const describe = node => `${node.name}: ${duration(node.ns)}, ${percent(100 * node.ns / root.ns)}`;
	let zoomed = root;

	function addBox(node, left, width) {
		const box = element(area, "button", node.name);

		Object.assign(box.style, { left: 100 * left + "%", width: 100 * width + "%",
			top: node.depth * FLAME_ROW_PIXELS + "px", background: node.color ?? "" });
		box.className = node.color ? "reason" : node.depth < zoomed.depth ? "above" : "";
		box.title = describe(node);
		box.tabIndex = node === zoomed ? 0 : -1;
		nodes.set(box, node);
		node.box = box;
	}

	// Returns the depth of the deepest box.
	function addBoxes(node, left) {
		let deepest = node.depth;

		addBox(node, left, node.ns / zoomed.ns);
		for (const child of widestFirst(node).filter(child => child.ns >= zoomed.ns * FLAME_NARROWEST)) {
			deepest = Math.max(deepest, addBoxes(child, left));
			left += child.ns / zoomed.ns;
		}
		return deepest;
	}

	function zoomTo(node) {
		zoomed = node;
		nodes.clear();
		area.replaceChildren();
		for (let above = node.parent; above; above = above.parent)
			addBox(above, 0, 1);
		area.style.height = (addBoxes(node, 0) + 1) * FLAME_ROW_PIXELS + "px";
		status.textContent = describe(node);
	}

	function neighbour(node, key) {
		const shown = parent => widestFirst(parent).filter(child => nodes.has(child.box));
		const row = node.parent ? shown(node.parent) : [node];

		return { ArrowUp: node.parent, ArrowDown: shown(node)[0],
			ArrowLeft: row[row.indexOf(node) - 1], ArrowRight: row[row.indexOf(node) + 1] }[key];
	}

	function choose(node) {
		zoomTo(node);
		node.box.focus({ preventScroll: true });
	}

	area.addEventListener("click", event => nodes.has(event.target) && choose(nodes.get(event.target)));
	area.addEventListener("keydown", event => {
		if (event.key === "Escape")
			choose(root);
		if (!event.key.startsWith("Arrow"))
			return;
		event.preventDefault();
		neighbour(nodes.get(event.target), event.key)?.box.focus();
	});
	for (const type of ["focusin", "mouseover"])
		area.addEventListener(type, event => status.textContent = event.target.title || status.textContent);
	if (root.ns)
		zoomTo(root);
}

if (flames)
	drawFlames(document.querySelector("#flames .flames"), document.querySelector("#flames .choice"));
