// The flame graph, root at the top. Only what is in sight and wide enough to see is drawn.

class FlameGraph {
	static ROW = 18;
	static NARROWEST = 0.5;

	canvas = byId("flame");
	viewport = byId("viewport");
	rows = []; // By depth: { box, x, width }, from left to right.
	pointed = null;

	constructor({ onZoom, onPoint }) {
		this.onPoint = onPoint;
		this.viewport.onscroll = () => this.paint();
		this.canvas.onmousemove = (event) => this.point(this.under(event));
		this.canvas.onmouseleave = () => this.point(null);
		this.canvas.onclick = (event) => {
			const placed = this.under(event);
			if (placed) onZoom(placed.box);
		};
		this.canvas.onkeydown = (event) => {
			if (event.key === "Enter" && this.pointed) onZoom(this.pointed.box);
			if (!event.key.startsWith("Arrow")) return;
			event.preventDefault();
			this.move(event.key);
		};
	}

	/** Give the whole width to the box zoomed; marked, if not null, says which functions match. */
	show(zoomed, marked) {
		Object.assign(this, { zoomed, marked, pointed: null, rows: [] });
		const width = this.canvas.clientWidth;
		for (let box = zoomed.parent; box; box = box.parent)
			this.rows[box.depth] = [{ box, x: 0, width }];

		const scale = width / (zoomed.tally.size || 1);
		for (let row = [{ box: zoomed, x: 0, width }]; row.length; ) {
			this.rows.push(row);
			const below = [];
			for (let { box: parent, x } of row)
				for (const box of parent.children) {
					const width = box.tally.size * scale;
					if (width >= FlameGraph.NARROWEST) below.push({ box, x, width });
					x += width;
				}
			row = below;
		}
		byId("extent").style.height = `${this.rows.length * FlameGraph.ROW}px`;
		this.canvas.style.height = `${this.viewport.clientHeight}px`;
		this.paint();
	}

	under({ clientX, clientY }) {
		const { left, top } = this.canvas.getBoundingClientRect();
		const depth = Math.floor((clientY - top + this.viewport.scrollTop) / FlameGraph.ROW);
		const at = clientX - left;
		return this.rows[depth]?.find(({ x, width }) => x <= at && at < x + width) ?? null;
	}

	point(placed) {
		if (placed === this.pointed) return;
		this.pointed = placed;
		this.onPoint(placed?.box);
		this.paint();
	}

	move(key) {
		const from = this.pointed ?? this.rows[this.zoomed.depth][0];
		const { depth, parent } = from.box;
		const row = this.rows[depth];
		const to = {
			ArrowLeft: row[row.indexOf(from) - 1],
			ArrowRight: row[row.indexOf(from) + 1],
			ArrowUp: this.rows[depth - 1]?.find(({ box }) => box === parent),
			ArrowDown: this.rows[depth + 1]?.find(({ box }) => box.parent === from.box),
		}[key] ?? from;
		const top = to.box.depth * FlameGraph.ROW;
		const least = top + FlameGraph.ROW - this.viewport.clientHeight;
		this.viewport.scrollTop = Math.min(top, Math.max(least, this.viewport.scrollTop));
		this.point(to);
	}

	colour({ fn, tally }) {
		const grey = "hsl(214 8% 86%)";
		if (this.marked?.[fn]) return "hsl(292 75% 76%)";
		if (profile.comparison) {
			if (!tally.significant) return grey;
			const strength = Math.abs(tally.difference) / Math.max(...tally.cost);
			return `hsl(${tally.difference > 0 ? 4 : 214} 85% ${88 - 26 * Math.sqrt(strength)}%)`;
		}
		const kind = profile.functions.kind[fn];
		if (kind === "other") return grey;
		// A function keeps its shade from one profile to the next.
		let hash = 0;
		for (const letter of nameOf(fn)) hash = (hash * 31 + letter.codePointAt(0)) % 1009;
		const [hue, saturation] = { user: [14, 88], kernel: [178, 48], jit: [78, 52] }[kind];
		return `hsl(${hue + (hash % 32)} ${saturation}% ${(this.marked ? 82 : 68) + (hash % 7)}%)`;
	}

	paint() {
		const { ROW } = FlameGraph;
		const context = prepareCanvas(this.canvas);
		context.font = "11px monospace";
		const letter = context.measureText("m").width;
		const top = this.viewport.scrollTop;
		const last = Math.ceil((top + this.viewport.clientHeight) / ROW);
		for (const placed of this.rows.slice(Math.floor(top / ROW), last).flat()) {
			const { box, x, width } = placed;
			const y = box.depth * ROW - top;
			context.globalAlpha = box.depth < this.zoomed.depth ? 0.6 : 1;
			context.fillStyle = this.colour(box);
			context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
			if (placed === this.pointed) context.strokeRect(x + 0.5, y + 0.5, width - 2, ROW - 2);

			const room = Math.floor((width - 7) / letter);
			if (room < 3) continue;
			const name = nameOf(box.fn);
			context.fillStyle = "#1d2127";
			const label = name.length > room ? `${name.slice(0, room - 1)}\u2026` : name;
			context.fillText(label, x + 3, y + ROW - 5.5, width - 6);
		}
	}
}
