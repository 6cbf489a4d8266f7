// Joins the parts. A control only changes the view; render() then makes the whole page agree with it.

/**
 * A function that runs again only when one of its arguments has changed.
 * @type {<A extends unknown[], R>(compute: (...args: A) => R) => (...args: A) => R}
 */
function cached(compute) {
	/** @type {{ args: unknown[], result: ReturnType<typeof compute> } | undefined} */
	let last;
	return (...args) => {
		if (!last || args.some((arg, i) => arg !== last?.args[i]))
			last = { args, result: compute(...args) };
		return last.result;
	};
}

/** A run of changes to one of these, such as typing, is one step for Back. */
const CONTINUOUS = ["search", "range"];

let { view, unknown } = parseAddress(location.hash);
let lastChanged = "";

/** @type {Navigate} */
function navigate(changes) {
	const before = formatAddress(view);
	view = { ...view, ...changes };
	unknown = [];
	render();
	if (changes.picked !== undefined) flame.reveal(changes.picked);

	const address = formatAddress(view);
	if (address === before && address === (location.hash || "#")) return;
	const changed = Object.keys(changes)[0];
	const continues = changed === lastChanged && CONTINUOUS.includes(changed);
	lastChanged = changed;
	if (continues) history.replaceState(null, "", address);
	else history.pushState(null, "", address);
}

const flame = new FlameGraph(navigate);
const timeline = new Timeline(navigate);
const table = new FunctionTable(navigate);
const panel = new FunctionPanel(navigate);
const searchField = byId("search", HTMLInputElement);
const invertedBox = byId("inverted", HTMLInputElement);

const select = cached(
	/** @type {(event: number, process: number, state: number, first?: number, last?: number) => Subset} */
	(event, process, state, first, last = 0) => {
		const range = first === undefined ? null : between(first, last);
		const subset = new Subset({ event, process, state, range });
		showHeading(subset);
		showGaps(subset);
		showPickers(subset);
		return subset;
	},
);

/** The functions that match, or null if there is no valid search. */
const search = cached(
	/** @type {(subset: Subset, text: string) => Uint8Array | null} */
	(subset, text) => {
		const found = text ? searchFunctions(text) : { error: "" };
		const output = byId("matched", HTMLElement);
		searchField.setAttribute("aria-invalid", `${"error" in found && text !== ""}`);
		if ("error" in found) {
			output.textContent = found.error;
			return null;
		}
		output.textContent = found.count
			? `Matched: ${describe(subset.covered(found.marked), subset)}`
			: "No function matches";
		return found.marked;
	},
);

const graphRoot = cached(Box.root);
const showTable = cached(table.show.bind(table));
const showPanel = cached(panel.show.bind(panel));

function render() {
	const subset = select(view.event, view.process, view.state, view.range?.[0], view.range?.[1]);
	if (searchField.value !== view.search) searchField.value = view.search;
	invertedBox.checked = view.inverted;
	const matched = search(subset, view.search);
	const marked =
		view.picked === NONE
			? matched
			: Uint8Array.from(profile.functions.name, (_, fn) => +(fn === view.picked));

	showNotices(subset, view, unknown, navigate);
	showKey(subset, marked !== null);
	timeline.show(subset.filter);
	flame.show(subset, graphRoot(subset, view.inverted, view.focus).follow(view.zoom), marked);
	showTable(subset, matched, view.sort);
	table.mark(view.picked);
	showPanel(subset, view.picked);
}

function reset() {
	navigate({ ...FIRST_VIEW, event: view.event });
	flame.viewport.scrollTop = 0;
	scrollTo(0, 0);
}

function repaint() {
	timeline.paint();
	flame.layOut();
	flame.paint();
	table.fit();
	panel.reserveRoom();
}

for (const member of ["event", "process", "state"]) {
	const picker = byId(member, HTMLSelectElement);
	picker.onchange = () => {
		const next = { ...view, [member]: +picker.value };
		// The process is kept across events; a state only where the new event has states.
		const hasStates = blocks.some(({ event, state }) => event === next.event && state !== NONE);
		navigate({ [member]: +picker.value, ...(!hasStates && { state: NONE }) });
	};
}
invertedBox.onchange = () => navigate({ inverted: invertedBox.checked, zoom: [] });
searchField.oninput = () => navigate({ search: searchField.value, picked: NONE });
byId("reset", HTMLButtonElement).onclick = reset;
// Each drag, and each visit to the search field, starts a new step.
for (const type of ["pointerdown", "focusin"]) addEventListener(type, () => (lastChanged = ""));
addEventListener("keydown", (event) => {
	if (event.key === "Escape") reset();
	if (event.key === "/" && event.target !== searchField) {
		event.preventDefault();
		searchField.focus();
	}
});
addEventListener("popstate", () => {
	({ view, unknown } = parseAddress(location.hash));
	lastChanged = "";
	render();
});
addEventListener("resize", repaint);
matchMedia("(prefers-color-scheme: dark)").onchange = repaint;
showRuns();
render();
