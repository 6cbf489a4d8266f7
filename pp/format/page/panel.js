// The panel at the foot of the window: the picked function's callers, callees and hot lines.

class FunctionPanel {
	static MOST_PARTS = 200;

	panel = byId("panel", HTMLElement);

	/** @param {Navigate} navigate */
	constructor(navigate) {
		this.navigate = navigate;
		byId("close", HTMLButtonElement).onclick = () => navigate({ picked: NONE });
	}

	/**
	 * @param {Subset} subset
	 * @param {number} fn Or NONE, to hide the panel.
	 */
	show(subset, fn) {
		this.panel.hidden = fn === NONE;
		if (fn === NONE) return this.reserveRoom();

		const row = subset.functions.find((row) => row.fn === fn);
		const name = byId("picked", HTMLElement);
		name.textContent = nameOf(fn);
		name.title = `${nameOf(fn)}\n${imageOf(fn)}`;
		byId("picked-cost", HTMLElement).textContent = row
			? `Total: ${describe(row.total, subset)}. Self: ${describe(row.self, subset)}.`
			: "No samples in this selection.";
		for (const inverted of [false, true])
			byId(inverted ? "graph-callers" : "graph-callees", HTMLButtonElement).onclick = () => {
				this.navigate({ focus: fn, inverted, zoom: [] });
				scrollTo(0, 0);
			};

		const { callers, callees, lines } = subset.neighbours(fn);
		const none = subset.event?.stacks ? "None" : "Not recorded";
		/** @param {number} other */
		const link = (other) => {
			const button = element("button", nameOf(other), "link");
			button.onclick = () => {
				this.navigate({ picked: other });
				name.focus();
			};
			return [button];
		};
		this.list("callers", callers, subset, none, link);
		this.list("callees", callees, subset, none, link);

		const source = profile.lines;
		const noLines = source
			? "None: no time of its own, or no debug information"
			: "Write the page with --source to see them";
		this.list("lines", lines, subset, noLines, (line) => [
			element("span", source?.place[line], "aside"),
			element("code", source?.text[line]),
		]);
		this.reserveRoom();
	}

	/**
	 * @param {string} id
	 * @param {Part[]} parts
	 * @param {Subset} subset
	 * @param {string} otherwise For an empty list.
	 * @param {(index: number) => HTMLElement[]} label
	 */
	list(id, parts, subset, otherwise, label) {
		const items = parts.slice(0, FunctionPanel.MOST_PARTS).map(({ index, tally }) => {
			const figure = comparing
				? element("span", formatChange(tally, subset), `number ${changeTone(tally, subset)}`)
				: element("span", formatShare(tally.size, subset.all.size), "number");
			const item = element("li");
			const labels = label(index);
			item.append(figure, ...labels);
			item.title = [...labels.map((part) => part.textContent), describe(tally, subset)].join("\n");
			return item;
		});
		const left = parts.length - items.length;
		if (left) items.push(element("li", `and ${formatCount(left)} more`, "aside"));
		if (!parts.length) items.push(element("li", otherwise, "aside"));
		const list = byId(id, HTMLElement);
		list.replaceChildren(...items);
		list.scrollTop = 0;
	}

	/** So that what is scrolled into view does not end up behind the panel. */
	reserveRoom() {
		document.documentElement.style.setProperty("--panel", `${this.panel.offsetHeight}px`);
	}
}
