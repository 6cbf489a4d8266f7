// Cost over time. Dragging selects a range of buckets; a click outside it selects all again.

class Timeline {
	canvas = byId("timeline");

	constructor({ onSelect }) {
		const { buckets, step } = profile.time;
		byId("time").hidden = buckets === 0;
		byId("duration").textContent = formatSeconds(buckets * step);

		let anchor = null;
		const span = (event) => [anchor, event].map((at) => this.bucketAt(at)).sort((a, b) => a - b);
		this.canvas.onpointerdown = (event) => (anchor = event);
		addEventListener("pointermove", (event) => anchor && this.paint(span(event)));
		addEventListener("pointerup", (event) => {
			if (!anchor) return;
			const range = span(event);
			const clicked = Math.abs(event.clientX - anchor.clientX) < 3;
			anchor = null;
			onSelect(clicked && this.range ? null : range);
		});
	}

	bucketAt({ clientX }) {
		const { left, width } = this.canvas.getBoundingClientRect();
		const bucket = Math.floor(((clientX - left) / width) * profile.time.buckets);
		return Math.max(0, Math.min(profile.time.buckets - 1, bucket));
	}

	show(costs, range) {
		Object.assign(this, { costs, range });
		this.paint(range);
	}

	paint(range) {
		const { clientWidth, clientHeight } = this.canvas;
		const context = prepareCanvas(this.canvas);
		const width = clientWidth / this.costs.length;
		const scale = (clientHeight - 4) / Math.max(1, ...this.costs);
		context.fillStyle = getComputedStyle(this.canvas).getPropertyValue("--accent");
		this.costs.forEach((cost, bucket) => {
			context.globalAlpha = range && (bucket < range[0] || bucket > range[1]) ? 0.2 : 0.75;
			context.fillRect(bucket * width, clientHeight, width > 3 ? width - 1 : width, -cost * scale);
		});
		const at = (bucket) => formatSeconds(bucket * profile.time.step);
		byId("range").textContent = range
			? `${at(range[0])} to ${at(range[1] + 1)}`
			: "Drag to select a range";
	}
}
