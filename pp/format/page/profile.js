// The profile as opreport wrote it into the page: see html.c.

/**
 * @typedef {object} Gaps What one run's counts of an event leave out.
 * @property {number} lost
 * @property {number} damaged
 * @property {number} expired
 * @property {number} throttled_ns
 * @property {number} unsampled_ns
 *
 * @typedef {object} ProfileEvent
 * @property {string} name No other event has it.
 * @property {boolean} timed Weights are nanoseconds, and otherwise events.
 * @property {boolean} weighted Samples differ in weight.
 * @property {boolean} stacks
 * @property {Gaps[]} gaps By side.
 *
 * @typedef {object} Run
 * @property {string} name
 * @property {number} start Seconds since 1970; less than a billion, and it is perf's own clock.
 * @property {number} buckets How much of the timeline it covers.
 * @property {number} repetitions With --runs. Weights are their means, and samples their sums.
 *
 * @typedef {"user" | "kernel" | "jit" | "language" | "other"} Kind
 *
 * @typedef {object} Profile
 * @property {Run[]} runs By side: one, or the two of a comparison.
 * @property {number} sigmas A change of fewer standard deviations is noise.
 * @property {number} step Seconds in a bucket of the timeline.
 * @property {ProfileEvent[]} events
 * @property {string[]} processes
 * @property {string[]} states
 * @property {string[]} images
 * @property {{ name: string[], kind: Kind[], image: number[] }} functions
 * @property {number} truncated The function that marks a truncated stack, or NONE.
 * @property {{ place: string[], text: string[] }} [lines] With --source.
 */

const NONE = -1;
const ROOT = 0;

/** @param {string} id */
const embedded = (id) => document.getElementById(id)?.textContent ?? "";

/** @type {Profile} */
const profile = JSON.parse(embedded("profile"));
const comparing = profile.runs.length === 2;
const bucketCount = Math.max(...profile.runs.map((run) => run.buckets));

/** @param {number} fn */
const nameOf = (fn) => profile.functions.name[fn];
/** @param {number} fn */
const imageOf = (fn) => profile.images[profile.functions.image[fn]];

/** Reads packed numbers: five bits to a character, the lowest first; 32 marks that more follow. */
class Unpacker {
	at = 0;

	/** @param {string} text */
	constructor(text) {
		this.text = text;
	}

	next() {
		let digit = this.text.charCodeAt(this.at++) - 63;
		if (digit < 32) return digit;
		let value = 0;
		let scale = 1;
		for (; digit >= 32; scale *= 32, digit = this.text.charCodeAt(this.at++) - 63)
			value += (digit - 32) * scale;
		return value + digit * scale;
	}

	/** A length, and then that many numbers. */
	column() {
		const values = new Int32Array(this.next());
		for (let i = 0; i < values.length; i++) values[i] = this.next();
		return values;
	}
}

/** The tree of stacks. A node comes after its parent. */
const tree = (() => {
	const packed = new Unpacker(embedded("tree"));
	const parent = packed.column().map((distance, node) => node - distance);
	const fn = packed.column();
	// With --source, counts are of sites: a node, and a line of its function or NONE.
	const siteNode = packed.column();
	const siteLine = packed.column().map((line) => line - 1);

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
		outermost[node] = active[fn[node]]++ === 0 ? 1 : 0;
		let next = firstChild[node];
		for (; !next && node; node = parent[node]) {
			active[fn[node]]--;
			next = sibling[node];
		}
		node = next;
	}
	return { parent, fn, size, firstChild, sibling, outermost, siteNode, siteLine };
})();

const packedCounts = embedded("counts");

/** Counts that differ only in their stack. They stay packed, and are read for each selection. */
class Block {
	/** @param {Unpacker} packed Is left at the next block. */
	constructor(packed) {
		this.event = packed.next();
		this.side = packed.next();
		this.process = packed.next();
		this.state = packed.next() - 1;
		this.bucket = packed.next() - 1;
		this.samples = packed.next();
		this.repetitions = profile.runs[this.side].repetitions;
		this.weight = packed.next() / this.repetitions;
		this.period = packed.next();
		const length = packed.next();
		this.start = packed.at;
		this.end = packed.at += length;
	}

	/** @param {(place: number, samples: number, weight: number) => void} visit */
	forEach(visit) {
		const packed = new Unpacker(packedCounts);
		packed.at = this.start;
		for (let place = 0; packed.at < this.end; ) {
			const step = packed.next();
			place += step >>> 1;
			const samples = step & 1 ? packed.next() : 1;
			const weight = this.period ? samples * this.period : packed.next();
			visit(place, samples, weight / this.repetitions);
		}
	}
}

/** @type {Block[]} */
const blocks = [];
for (const packed = new Unpacker(packedCounts); packed.at < packedCounts.length; )
	blocks.push(new Block(packed));
