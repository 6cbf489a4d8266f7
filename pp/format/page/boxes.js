// The frames of the flame graph, top-down or inverted, for all stacks or for one function's.

/** A frame. Its children are worked out when it is first wide enough to draw. */
class Box {
	tally = new Tally();
	/** @type {Box[] | undefined} */
	#children;

	/**
	 * @param {Box | null} parent
	 * @param {number} fn
	 * @param {Float64Array} sums By node.
	 */
	constructor(parent, fn, sums) {
		this.parent = parent;
		this.fn = fn;
		this.sums = sums;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
	}

	/**
	 * The top of the graph.
	 * @param {Subset} subset
	 * @param {boolean} inverted
	 * @param {number} focus A function, or NONE for all stacks.
	 * @returns {Box}
	 */
	static root(subset, inverted, focus) {
		if (inverted && focus === NONE) {
			const box = new CallerBox(null, tree.fn[ROOT], subset.self);
			for (let node = 1; node < tree.size; node++)
				if (!isEmpty(subset.self, node)) box.take(node, node);
			return box;
		}
		const Top = inverted ? CallerBox : CalleeBox;
		const box = new Top(null, focus === NONE ? tree.fn[ROOT] : focus, subset.total);
		for (const node of focus === NONE ? [ROOT] : subset.outermostCalls(focus))
			box.take(node, tree.parent[node]);
		return box;
	}

	/** @returns {Box[]} */
	expand() {
		return [];
	}

	/** @returns {Box[]} */
	get children() {
		return (this.#children ??= this.expand().sort((a, b) => (nameOf(a.fn) < nameOf(b.fn) ? -1 : 1)));
	}

	/** The functions from the top of the graph, which is left out, down to this one. */
	get path() {
		const path = [];
		for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) path.push(box.fn);
		return path.reverse();
	}

	/**
	 * The box at the end of a path, or as far along it as there are samples.
	 * @param {number[]} path
	 */
	follow(path) {
		let box = /** @type {Box} */ (this);
		for (const fn of path) {
			const next = box.children.find((child) => child.fn === fn);
			if (!next) break;
			box = next;
		}
		return box;
	}
}

/** Its children are the functions that it calls. It merges several nodes of one function. */
class CalleeBox extends Box {
	/** @type {number[]} */
	nodes = [];

	/** @param {number} node */
	take(node) {
		this.nodes.push(node);
		this.tally.add(this.sums, node);
	}

	expand() {
		/** @type {Map<number, CalleeBox>} */
		const boxes = new Map();
		for (const parent of this.nodes)
			for (let node = tree.firstChild[parent]; node; node = tree.sibling[node]) {
				if (isEmpty(this.sums, node)) continue;
				const fn = tree.fn[node];
				let box = boxes.get(fn);
				if (!box) boxes.set(fn, (box = new CalleeBox(this, fn, this.sums)));
				box.take(node);
			}
		return [...boxes.values()];
	}
}

/** Its children are its callers. It follows each of its stacks outward from the node counted. */
class CallerBox extends Box {
	/** @type {number[]} */
	counted = [];
	/** @type {number[]} */
	next = [];

	/** @type {(counted: number, next: number) => void} */
	take(counted, next) {
		this.counted.push(counted);
		this.next.push(next);
		this.tally.add(this.sums, counted);
	}

	expand() {
		/** @type {Map<number, CallerBox>} */
		const boxes = new Map();
		this.next.forEach((node, i) => {
			if (node === ROOT) return;
			const fn = tree.fn[node];
			let box = boxes.get(fn);
			if (!box) boxes.set(fn, (box = new CallerBox(this, fn, this.sums)));
			box.take(this.counted[i], tree.parent[node]);
		});
		return [...boxes.values()];
	}
}
