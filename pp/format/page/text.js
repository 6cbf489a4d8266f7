// Numbers as text, and text as elements. Names never pass through the HTML parser.

const byId = (id) => document.getElementById(id);

function element(tag, text, className = "") {
	return Object.assign(document.createElement(tag), { textContent: text, className });
}

const formatCount = (count) => Math.round(count).toLocaleString("en-US");
const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
const formatSeconds = (seconds) => `${+seconds.toFixed(3)} s`;

/** CPU time for a clock, else a number of events. */
function formatCost(cost, event) {
	if (!event.clock) return formatCount(cost);
	return cost < 1e9 ? `${+(cost / 1e6).toFixed(1)} ms` : `${(cost / 1e9).toFixed(2)} s`;
}

function formatChange(tally) {
	if (!tally.significant) return "unchanged";
	if (!tally.cost[0]) return "new";
	const percent = (100 * tally.difference) / tally.cost[0];
	return `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`;
}

function describe(tally, all, event) {
	const [before, after] = tally.cost.map((cost) => formatCost(cost, event));
	if (profile.comparison) return `${before} \u2192 ${after}, ${formatChange(tally)}`;
	const share = formatShare(tally.size, all.size);
	return `${formatCount(tally.samples[1])} samples, ${share}, ${after}${event.clock ? "" : " events"}`;
}

/** Size a canvas for the screen's density, and return a context that draws in CSS pixels. */
function prepareCanvas(canvas) {
	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = canvas.clientHeight * devicePixelRatio;
	const context = canvas.getContext("2d");
	context.scale(devicePixelRatio, devicePixelRatio);
	return context;
}
