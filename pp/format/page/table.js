// Self and total cost for each function, sorted by any column.

class FunctionTable {
	static PAGE = 100;

	table = byId("functions");

	constructor({ onPick }) {
		this.onPick = onPick;
		this.columns = [
			...this.measures("Self", (row) => row.self),
			...this.measures("Total", (row) => row.total),
			{ title: "Function", style: "name", key: (row) => nameOf(row.fn) },
			{ title: "Image", style: "image", key: (row) => imageOf(row.fn) },
		];
		for (const column of this.columns) {
			column.header = this.table.tHead.rows[0].appendChild(element("th", "", column.style));
			column.header.appendChild(element("button", column.title)).onclick = () => {
				this.descending = column === this.sorted ? !this.descending : column.style === "number";
				this.sorted = column;
				this.sort();
			};
		}
		this.sorted = this.columns[profile.comparison ? 2 : 0];
		this.descending = true;
		byId("more").onclick = () => this.extend();
	}

	measures(title, tallyOf) {
		const column = (suffix, key, text) => ({
			title: title + suffix,
			style: "number",
			key: (row) => key(tallyOf(row)),
			text: (row) => text(tallyOf(row)),
		});
		const cost = (suffix, side) =>
			column(suffix, (t) => t.cost[side], (t) => formatCost(t.cost[side], this.event));
		if (profile.comparison)
			return [
				cost(" before", 0),
				cost(" after", 1),
				column(" change", (t) => (t.significant ? t.difference : 0), formatChange),
			];
		return [
			column("", (t) => t.samples[1], (t) => formatCount(t.samples[1])),
			column(" %", (t) => t.size, (t) => formatShare(t.size, this.all.size)),
		];
	}

	show(rows, all, event) {
		Object.assign(this, { rows, all, event });
		this.sort();
	}

	sort() {
		const { key } = this.sorted;
		const sign = this.descending ? -1 : 1;
		const compare = (a, b) => (a > b) - (a < b);
		const bySize = (a, b) => b.self.size - a.self.size || b.total.size - a.total.size;
		this.rows.sort((a, b) => sign * compare(key(a), key(b)) || bySize(a, b));
		for (const { header } of this.columns) header.ariaSort = null;
		this.sorted.header.ariaSort = this.descending ? "descending" : "ascending";
		this.table.tBodies[0].replaceChildren();
		this.extend();
	}

	extend() {
		const body = this.table.tBodies[0];
		for (const row of this.rows.slice(body.rows.length, body.rows.length + FunctionTable.PAGE)) {
			const line = body.insertRow();
			line.append(...this.columns.map((c) => element("td", (c.text ?? c.key)(row), c.style)));
			line.title = nameOf(row.fn);
			line.onclick = () => this.onPick(row.fn);
		}
		const left = this.rows.length - body.rows.length;
		byId("more").hidden = left === 0;
		byId("more").textContent = `Show more (${formatCount(left)} left)`;
	}
}
