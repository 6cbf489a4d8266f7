// Sums over the samples that the pickers and the timeline select.

/**
 * @typedef {[first: number, last: number]} BucketRange
 *
 * @typedef {object} Filter
 * @property {number} event
 * @property {number} process Or NONE, for all.
 * @property {number} state Or NONE, for all.
 * @property {BucketRange | null} range
 *
 * @typedef {{ fn: number, self: Tally, total: Tally }} FunctionRow
 * @typedef {{ index: number, tally: Tally }} Part A function or a line, and its share of something.
 */

const SIDES = profile.runs.length;
/** A comparison is coloured by change, and so does without the split by state. */
const STATES = comparing ? 0 : profile.states.length;
/** An array of sums has, for each item: samples and weight by side, then weight by state. */
const STRIDE = 2 * SIDES + STATES;

/** @param {number} items */
const newSums = (items) => new Float64Array(STRIDE * items);

/** @type {(sums: Float64Array, item: number) => boolean} */
const isEmpty = (sums, item) =>
	sums[STRIDE * item] === 0 && sums[STRIDE * item + 2 * (SIDES - 1)] === 0;

/** @type {(to: Float64Array, toItem: number, from: Float64Array, fromItem: number) => void} */
function addSums(to, toItem, from, fromItem) {
	for (let i = 0; i < STRIDE; i++) to[STRIDE * toItem + i] += from[STRIDE * fromItem + i];
}

/** What was sampled in one frame, function or line. */
class Tally {
	/** @type {number[]} */
	#values = new Array(STRIDE).fill(0);

	/** @type {(sums: Float64Array, item: number) => Tally} */
	add(sums, item) {
		for (let i = 0; i < STRIDE; i++) this.#values[i] += sums[STRIDE * item + i];
		return this;
	}

	/** @param {Block} block */
	addBlock({ side, state, samples, weight }) {
		this.#values[2 * side] += samples;
		this.#values[2 * side + 1] += weight;
		if (STATES && state !== NONE) this.#values[2 * SIDES + state] += weight;
	}

	/** @param {number} side */
	samples(side) {
		return this.#values[2 * side];
	}

	/** @param {number} side */
	weight(side) {
		return this.#values[2 * side + 1];
	}

	/** The states that have any weight, as [name, weight], in the picker's order. */
	get states() {
		return this.#values
			.slice(2 * SIDES)
			.map((weight, state) => /** @type {const} */ ([profile.states[state], weight]))
			.filter(([, weight]) => weight > 0);
	}

	/** The weight of both sides together. */
	get size() {
		return this.weight(0) + (comparing ? this.weight(1) : 0);
	}

	get difference() {
		return this.weight(1) - this.weight(0);
	}

	/** opreport's test for noise: each side's number of samples is taken to be Poisson. */
	get significant() {
		/** @param {number} side */
		const variance = (side) => this.weight(side) ** 2 / (this.samples(side) || 1);
		return Math.abs(this.difference) > profile.sigmas * Math.sqrt(variance(0) + variance(1));
	}
}

/** @type {(block: Block, filter: Filter) => boolean} */
const passes = (block, { event, process, state, range }) =>
	block.event === event &&
	(process === NONE || block.process === process) &&
	(state === NONE || block.state === state) &&
	(!range || (range[0] <= block.bucket && block.bucket <= range[1]));

/**
 * The filtered samples by one member of their blocks. No count is unpacked for this.
 * @type {(member: "process" | "state" | "bucket", filter: Filter) => Map<number, Tally>}
 */
function tallyBy(member, filter) {
	const tallies = new Map();
	for (const block of blocks) {
		if (block[member] === NONE || !passes(block, filter)) continue;
		if (!tallies.has(block[member])) tallies.set(block[member], new Tally());
		tallies.get(block[member]).addBlock(block);
	}
	return tallies;
}

/** Collects tallies by index, and lists them largest first. */
class Parts {
	/** @type {Map<number, Tally>} */
	#tallies = new Map();

	/** @type {(index: number, sums: Float64Array, item: number) => void} */
	add(index, sums, item) {
		this.#tallies.set(index, (this.#tallies.get(index) ?? new Tally()).add(sums, item));
	}

