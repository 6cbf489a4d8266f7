// The profile as opreport wrote it (see html.c), and the sums over a selection of it.

const profile = JSON.parse(document.getElementById("profile").textContent);
const ROOT = 0;

/** What was sampled somewhere: before and after in a comparison, else only "after". */
class Tally {
	samples = [0, 0];
	cost = [0, 0];

	add(sums, node) {
		for (let side = 0; side < 2; side++) {
			this.samples[side] += sums.samples[2 * node + side];
			this.cost[side] += sums.cost[2 * node + side];
		}
		return this;
	}

	get size() {
		return this.cost[0] + this.cost[1];
	}

	get difference() {
		return this.cost[1] - this.cost[0];
	}

	/** The same test as in compare.c: each side's count is taken to be Poisson. */
	get significant() {
		const variance = (side) => this.cost[side] ** 2 / (this.samples[side] || 1);
		return Math.abs(this.difference) > profile.sigmas * Math.sqrt(variance(0) + variance(1));
	}
}

/** The tree of stacks. A node comes after its parent. */
const tree = (() => {
	const { parent, fn } = profile.nodes;
	const size = parent.length;
	const firstChild = new Int32Array(size);
	const sibling = new Int32Array(size);
	for (let node = size - 1; node > ROOT; node--) {
		sibling[node] = firstChild[parent[node]];
		firstChild[parent[node]] = node;
	}

	// Only a function's outermost call adds to its total, so that recursion counts once.
	const outermost = new Uint8Array(size);
	const active = new Int32Array(profile.functions.name.length);
	for (let node = firstChild[ROOT]; node; ) {
		outermost[node] = active[fn[node]]++ === 0;
		let next = firstChild[node];
		for (; !next && node; node = parent[node]) {
			active[fn[node]]--;
			next = sibling[node];
		}
		node = next;
	}
	return { parent, fn, size, firstChild, sibling, outermost };
})();

const nameOf = (fn) => profile.functions.name[fn];
const imageOf = (fn) => profile.images[profile.functions.image[fn]] ?? "";

/** The samples of one event, in one process or all (-1), and in a range of buckets or all (null). */
class Selection {
	constructor({ event, process, range }) {
		const sums = () => ({
			samples: new Float64Array(2 * tree.size),
			cost: new Float64Array(2 * tree.size),
		});
		this.self = sums();
		this.total = sums();
		this.timeline = new Float64Array(profile.time.buckets);

		const counts = profile.counts;
		for (let i = 0; i < counts.node.length; i++) {
			if (counts.event[i] !== event || (process >= 0 && counts.process[i] !== process))
				continue;
			const bucket = counts.bucket[i];
			if (bucket >= 0) this.timeline[bucket] += counts.cost[i];
			if (range && (bucket < range[0] || bucket > range[1])) continue;
			const at = 2 * counts.node[i] + counts.side[i];
			this.self.samples[at] += counts.samples[i];
			this.self.cost[at] += counts.cost[i];
		}
		for (const measure of ["samples", "cost"]) {
			const total = this.total[measure];
			total.set(this.self[measure]);
			for (let at = total.length - 1; at > 1; at--)
				total[2 * tree.parent[at >> 1] + (at & 1)] += total[at];
		}
		this.all = new Tally().add(this.total, ROOT);
	}

	static isEmpty(sums, node) {
		return sums.samples[2 * node] + sums.samples[2 * node + 1] === 0;
	}

	/** A row for each function that is on any stack. */
	functions() {
		const rows = [];
		for (let node = 1; node < tree.size; node++) {
			if (Selection.isEmpty(this.total, node)) continue;
			const fn = tree.fn[node];
			rows[fn] ??= { fn, self: new Tally(), total: new Tally() };
			rows[fn].self.add(this.self, node);
			if (tree.outermost[node]) rows[fn].total.add(this.total, node);
		}
		return rows.filter(Boolean);
	}

	/** The samples that have any of the marked functions on their stack. */
	covered(marked) {
		const tally = new Tally();
		const inside = new Uint8Array(tree.size);
		for (let node = 1; node < tree.size; node++) {
			inside[node] = inside[tree.parent[node]] || marked[tree.fn[node]];
			if (inside[node]) tally.add(this.self, node);
		}
		return tally;
	}
}

/** A frame of the graph. Its children are worked out when they are first wide enough to draw. */
class Box {
	#children;

	constructor(selection, parent, fn) {
		Object.assign(this, { selection, parent, fn, tally: new Tally() });
		this.depth = parent ? parent.depth + 1 : 0;
	}

	get children() {
		const byName = (a, b) => (nameOf(a.fn) < nameOf(b.fn) ? -1 : 1);
		return (this.#children ??= this.expand().sort(byName));
	}

	get path() {
		const path = [];
		for (let box = this; box.parent; box = box.parent) path.push(box.fn);
		return path.reverse();
	}

	/** The box at the end of path, or as far along it as this selection goes. */
	follow(path) {
		let box = this;
		for (const fn of path) {
			const next = box.children.find((child) => child.fn === fn);
			if (!next) break;
			box = next;
		}
		return box;
	}
}

/** Its children are the functions that it calls. */
class CalleeBox extends Box {
	constructor(selection, parent = null, node = ROOT) {
		super(selection, parent, tree.fn[node]);
		this.node = node;
		this.tally.add(selection.total, node);
	}

	expand() {
		const boxes = [];
		for (let node = tree.firstChild[this.node]; node; node = tree.sibling[node])
			if (!Selection.isEmpty(this.selection.total, node))
				boxes.push(new CalleeBox(this.selection, this, node));
		return boxes;
	}
}

/** Its children are its callers. It follows each of its stacks outward from the leaf. */
class CallerBox extends Box {
	leaves = [];
	next = [];

	static root(selection) {
		const box = new CallerBox(selection, null, tree.fn[ROOT]);
		for (let node = 1; node < tree.size; node++)
			if (!Selection.isEmpty(selection.self, node)) box.take(node, node);
		return box;
	}

	take(leaf, next) {
		this.leaves.push(leaf);
		this.next.push(next);
		this.tally.add(this.selection.self, leaf);
	}

	expand() {
		const boxes = new Map();
		this.next.forEach((node, i) => {
			if (node === ROOT) return;
			const fn = tree.fn[node];
			let box = boxes.get(fn);
			if (!box) boxes.set(fn, (box = new CallerBox(this.selection, this, fn)));
			box.take(this.leaves[i], tree.parent[node]);
		});
		return [...boxes.values()];
	}
}
