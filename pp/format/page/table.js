// Self and total cost for each function, sorted by any column.

/**
 * @typedef {object} Column
 * @property {string} id For the address.
 * @property {string} title
 * @property {string} style
 * @property {number} width In pixels; the function's name has what the others leave.
 * @property {number} priority Where the window is narrow, the lowest is left out first.
 * @property {(row: FunctionRow, subset: Subset) => string} text
 * @property {(row: FunctionRow, subset: Subset) => number | string | null} key Numbers are sorted
 *     largest first and text alphabetically. Null comes last, in the reverse order too.
 * @property {(row: FunctionRow, subset: Subset) => string} [tone] A class for the cell.
 * @property {string} [hint]
 */

/** @type {(tally: Tally, subset: Subset) => string} */
const changeTone = (tally, subset) =>
	subset.verdict(tally) !== "changed" ? "aside" : tally.difference > 0 ? "slower" : "faster";

/** @type {(measure: "self" | "total", title: string, priority: number) => Column[]} */
function measureColumns(measure, title, priority) {
	/** @template T @typedef {(tally: Tally, subset: Subset) => T} Of */
	/**
	 * @param {string} suffix
	 * @param {number} rank Added to the measure's priority.
	 * @param {Of<number | null>} key
	 * @param {Of<string>} text
	 * @returns {Column}
	 */
	const column = (suffix, rank, key, text) => ({
		id: `${measure} ${suffix}`.trim().replace(" ", "-").replace("%", "share"),
		title: `${title} ${suffix}`.trim(),
		style: "number",
		width: comparing ? 112 : 100,
		priority: priority + rank,
		key: (row, subset) => key(row[measure], subset),
		text: (row, subset) => text(row[measure], subset),
	});
	if (!comparing)
		return [
			column("", 0, (t) => t.size, formatAmount),
			column("%", 4, (t) => t.size, (t, subset) => formatShare(t.size, subset.all.size)),
		];

	/** @type {(suffix: string, side: number) => Column} */
	const cost = (suffix, side) =>
		column(suffix, 0, (t) => t.weight(side), (t, subset) => formatWeight(t.weight(side), subset));
	/** @type {(key: (tally: Tally) => number) => Of<number | null>} */
	const ifChanged = (key) => (t, subset) => (subset.verdict(t) === "changed" ? key(t) : null);
	/** @type {Of<string>} */
	const signed = (t, subset) =>
		subset.verdict(t) === "changed"
			? (t.difference > 0 ? "+" : "-") + formatWeight(Math.abs(t.difference), subset)
			: "";
	/** @type {Column["tone"]} */
	const tone = (row, subset) => changeTone(row[measure], subset);
	return [
		cost("before", 0),
		cost("after", 1),
		{
			...column("diff", 2, ifChanged((t) => Math.abs(t.difference)), signed),
			tone,
			hint: "After less before. Sorted by size, whether more or less.",
		},
		{ ...column("change", 4, ifChanged((t) => t.difference / t.weight(0)), formatChange), tone },
	];
}

/** @type {(id: string, title: string, width: number, of: (fn: number) => string) => Column} */
const textColumn = (id, title, width, of) => ({
	id,
	title,
	style: id,
	width,
	priority: width ? 0 : Infinity,
	key: (row) => of(row.fn),
	text: (row) => of(row.fn),
});