	/** @returns {Part[]} */
	list() {
		const parts = [...this.#tallies].map(([index, tally]) => ({ index, tally }));
		return parts.sort((a, b) => b.tally.size - a.tally.size);
	}
}

/** Self and total sums for each node of the tree. */
class Subset {
	/** @param {Filter} filter */
	constructor(filter) {
		this.filter = filter;
		/** @type {ProfileEvent | undefined} Missing only from a profile without any. */
		this.event = profile.events[filter.event];

		const places = newSums(profile.lines ? tree.siteNode.length : tree.size);
		for (const block of blocks) {
			if (!passes(block, filter)) continue;
			const sideAt = 2 * block.side;
			const stateAt = STATES && block.state !== NONE ? 2 * SIDES + block.state : 0;
			block.forEach((place, samples, weight) => {
				places[STRIDE * place + sideAt] += samples;
				places[STRIDE * place + sideAt + 1] += weight;
				if (stateAt) places[STRIDE * place + stateAt] += weight;
			});
		}
		this.sites = places;
		this.self = profile.lines ? newSums(tree.size) : places;
		tree.siteNode.forEach((node, site) => addSums(this.self, node, places, site));

		this.total = this.self.slice();
		for (let node = tree.size - 1; node > ROOT; node--)
			addSums(this.total, tree.parent[node], this.total, node);
		this.all = new Tally().add(this.total, ROOT);
		this.functions = this.#sumFunctions();

		/** The side whose run ends before the selected range does, or NONE. */
		this.endedSide = profile.runs.findIndex(
			(run) => comparing && filter.range && filter.range[1] >= run.buckets,
		);
	}

	/** A row for each function that is on any stack. */
	#sumFunctions() {
		const count = profile.functions.name.length;
		const [self, total] = [newSums(count), newSums(count)];
		for (let node = 1; node < tree.size; node++) {
			addSums(self, tree.fn[node], this.self, node);
			if (tree.outermost[node]) addSums(total, tree.fn[node], this.total, node);
		}
		/** @type {FunctionRow[]} */
		const rows = [];
		for (let fn = 0; fn < count; fn++)
			if (!isEmpty(total, fn))
				rows.push({ fn, self: new Tally().add(self, fn), total: new Tally().add(total, fn) });
		return rows;
	}

	/**
	 * Whether a tally of a comparison shows a change. Having no samples says nothing of a run
	 * that had ended.
	 * @param {Tally} tally
	 * @returns {"changed" | "noise" | "ended"}
	 */
	verdict(tally) {
		if (this.endedSide !== NONE && !tally.samples(this.endedSide)) return "ended";
		return tally.significant ? "changed" : "noise";
	}

	/**
	 * The samples that have any of the marked functions on their stack.
	 * @param {Uint8Array} marked By function.
	 */
	covered(marked) {
		const tally = new Tally();
		const inside = new Uint8Array(tree.size);
		for (let node = 1; node < tree.size; node++) {
			inside[node] = inside[tree.parent[node]] || marked[tree.fn[node]];
			if (inside[node] && !inside[tree.parent[node]]) tally.add(this.total, node);
		}
		return tally;
	}

	/** @param {number} fn */
	outermostCalls(fn) {
		const nodes = [];
		for (let node = 1; node < tree.size; node++)
			if (tree.fn[node] === fn && tree.outermost[node] && !isEmpty(this.total, node))
				nodes.push(node);
		return nodes;
	}

	/**
	 * Who calls a function, what it calls, and its own lines. A call that is repeated within one
	 * stack counts once.
	 * @param {number} fn
	 */
	neighbours(fn) {
		const [callers, callees, lines] = [new Parts(), new Parts(), new Parts()];
		for (let node = 1; node < tree.size; node++) {
			const parent = tree.parent[node];
			const [caller, callee] = [tree.fn[parent], tree.fn[node]];
			if ((caller !== fn && callee !== fn) || parent === ROOT) continue;
			if (isEmpty(this.total, node) || repeatsCall(node)) continue;
			if (callee === fn) callers.add(caller, this.total, node);
			if (caller === fn) callees.add(callee, this.total, node);
		}
		tree.siteLine.forEach((line, site) => {
			if (line !== NONE && tree.fn[tree.siteNode[site]] === fn && !isEmpty(this.sites, site))
				lines.add(line, this.sites, site);
		});
		return { callers: callers.list(), callees: callees.list(), lines: lines.list() };
	}
}

/**
 * Whether the call from a node's parent to it is also made further up the same stack.
 * @param {number} node
 */
function repeatsCall(node) {
	const { fn, parent, outermost } = tree;
	if (outermost[node]) return false;
	for (let above = parent[node]; above !== ROOT; above = parent[above])
		if (fn[above] === fn[node] && fn[parent[above]] === fn[parent[node]]) return true;
	return false;
}
