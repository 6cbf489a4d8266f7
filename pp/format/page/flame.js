// The flame graph, root at the top. Only what is in sight and wide enough to see is drawn.

/** @typedef {{ box: Box, x: number, width: number }} Placed */

class FlameGraph {
	static ROW = 18;
	static NARROWEST = 0.5;
	static STRIP = 3;
	/** How many of its callers stay in sight above a zoomed frame. */
	static CONTEXT = 2;

	canvas = byId("flame", HTMLCanvasElement);
	viewport = byId("viewport", HTMLElement);
	/** @type {Placed[][]} By depth, from left to right. */
	rows = [];
	/** @type {Placed | null} */
	pointed = null;
	/** @type {{ subset: Subset, zoomed: Box, marked: Uint8Array | null } | null} */
	shown = null;

	/** @param {Navigate} navigate */
	constructor(navigate) {
		this.viewport.onscroll = () => this.paint();
		this.canvas.onmousemove = (event) => this.point(this.under(event));
		this.canvas.onmouseleave = () => this.point(null);
		this.canvas.onclick = (event) => {
			const placed = this.under(event);
			if (placed) navigate({ zoom: placed.box.path });
		};
		this.canvas.onkeydown = (event) => {
			if (event.key === "Enter" && this.pointed) navigate({ zoom: this.pointed.box.path });
			if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
			event.preventDefault();
			this.move(event.key);
		};
	}

	/**
	 * @param {Subset} subset
	 * @param {Box} zoomed Gets the whole width.
	 * @param {Uint8Array | null} marked By function: whether to highlight it.
	 */
	show(subset, zoomed, marked) {
		const moved = zoomed.path.join() !== this.shown?.zoomed.path.join();
		this.shown = { subset, zoomed, marked };
		this.layOut();
		if (moved) this.viewport.scrollTop = (zoomed.depth - FlameGraph.CONTEXT) * FlameGraph.ROW;
		this.paint();
	}

	layOut() {
		if (!this.shown) return;
		const { zoomed } = this.shown;
		const width = this.canvas.clientWidth;
		this.rows = [];
		for (let box = zoomed.parent; box; box = box.parent)
			this.rows[box.depth] = [{ box, x: 0, width }];

		const scale = width / (zoomed.tally.size || 1);
		for (let row = [{ box: zoomed, x: 0, width }]; row.length; ) {
			this.rows.push(row);
			/** @type {Placed[]} */
			const below = [];
			for (let { box: parent, x } of row)
				for (const box of parent.children) {
					const width = box.tally.size * scale;
					if (width >= FlameGraph.NARROWEST) below.push({ box, x, width });
					x += width;
				}
			row = below;
		}
		byId("extent", HTMLElement).style.height = `${this.rows.length * FlameGraph.ROW}px`;
		this.canvas.style.height = `${this.viewport.clientHeight}px`;
		this.pointed = null;
		this.showDetails();
	}

	/** @param {MouseEvent} event */
	under({ clientX, clientY }) {
		const { left, top } = this.canvas.getBoundingClientRect();
		const depth = Math.floor((clientY - top + this.viewport.scrollTop) / FlameGraph.ROW);
		const at = clientX - left;
		return this.rows[depth]?.find(({ x, width }) => x <= at && at < x + width) ?? null;
	}

	/** @param {Placed | null} placed */
	point(placed) {
		if (placed === this.pointed) return;
		this.pointed = placed;
		this.showDetails();
		this.paint();
	}

	showDetails() {
		if (!this.shown) return;
		const { fn, tally } = this.pointed?.box ?? this.shown.zoomed;
		byId("details", HTMLElement).replaceChildren(
			element("b", nameOf(fn)),
			element("span", describe(tally, this.shown.subset)),
			element("span", [describeStates(tally), imageOf(fn)].filter(Boolean).join("; "), "aside"),
		);
	}

	/** @param {string} key An arrow. */
	move(key) {
		const from = this.pointed ?? this.rows[this.shown?.zoomed.depth ?? 0][0];
		const { depth, parent } = from.box;
		const row = this.rows[depth];
		const to =
			{
				ArrowLeft: row[row.indexOf(from) - 1],
				ArrowRight: row[row.indexOf(from) + 1],
				ArrowUp: this.rows[depth - 1]?.find(({ box }) => box === parent),
				ArrowDown: this.rows[depth + 1]?.find(({ box }) => box.parent === from.box),
			}[key] ?? from;
		this.scrollTo(to.box.depth);
		this.point(to);
	}

	/** @param {number} depth */
	scrollTo(depth) {
		const top = depth * FlameGraph.ROW;
		const least = top + FlameGraph.ROW - this.viewport.clientHeight;
		this.viewport.scrollTop = Math.min(top, Math.max(least, this.viewport.scrollTop));
	}

	/**
	 * Scroll to a function's widest frame, if it has one that is drawn.
	 * @param {number} fn
	 */
	reveal(fn) {
		const frames = this.rows.flat().filter(({ box }) => box.fn === fn);
		if (frames.length) this.scrollTo(frames.reduce((a, b) => (b.width > a.width ? b : a)).box.depth);
	}

	paint() {
		if (!this.shown) return;
		const { ROW } = FlameGraph;
		const { subset, zoomed, marked } = this.shown;
		const theme = getComputedStyle(this.canvas);
		const [ink, rule] = ["--ink", "--rule"].map((name) => theme.getPropertyValue(name));
		const context = prepareCanvas(this.canvas);
		context.font = "11px monospace";
		context.strokeStyle = ink;
		const letter = context.measureText("m").width;
		const top = this.viewport.scrollTop;
		const last = Math.ceil((top + this.viewport.clientHeight) / ROW);
		for (const placed of this.rows.slice(Math.floor(top / ROW), last).flat()) {
			const { box, x } = placed;
			const y = box.depth * ROW - top;
			const width = placed.width > 3 ? placed.width - 1 : placed.width;
			// The callers of the zoomed frame are not to scale, and take the page's own colours.
			const plain = box.depth < zoomed.depth && !marked?.[box.fn];
			context.fillStyle = marked?.[box.fn] ? MATCH : plain ? rule : frameColour(box, subset);
			context.fillRect(x, y, width, ROW - 1);
			if (!plain && width > 3)
				paintStates(context, box.tally, x, y + ROW - 1, width, FlameGraph.STRIP);
			if (placed === this.pointed) context.strokeRect(x + 0.5, y + 0.5, width - 1, ROW - 2);

			const room = Math.floor((width - 6) / letter);
			if (room < 3) continue;
			const name = nameOf(box.fn);
			context.fillStyle = plain ? ink : FRAME_TEXT;
			const label = name.length > room ? `${name.slice(0, room - 1)}\u2026` : name;
			context.fillText(label, x + 3, y + ROW - 6, width - 5);
		}
	}
}

/**
 * A strip, standing on `bottom`, that splits a tally by state. One state alone needs none.
 * @type {(context: CanvasRenderingContext2D, tally: Tally, x: number, bottom: number,
 *         width: number, height: number) => void}
 */
function paintStates(context, tally, x, bottom, width, height) {
	const { states } = tally;
	if (states.length < 2) return;
	for (const [state, weight] of states) {
		const part = (width * weight) / tally.size;
		context.fillStyle = stateColour(state);
		context.fillRect(x, bottom - height, part, height);
		x += part;
	}
}
