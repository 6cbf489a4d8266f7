// What a user can do to the page, and see on it. Nothing here reads the page's own variables.
"use strict";
const assert = require("node:assert/strict");
const path = require("node:path");

const ROW = 18; // The height of a frame.

/** Poll until it is so: Back, resizing and a change of theme take effect after they return. */
async function eventually(look, want) {
	for (const deadline = Date.now() + 20000; ; ) {
		try {
			return assert.deepEqual(await look(), want);
		} catch (error) {
			if (Date.now() > deadline) throw error;
			await new Promise((resolve) => setTimeout(resolve, 30));
		}
	}
}

class Page {
	constructor(browser, folder) {
		Object.assign(this, { browser, folder });
	}

	open(name, { hash = "", width, height } = {}) {
		return this.browser.open(`file://${path.join(this.folder, name)}.html${hash}`, width, height);
	}

	/** The text of each visible element that the selector finds. */
	texts(selector) {
		return this.browser.run(
			(selector) =>
				[...document.querySelectorAll(selector)]
					.filter((node) => node.tagName === "OPTION" || node.checkVisibility())
					.map((node) => (node.tagName === "OPTION" ? node.text : node.innerText).replace(/\s+/g, " ").trim()),
			selector,
		);
	}

	async text(selector) {
		return (await this.texts(selector)).join(" ");
	}

	/** The table's visible cells under one heading. */
	async column(title) {
		const index = await this.browser.run(
			(title) => [...document.querySelectorAll("th")].findIndex((cell) => cell.textContent === title),
			title,
		);
		return this.texts(`tbody td:nth-child(${index + 1})`);
	}

	async details() {
		return (await this.texts("#details > *")).slice(0, 2).join(": ");
	}

	/** Where an element is; of several, the first with this text. It is scrolled to unless `still`. */
	box(selector, text = null, still = false) {
		return this.browser.run(
			(selector, text, still) => {
				const node = [...document.querySelectorAll(selector)].find((n) => !text || n.textContent === text);
				if (!still) node.scrollIntoView({ block: "nearest" });
				return node.getBoundingClientRect();
			},
			selector,
			text,
			still,
		);
	}

	async click(selector, text) {
		const { x, y, width, height } = await this.box(selector, text);
		await this.browser.pointer({ x: x + width / 2, y: y + height / 2 }, "down", "up");
	}

	/** The point that is the share `across` of the way along the graph's `row`-th visible row. */
	async framePoint(across, row) {
		const { x, y, width } = await this.box("#flame");
		return { x: x + across * width, y: y + (row + 0.5) * ROW };
	}

	async frameAt(across, row) {
		await this.browser.pointer(await this.framePoint(across, row));
		return this.details();
	}

	async zoom(across, row) {
		await this.browser.pointer(await this.framePoint(across, row), "down", "up");
	}

	/** The colours, as [red, green, blue] over the page's background, of a rectangle of the graph. */
	pixels(across, top, width, height) {
		return this.browser.run(
			(across, top, width, height) => {
				const flame = document.querySelector("#flame");
				const context = new OffscreenCanvas(width, height).getContext("2d");
				context.fillStyle = getComputedStyle(document.body).backgroundColor;
				context.fillRect(0, 0, width, height);
				context.drawImage(flame, -Math.round(across * flame.width), -top);
				const { data } = context.getImageData(0, 0, width, height);
				return Array.from({ length: width * height }, (_, i) => [...data.slice(4 * i, 4 * i + 3)]);
			},
			across,
			top,
			width,
			height,
		);
	}

	async frameColour(across, row) {
		return (await this.pixels(across, row * ROW + 1, 1, 1))[0];
	}

	keyColour(label) {
		return this.browser.run((label) => {
			const item = [...document.querySelectorAll("#key li")].find((li) => li.textContent === label);
			return getComputedStyle(item, "::before").backgroundColor.match(/\d+/g).map(Number);
		}, label);
	}

	async drag(from, to) {
		const { x, y, width } = await this.box("#timeline");
		await this.browser.pointer({ x: x + from * width, y: y + 9 }, "down", { x: x + to * width, y: y + 9 }, "up");
	}

	/** Choose the option that starts with this text. A headless browser opens no list to click in. */
	choose(id, start) {
		return this.browser.run(
			(id, start) => {
				const picker = document.getElementById(id);
				picker.selectedIndex = [...picker.options].findIndex(({ text }) => text.startsWith(start));
				picker.dispatchEvent(new Event("change"));
			},
			id,
			start,
		);
	}

	/** Replace the search, and return what the page says of it. */
	async search(text) {
		await this.browser.run((text) => {
			document.querySelector("#search").select();
			document.querySelector("#search").focus();
			document.execCommand("insertText", false, text);
		}, text);
		return this.text("#matched");
	}

	/** Every control, and what is drawn under them. */
	async snapshot() {
		await this.browser.pointer({ x: 2, y: 2 });
		return this.browser.run(() => {
			const find = (selector) => document.querySelector(selector);
			return {
				pickers: [...document.querySelectorAll("option:checked")].map(({ text }) => text),
				inverted: find("#inverted").checked,
				search: find("#search").value,
				sort: find("th[aria-sort]").textContent + find("th[aria-sort]").ariaSort,
				shown: ["header", "#range", "#details", "tbody", "#panel:not([hidden])"].map((at) => find(at)?.innerText),
			};
		});
	}
}

module.exports = { Page, ROW, eventually };
