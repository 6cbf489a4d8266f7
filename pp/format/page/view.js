// The view: all that the user has chosen. It is kept in the address, after the "#", so that
// reload, Back and a copied link restore it. The address names things rather than numbering them,
// and so still holds when the page is written again from another recording.

/**
 * @typedef {object} Choices
 * @property {boolean} inverted
 * @property {string} search
 * @property {number} picked The function whose callers and callees are listed, or NONE.
 * @property {number} focus The function at the top of the graph, or NONE.
 * @property {number[]} zoom The path from there to the frame that has the whole width.
 * @property {string} sort A column's id, after a "-" if its order is reversed; "" for the default.
 *
 * @typedef {Filter & Choices} View
 * @typedef {(changes: Partial<View>) => void} Navigate
 */

/** operf stores events in the order of their names. Time is what a reader looks at first. */
const firstEvent = Math.max(
	0,
	profile.events.findIndex(({ timed }, i) => timed && blocks.some(({ event }) => event === i)),
);

/** @type {Readonly<View>} */
const FIRST_VIEW = {
	event: firstEvent,
	process: NONE,
	state: NONE,
	range: null,
	inverted: false,
	search: "",
	picked: NONE,
	focus: NONE,
	zoom: [],
	sort: "",
};

/**
 * The 32-bit FNV-1a hash of a text.
 * @param {string} text
 */
function hashOf(text) {
	let hash = 0x811c9dc5;
	for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
	return hash >>> 0;
}

/** Short ids for functions, made from their names: a path of C++ names is too long for a link. */
class FunctionIds {
	/** @type {string[]} */
	#ids = [];
	/** @type {Map<string, number>} */
	#functions = new Map();

	#fill() {
		for (let fn = this.#ids.length; fn < profile.functions.name.length; fn++) {
			let id = hashOf(`${nameOf(fn)}\n${imageOf(fn)}`).toString(36);
			while (this.#functions.has(id)) id += "_";
			this.#ids.push(id);
			this.#functions.set(id, fn);
		}
	}

	/** @param {number} fn */
	idOf(fn) {
		if (fn === NONE) return "";
		this.#fill();
		return this.#ids[fn];
	}

	/** @param {string | null} id */
	find(id) {
		if (!id) return NONE;
		this.#fill();
		return this.#functions.get(id) ?? NONE;
	}
}

const functionIds = new FunctionIds();

/** @param {View} view */
function formatAddress(view) {
	const { event, range } = view;
	/** @param {number} bucket */
	const seconds = (bucket) => +(bucket * profile.step).toFixed(9);
	const fields = {
		event: event === firstEvent ? "" : profile.events[event].name,
		process: profile.processes[view.process],
		state: profile.states[view.state],
		time: range ? `${seconds(range[0])}..${seconds(range[1] + 1)}` : "",
		inverted: view.inverted ? "1" : "",
		search: view.search,
		function: functionIds.idOf(view.picked),
		focus: functionIds.idOf(view.focus),
		zoom: view.zoom.map((fn) => functionIds.idOf(fn)).join("."),
		sort: view.sort,
	};
	return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

/**
 * @param {string} text "FROM..TO", in seconds.
 * @returns {BucketRange | null}
 */
function parseRange(text) {
	const [from, to] = text.split("..").map((seconds) => parseFloat(seconds) / profile.step);
	const slack = 1e-6; // For the rounding of a step such as 0.1.
	const first = Math.max(0, Math.floor(from + slack));
	const last = Math.min(bucketCount, Math.ceil(to - slack)) - 1;
	return first <= last ? [first, last] : null;
}

/**
 * The view that an address stands for, and the names of its fields that fit nothing here.
 * @param {string} hash
 * @returns {{ view: View, unknown: string[] }}
 */
function parseAddress(hash) {
	const fields = new URLSearchParams(hash.slice(1));
	/** @param {string} name */
	const field = (name) => fields.get(name) ?? "";
	const found = {
		event: profile.events.findIndex(({ name }) => name === field("event")),
		process: profile.processes.indexOf(field("process")),
		state: profile.states.indexOf(field("state")),
		time: parseRange(field("time")),
		function: functionIds.find(field("function")),
		focus: functionIds.find(field("focus")),
	};
	const zoom = field("zoom").split(".").map((id) => functionIds.find(id));
	return {
		view: {
			event: found.event === NONE ? firstEvent : found.event,
			process: found.process,
			state: found.state,
			range: found.time,
			inverted: field("inverted") === "1",
			search: field("search"),
			picked: found.function,
			focus: found.focus,
			zoom: zoom.includes(NONE) ? zoom.slice(0, zoom.indexOf(NONE)) : zoom,
			sort: field("sort"),
		},
		unknown: Object.entries(found)
			.filter(([name, value]) => field(name) && (value ?? NONE) === NONE)
			.map(([name]) => name),
	};
}
