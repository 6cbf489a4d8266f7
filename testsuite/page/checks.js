// Appended to a page by cli/html.sh. Each check works the controls, and reads what a user would see.

function check(run) {
	try {
		run();
		document.title = "passed";
	} catch (error) {
		document.title = error.stack.replaceAll("\n", " ");
	}
}

const find = (selector) => document.querySelector(selector);
const texts = (selector, within = document) =>
	[...within.querySelectorAll(selector)].map((node) => node.textContent);
const tableRows = () => [...document.querySelectorAll("tbody tr")].map((row) => texts("td", row));
const details = () => texts("#details > *").slice(0, 2).join(": ");

function expect(got, want) {
	if (JSON.stringify(got) !== JSON.stringify(want))
		throw new Error(`got ${JSON.stringify(got)}, not ${JSON.stringify(want)}`);
}

/** Send an event to the point that is the share x of the way across, and y pixels down. */
function send(selector, type, x, y) {
	const { left, top, width } = find(selector).getBoundingClientRect();
	const at = { clientX: left + x * width, clientY: top + y, bubbles: true };
	find(selector).dispatchEvent(new PointerEvent(type, at));
}

const middleOfRow = (depth) => (depth + 0.5) * FlameGraph.ROW;

function frameAt(x, depth) {
	send("#flame", "mousemove", x, middleOfRow(depth));
	return details();
}

function enter(selector, value, type = "change") {
	find(selector).value = value;
	find(selector).dispatchEvent(new Event(type));
}

function hostileNames() {
	expect(tableRows()[0][4], "\x3c/script>");
	expect(frameAt(0.1, 2), "\x3c/script>: 2 samples, 50.00%, 2 ms");
	expect(document.images.length, 0);
	expect(texts("#process option")[1], "\x3c!--\x3cscript> (100): 3");
}

function controls() {
	expect(texts("#caveats li"), ["20.00% lost", "20.00% truncated"]);
	expect(tableRows()[0], ["60", "60.00%", "60", "60.00%", "visit", "/bin/app"]);
	expect(tableRows()[2], ["10", "10.00%", "50", "50.00%", "walk", "/bin/app"]); // Recursion counts once.
	document.querySelectorAll("th button")[2].click();
	expect(tableRows()[0][4], "main");

	expect(frameAt(0.9, 2), "write: 30 samples, 30.00%, 30 ms");
	send("#flame", "click", 0.5, middleOfRow(2));
	expect(frameAt(0.9, 2), "walk: 50 samples, 50.00%, 50 ms");
	find("#flame").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
	expect(details(), "walk: 40 samples, 40.00%, 40 ms");
	find("#reset").click();

	enter("#search", "^w", "input");
	expect(texts("#matched"), ["Matched: 80 samples, 80.00%, 80 ms"]);
	expect(tableRows().length, 2);
	enter("#search", "[trunc", "input");
	expect(texts("#matched"), ["Matched: 20 samples, 20.00%, 20 ms"]);
	find("#reset").click();

	find("#inverted").click();
	expect(frameAt(0.1, 1), "visit: 60 samples, 60.00%, 60 ms");
	expect(frameAt(0.5, 2), "walk: 40 samples, 40.00%, 40 ms");
	find("#inverted").click();

	send("#timeline", "pointerdown", 0.9, 5);
	send("#timeline", "pointerup", 0.6, 5);
	expect(texts("#range"), ["2 s to 4 s"]);
	expect(details(), "all: 50 samples, 100.00%, 50 ms");
	enter("#process", 1);
	expect(details(), "all: 20 samples, 100.00%, 20 ms");
	enter("#event", 1);
	expect(frameAt(0.5, 2), "touch: 7 samples, 100.00%, 7 events");
}

function comparison() {
	const tint = (x) => {
		const canvas = find("#flame");
		const y = middleOfRow(2) * devicePixelRatio;
		const [red, , blue] = canvas.getContext("2d").getImageData(x * canvas.width, y, 1, 1).data;
		return Math.abs(red - blue) < 15 ? "grey" : red > blue ? "red" : "blue";
	};
	expect([0.2, 0.4, 0.9].map(tint), ["blue", "grey", "red"]);
	expect(frameAt(0.9, 2), "slower: 1.00 s \u2192 2.00 s, +100.0%");
	expect(frameAt(0.4, 2), "same: 1.00 s \u2192 1.03 s, unchanged");
	expect(tableRows().at(-1).slice(0, 3), ["1.00 s", "500 ms", "-50.0%"]);
}

function empty() {
	expect(texts("#summary"), ["No samples"]);
	expect(tableRows(), []);
}

function manyStacks() {
	expect(frameAt(0.95, 2), "f9: 10,000 samples, 10.00%, 10.00 s");
	expect(flame.rows.flat().length < 2000, true); // What is drawn depends on the window.
	send("#flame", "click", 0.955, middleOfRow(3));
	expect(frameAt(0.05, 4), "f0: 100 samples, 0.10%, 100 ms");
	find("#inverted").click();
	expect(frameAt(0.5, 1), "leaf: 100,000 samples, 100.00%, 100.00 s");
}