const COLUMNS = [
	...measureColumns("self", "Self", 2),
	...measureColumns("total", "Total", 1),
	textColumn("name", "Function", 0, nameOf),
	textColumn("image", "Image", 220, (fn) => imageOf(fn).replace(/^\/.*\//, "")),
];

class FunctionTable {
	static PAGE = 100;
	static DEFAULT_SORT = comparing ? "self-diff" : "self";

	table = byId("functions", HTMLTableElement);
	body = this.table.tBodies[0];
	more = byId("more", HTMLButtonElement);
	/** @type {Subset | null} */
	subset = null;
	/** @type {FunctionRow[]} */
	rows = [];
	sorted = COLUMNS[0];
	reversed = false;
	picked = NONE;

	/** @param {Navigate} navigate */
	constructor(navigate) {
		const heading = this.table.createTHead().insertRow();
		for (const column of COLUMNS) {
			const cell = heading.appendChild(element("th", "", column.style));
			cell.style.width = column.width ? `${column.width}px` : "";
			const button = cell.appendChild(element("button", column.title));
			button.title = column.hint ?? "";
			button.onclick = () => {
				const sort = column === this.sorted && !this.reversed ? `-${column.id}` : column.id;
				navigate({ sort: sort === FunctionTable.DEFAULT_SORT ? "" : sort });
			};
		}
		this.more.onclick = () => this.extend();

		/** @param {Event} event */
		const lineOf = ({ target }) => (target instanceof Element ? target.closest("tr") : null);
		/** @param {HTMLTableRowElement} line */
		const pick = (line) => {
			const { fn } = this.rows[line.sectionRowIndex];
			navigate({ picked: fn === this.picked ? NONE : fn });
			this.focus(line.sectionRowIndex);
		};
		this.body.onclick = (event) => {
			const line = lineOf(event);
			if (line) pick(line);
		};
		this.body.onkeydown = (event) => {
			const line = lineOf(event);
			const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };
			const step = { ...steps, Home: -Infinity, Enter: 0, " ": 0 }[event.key];
			if (!line || step === undefined) return;
			event.preventDefault();
			if (step) this.focus(line.sectionRowIndex + step);
			else pick(line);
		};
	}

	/**
	 * @param {Subset} subset
	 * @param {Uint8Array | null} matched By function: whether to list it.
	 * @param {string} sort
	 */
	show(subset, matched, sort) {
		/** @param {string} id */
		const find = (id) => COLUMNS.find((column) => column.id === id);
		this.subset = subset;
		this.reversed = sort.startsWith("-");
		this.sorted = find(sort.replace(/^-/, "")) ?? find(FunctionTable.DEFAULT_SORT) ?? COLUMNS[0];

		const ascending = (this.sorted.style !== "number") !== this.reversed;
		const keyed = subset.functions
			.filter((row) => !matched || matched[row.fn])
			.map((row) => ({ row, key: this.sorted.key(row, subset) }));
		/** @type {(a: number | string | null, b: number | string | null) => number} */
		const compare = (a, b) => {
			if (a === null || b === null) return +(a === null) - +(b === null);
			return (+(a > b) - +(a < b)) * (ascending ? 1 : -1);
		};
		keyed.sort(
			(a, b) =>
				compare(a.key, b.key) ||
				b.row.self.size - a.row.self.size ||
				b.row.total.size - a.row.total.size,
		);
		this.rows = keyed.map(({ row }) => row);

		this.table.querySelectorAll("th").forEach((cell, i) => {
			if (COLUMNS[i] !== this.sorted) cell.removeAttribute("aria-sort");
			else cell.setAttribute("aria-sort", ascending ? "ascending" : "descending");
		});
		this.body.replaceChildren();
		this.extend();
	}

	/** Leave columns out until the names have room. The one that is sorted by stays. */
	fit() {
		const room = this.table.parentElement?.clientWidth ?? 0;
		let spare = room - Math.min(360, 0.45 * room) - this.sorted.width;
		const hidden = new Set();
		for (const column of [...COLUMNS].sort((a, b) => b.priority - a.priority))
			if (column !== this.sorted && column.width && (spare -= column.width) < 0)
				hidden.add(column.priority);
		for (const line of this.table.rows)
			COLUMNS.forEach((column, i) => {
				line.cells[i].hidden = column !== this.sorted && hidden.has(column.priority);
			});
	}

	extend() {
		const { subset, body } = this;
		if (!subset) return;
		for (const row of this.rows.slice(body.rows.length, body.rows.length + FunctionTable.PAGE)) {
			const line = body.insertRow();
			for (const { text, style, tone } of COLUMNS)
				line.append(element("td", text(row, subset), `${style} ${tone?.(row, subset) ?? ""}`));
			line.title = `${nameOf(row.fn)}\n${imageOf(row.fn)}`;
			line.tabIndex = line.sectionRowIndex ? -1 : 0;
		}
		const left = this.rows.length - body.rows.length;
		this.more.hidden = left === 0;
		this.more.textContent = `Show more (${formatCount(left)} left)`;
		this.mark(this.picked);
		this.fit();
	}

	/** @param {number} picked A function, or NONE. */
	mark(picked) {
		this.picked = picked;
		for (const line of this.body.rows)
			line.setAttribute("aria-selected", `${this.rows[line.sectionRowIndex].fn === picked}`);
	}

	/**
	 * The table is one stop for Tab: only the row that last had the focus can get it again.
	 * @param {number} index
	 */
	focus(index) {
		if (index >= this.body.rows.length) this.extend();
		const line = this.body.rows[Math.max(0, Math.min(this.body.rows.length - 1, index))];
		for (const other of this.body.rows) other.tabIndex = other === line ? 0 : -1;
		line.focus({ preventScroll: true });
		line.scrollIntoView({ block: "nearest" });
	}
}
