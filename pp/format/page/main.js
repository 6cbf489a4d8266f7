// The page's state, and the controls that change it.

const state = { event: 0, process: -1, range: null, zoom: [] };
const currentEvent = () => profile.events[state.event] ?? { name: "", sides: [] };
let selection, functions, root, marked;

const flame = new FlameGraph({
	onZoom(box) {
		state.zoom = box.path;
		showFlame();
	},
	onPoint: showDetails,
});
const timeline = new Timeline({ onSelect: (range) => select({ range }) });
const table = new FunctionTable({
	onPick(fn) {
		byId("search").value = `^${nameOf(fn).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
		search();
	},
});

function showDetails(box = flame.zoomed) {
	byId("details").replaceChildren(
		element("b", nameOf(box.fn)),
		element("span", describe(box.tally, selection.all, currentEvent())),
		element("span", imageOf(box.fn), "image"),
	);
}

function showFlame() {
	flame.show(root.follow(state.zoom), marked);
	showDetails();
}

/** What the graph leaves out, for the whole of the event. */
function showCaveats() {
	const items = currentEvent().sides.flatMap((side, index) => {
		const prefix = profile.comparison ? ["before: ", "after: "][index] : "";
		const share = (name, part, whole) =>
			element("li", `${prefix}${formatShare(part, whole)} ${name}`, part ? "notable" : "");
		const time = (name, ns) =>
			ns ? [element("li", `${prefix}${formatSeconds(ns / 1e9)} ${name}`, "notable")] : [];
		const taken = side.samples + side.lost + side.damaged + side.expired;
		return [
			share("lost", side.lost, taken),
			share("truncated", side.truncated, side.samples),
			...["damaged", "expired"].filter((k) => side[k]).map((k) => share(k, side[k], taken)),
			...time("throttled", side.throttled_ns),
			...time("not sampled", side.unsampled_ns),
		];
	});
	byId("caveats").replaceChildren(...items);
}

/** A name matches if it holds the text, or fits it as a regular expression. */
function matcher(text) {
	const literal = (name) => name.includes(text);
	try {
		const pattern = new RegExp(text, text === text.toLowerCase() ? "i" : "");
		return (name) => literal(name) || pattern.test(name);
	} catch {
		return literal;
	}
}

function search() {
	const text = byId("search").value;
	marked = text ? profile.functions.name.map(matcher(text)) : null;
	if (marked) marked[tree.fn[ROOT]] = false;
	byId("matched").textContent = marked
		? `Matched: ${describe(selection.covered(marked), selection.all, currentEvent())}`
		: "";
	table.show(functions.filter((row) => !marked || marked[row.fn]), selection.all, currentEvent());
	showFlame();
}

function select(changes) {
	selection = new Selection(Object.assign(state, changes));
	functions = selection.functions();
	root = byId("inverted").checked ? CallerBox.root(selection) : new CalleeBox(selection);
	byId("summary").textContent = selection.all.size
		? `${currentEvent().name}: ${describe(selection.all, selection.all, currentEvent())}`
		: "No samples";
	showCaveats();
	timeline.show(selection.timeline, state.range);
	search();
}

function reset() {
	byId("search").value = "";
	select({ range: null, zoom: [] });
}

/** The processes that have samples of the current event, busiest first. They name the page. */
function listProcesses() {
	const { event, process, samples } = profile.counts;
	const totals = new Map();
	process.forEach((id, i) => {
		if (event[i] === state.event) totals.set(id, (totals.get(id) ?? 0) + samples[i]);
	});
	const options = document.createDocumentFragment();
	options.append(new Option("all", -1));
	const busiest = [...totals].sort((a, b) => b[1] - a[1]);
	for (const [id, total] of busiest)
		options.append(new Option(`${profile.processes[id]}: ${formatCount(total)}`, id));
	byId("process").replaceChildren(options);

	const names = busiest.map(([id]) => profile.processes[id]);
	const title = names.length > 2 ? [names[0], `${formatCount(names.length - 1)} others`] : names;
	document.title = byId("title").textContent = title.join(" and ") || "Profile";
}

byId("legend").hidden = !profile.comparison;
profile.events.forEach(({ name }, index) => byId("event").append(new Option(name, index)));
byId("event").onchange = ({ target }) => {
	select({ event: +target.value, process: -1 });
	listProcesses();
};
byId("process").onchange = ({ target }) => select({ process: +target.value });
byId("inverted").onchange = () => select({ zoom: [] });
byId("search").oninput = search;
byId("reset").onclick = reset;
addEventListener("keydown", (event) => {
	if (event.key === "Escape") reset();
	if (event.key === "/" && event.target !== byId("search")) {
		event.preventDefault();
		byId("search").focus();
	}
});
addEventListener("resize", () => {
	timeline.paint(state.range);
	showFlame();
});
listProcesses();
select({});
