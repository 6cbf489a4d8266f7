// Weight over time, where a range is selected by dragging or with the arrow keys.

class Timeline {
	canvas = byId("timeline", HTMLCanvasElement);
	/** @type {Map<number, Tally>} By bucket. */
	tallies = new Map();
	/** @type {BucketRange | null} */
	range = null;
	/** The end of the range that stays while the arrow keys move the other. */
	anchor = 0;

	/** @param {Navigate} navigate */
	constructor(navigate) {
		byId("time", HTMLElement).hidden = bucketCount === 0;
		byId("duration", HTMLElement).textContent = formatSeconds(bucketCount * profile.step);

		/** @type {PointerEvent | null} */
		let pressed = null;
		/** @type {(from: PointerEvent, to: PointerEvent) => BucketRange} */
		const span = (from, to) => between(this.bucketAt(from), this.bucketAt(to));
		this.canvas.onpointerdown = (event) => (pressed = event.button === 0 ? event : null);
		addEventListener("pointermove", (event) => pressed && this.paint(span(pressed, event)));
		addEventListener("pointerup", (event) => {
			if (!pressed) return;
			const clicked = Math.abs(event.clientX - pressed.clientX) < 3;
			const range = clicked && this.range ? null : span(pressed, event);
			pressed = null;
			navigate({ range });
		});
		this.canvas.onkeydown = (event) => {
			const range = event.altKey || event.metaKey ? undefined : this.rangeAfter(event);
			if (range === undefined) return;
			event.preventDefault();
			navigate({ range });
		};
	}

	/** @param {PointerEvent} event */
	bucketAt({ clientX }) {
		const { left, width } = this.canvas.getBoundingClientRect();
		return clampBucket(Math.floor(((clientX - left) / width) * bucketCount));
	}

	/**
	 * A key moves the range, or with Shift one end of it. Undefined if the key means nothing here.
	 * @param {KeyboardEvent} event
	 * @returns {BucketRange | null | undefined}
	 */
	rangeAfter({ key, shiftKey }) {
		if (key === "Backspace" || key === "Delete") return null;
		const page = Math.ceil(bucketCount / 10);
		const steps = { ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page };
		const step = { ...steps, Home: -bucketCount, End: bucketCount }[key];
		if (!step) return undefined;
		if (!this.range) {
			this.anchor = key === "End" || (step < 0 && key !== "Home") ? bucketCount - 1 : 0;
			return [this.anchor, this.anchor];
		}
		const [first, last] = this.range;
		if (shiftKey) {
			if (this.anchor !== last) this.anchor = first;
			return between(this.anchor, clampBucket((this.anchor === first ? last : first) + step));
		}
		const shift = Math.max(-first, Math.min(bucketCount - 1 - last, step));
		return [first + shift, last + shift];
	}

	/** @param {Filter} filter */
	show(filter) {
		this.tallies = tallyBy("bucket", { ...filter, range: null });
		this.range = filter.range;
		this.paint();
	}

	paint(range = this.range) {
		const { clientWidth, clientHeight } = this.canvas;
		const theme = getComputedStyle(this.canvas);
		const context = prepareCanvas(this.canvas);
		const pitch = clientWidth / bucketCount;
		const width = (pitch > 3 ? pitch - 1 : pitch) / SIDES;
		const peaks = [...this.tallies.values()].map((t) => Math.max(t.weight(0), t.weight(SIDES - 1)));
		const scale = (clientHeight - 4) / Math.max(1, ...peaks);
		for (const [bucket, tally] of this.tallies) {
			context.globalAlpha = range && (bucket < range[0] || bucket > range[1]) ? 0.25 : 0.9;
			for (let side = 0; side < SIDES; side++) {
				const x = bucket * pitch + side * width;
				let bottom = clientHeight;
				/** @type {(colour: string, weight: number) => void} */
				const stack = (colour, weight) => {
					context.fillStyle = colour;
					context.fillRect(x, bottom, width, -weight * scale);
					bottom -= weight * scale;
				};
				const colour = theme.getPropertyValue(side < SIDES - 1 ? "--before" : "--accent");
				for (const [state, weight] of tally.states) stack(stateColour(state), weight);
				if (!tally.states.length) stack(colour, tally.weight(side));
			}
		}
		if (range) {
			context.globalAlpha = 1;
			context.strokeStyle = theme.getPropertyValue("--faint");
			const length = (range[1] + 1 - range[0]) * pitch;
			context.strokeRect(range[0] * pitch + 0.5, 0.5, length - 1, clientHeight - 1);
		}
		byId("range", HTMLElement).textContent = range
			? describeRange(range)
			: "Drag, or use the arrow keys and Shift, to select a range";
	}
}

/** @param {number} bucket */
const clampBucket = (bucket) => Math.max(0, Math.min(bucketCount - 1, bucket));

/** @type {(a: number, b: number) => BucketRange} */
const between = (a, b) => [Math.min(a, b), Math.max(a, b)];

/** @param {BucketRange} range */
const describeRange = ([first, last]) =>
	`${formatSeconds(first * profile.step)} to ${formatSeconds((last + 1) * profile.step)}`;
