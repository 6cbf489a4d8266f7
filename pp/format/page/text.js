// Numbers as text, and text as elements. Names never pass through the HTML parser.

/** @type {<T extends HTMLElement>(id: string, type: new () => T) => T} */
function byId(id, type) {
	const found = document.getElementById(id);
	if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
	return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 */
function element(tag, text = "", className = "") {
	return Object.assign(document.createElement(tag), { textContent: text, className });
}

/**
 * Size a canvas for the screen's density, and return a context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
function prepareCanvas(canvas) {
	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = canvas.clientHeight * devicePixelRatio;
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	context.scale(devicePixelRatio, devicePixelRatio);
	return context;
}

const groupedDigits = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} count */
const formatCount = (count) => groupedDigits.format(count);

/** @type {(count: number, noun: string) => string} */
const formatPlural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(part: number, whole: number) => string} */
const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;

/**
 * A point on the timeline, or a length of it.
 * @param {number} seconds
 */
function formatSeconds(seconds) {
	if (seconds < 3600) return `${+seconds.toFixed(3)} s`;
	const whole = Math.round(seconds);
	const parts = {
		d: Math.floor(whole / 86400),
		h: Math.floor(whole / 3600) % 24,
		min: Math.floor(whole / 60) % 60,
		s: whole % 60,
	};
	return Object.entries(parts)
		.flatMap(([unit, count]) => (count ? [`${count} ${unit}`] : []))
		.join(" ");
}

/** @type {(weight: number, subset: Subset) => string} */
function formatWeight(weight, { event }) {
	if (!event?.timed) return formatCount(weight);
	if (weight && weight < 1e5) return `${+(weight / 1e3).toFixed(1)} \u00b5s`;
	if (weight < 1e9) return `${+(weight / 1e6).toFixed(1)} ms`;
	return weight < 1e12 ? `${(weight / 1e9).toFixed(2)} s` : `${formatCount(weight / 1e9)} s`;
}

/**
 * One figure for a tally: its samples where all weigh the same, and otherwise its weight.
 * @type {(tally: Tally, subset: Subset) => string}
 */
function formatAmount(tally, subset) {
	if (comparing)
		return [0, 1].map((side) => formatWeight(tally.weight(side), subset)).join(" \u2192 ");
	return subset.event?.weighted ? formatWeight(tally.size, subset) : formatCount(tally.samples(0));
}

/** @type {(tally: Tally, subset: Subset) => string} */
function formatChange(tally, subset) {
	const verdict = subset.verdict(tally);
	if (verdict === "ended") return "run ended";
	if (verdict === "noise") return tally.size ? "within noise" : "";
	if (!tally.weight(0)) return "new";
	const percent = (100 * tally.difference) / tally.weight(0);
	return `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`;
}

/** @type {(tally: Tally, subset: Subset) => string} */
function describe(tally, subset) {
	if (comparing)
		return [formatAmount(tally, subset), formatChange(tally, subset)].filter(Boolean).join(", ");
	const weight = formatWeight(tally.size, subset) + (subset.event?.timed ? "" : " events");
	const share = formatShare(tally.size, subset.all.size);
	const samples = formatPlural(tally.samples(0), "sample");
	return (subset.event?.weighted ? [weight, share, samples] : [samples, share, weight]).join(", ");
}

/** @param {Tally} tally */
const describeStates = (tally) =>
	tally.states
		.sort((a, b) => b[1] - a[1])
		.map(([state, weight]) => `${+((100 * weight) / tally.size).toFixed(1)}% ${state}`)
		.join(", ");
