// The page as a user meets it. The profiles are described in cli/page.sh.
"use strict";
const assert = require("node:assert/strict");
const { ROW, eventually } = require("./page.js");

const same = assert.deepEqual;

/** Change everything that can be changed, and return how the page looked after each step. */
async function wander(page) {
	const looks = [await page.snapshot()];
	for (const step of [
		() => page.choose("process", "app (100)"),
		() => page.choose("event", "PAGE_FAULTS"),
		() => page.choose("event", "TIMER"),
		() => page.drag(0.1, 0.4),
		() => page.click("#inverted"),
		() => page.zoom(0.1, 1),
		() => page.search("w|&=#%"),
		() => page.click("th button", "Function"),
		() => page.click("td.name", "walk"),
	]) {
		await step();
		looks.push(await page.snapshot());
		assert.notDeepEqual(looks.at(-1), looks.at(-2));
	}
	return looks;
}

/** WCAG's contrast ratio between the lightest and the darkest of some colours. */
function contrast(colours) {
	const linear = (c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
	const lights = colours.map(([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b));
	return (Math.max(...lights) + 0.05) / (Math.min(...lights) + 0.05);
}

const tint = ([red, , blue]) => (Math.abs(red - blue) < 15 ? "grey" : red > blue ? "red" : "blue");

const alsoInFirefox = {
	async "reload, a copied link, Back and Forward restore the view"(page, browser) {
		await page.open("plain");
		const looks = await wander(page);
		const hash = await browser.run(() => location.hash);
		await browser.reload();
		await eventually(() => page.snapshot(), looks.at(-1));
		for (const look of looks.slice(0, -1).reverse()) {
			await browser.traverse(-1);
			await eventually(() => page.snapshot(), look);
		}
		await browser.traverse(1);
		await eventually(() => page.snapshot(), looks[1]);
		await page.open("plain", { hash });
		same(await page.snapshot(), looks.at(-1));
	},

	async "Back from another page leaves the controls agreeing with the graph"(page, browser) {
		await page.open("plain");
		await page.choose("event", "PAGE_FAULTS");
		await page.choose("process", "other");
		await page.click("#inverted");
		const look = await page.snapshot();
		same(look.pickers.slice(0, 2), ["PAGE_FAULTS", "other (200): 2"]);
		await browser.sendToTab("browsingContext.navigate", { url: `file://${page.folder}/empty.html`, wait: "complete" });
		await browser.run(() => void setTimeout(() => history.back()));
		await eventually(() => page.snapshot(), look);
	},
};

const tests = {
	async "zoom, inversion and the table show the profile's figures"(page, browser) {
		await page.open("plain");
		same(await page.texts("tbody tr:first-child td"), ["60", "60.00%", "60", "60.00%", "visit", "app"]);
		// Recursion counts once.
		same(await page.texts("tbody tr:nth-child(3) td"), ["10", "10.00%", "50", "50.00%", "walk", "app"]);
		await page.click("th button", "Total");
		same((await page.column("Function"))[0], "main");
		same(await page.frameAt(0.9, 2), "write: 30 samples, 30.00%, 30 ms");
		await page.zoom(0.5, 2);
		same(await page.frameAt(0.9, 2), "walk: 50 samples, 50.00%, 50 ms");
		await browser.press("Down");
		same(await page.details(), "walk: 40 samples, 40.00%, 40 ms");
		await page.click("#inverted");
		same(await page.frameAt(0.1, 1), "visit: 60 samples, 60.00%, 60 ms");
		same(await page.frameAt(0.5, 2), "walk: 40 samples, 40.00%, 40 ms");
	},

	async "typing a search is one step for Back"(page, browser) {
		await page.open("plain");
		await browser.press("/", ..."wal");
		same(await page.column("Function"), ["walk"]);
		await browser.traverse(-1);
		await eventually(async () => (await page.snapshot()).search, "");
	},

	async "a link that does not fit the profile says so"(page) {
		await page.open("plain", { hash: "#process=gone&time=9e9..x&zoom=a.b&sort=-what&event=PAGE_FAULTS" });
		assert.match(await page.text("#notices"), /not have the process .* not have the time /);
		same(await page.text("#summary"), "PAGE_FAULTS: 9 samples, 100.00%, 9 events");
	},

	async "the function's name is the last column to give way"(page, browser) {
		for (const name of ["plain", "comparison"]) {
			await page.open(name);
			for (const width of [1600, 1024, 700, 400]) {
				await browser.resize(width);
				const roomy = async () => (await page.box("td.name")).width >= Math.min(340, 0.35 * width);
				await eventually(roomy, true);
				await eventually(() => browser.run(() => document.documentElement.scrollWidth <= innerWidth), true);
				assert((await page.texts("tbody tr:first-child .number")).length > 0);
			}
		}
	},

	async "text that is a name means that name"(page) {
		await page.open("names");
		same(await page.search("[cc1]"), "Matched: 10 samples, 10.00%, 10 ms");
		same(await page.search("operator()"), "Matched: 20 samples, 20.00%, 20 ms");
		same(await page.search("read"), "Matched: 30 samples, 30.00%, 30 ms");
		same(await page.search("rea"), "Matched: 70 samples, 70.00%, 70 ms");
		same(await page.search("[cc"), "Matched: 10 samples, 10.00%, 10 ms");
		same(await page.search("^op|_all$"), "Matched: 60 samples, 60.00%, 60 ms");
		same(await page.column("Function"), ["read_all", "operator()"]);
		same(await page.search("[libc.so.6]"), "No function matches");
	},

	async "a bad expression says so"(page) {
		await page.open("names");
		same(await page.search("read(all"), "Not a name, nor a valid regular expression: unterminated group");
		same((await page.column("Function")).length, 5);
	},

	async "Reset undoes everything, and scrolls back"(page, browser) {
		await page.open("plain");
		const [first] = await wander(page);
		await page.click("#reset");
		same(await page.snapshot(), first);

		await page.open("deep", { height: 400 });
		const scrolled = () => browser.run(() => [scrollY > 0, document.querySelector("#viewport").scrollTop > 0]);
		await browser.run(() => (document.querySelector("#viewport").scrollTo(0, 500), scrollTo(0, 300)));
		same(await scrolled(), [true, true]);
		await browser.press("Escape");
		same(await scrolled(), [false, false]);
	},

	async "the page opens on time, though page faults are stored first"(page) {
		await page.open("recorded");
		same(await page.texts("#event option"), ["PAGE_FAULTS", "TIMER"]);
		assert.match(await page.text("#summary"), /^TIMER: /);
	},

	async "changing the event keeps the process"(page) {
		await page.open("plain");
		await page.choose("process", "other");
		await page.choose("event", "PAGE_FAULTS");
		same(await page.texts("#process option:checked"), ["other (200): 2"]);
		same(await page.details(), "all: 2 samples, 100.00%, 2 events");
	},

	async "two events of one name stay apart"(page) {
		await page.open("twins");
		same(new Set(await page.texts("#event option")).size, 2);
		same(await page.details(), "all: 3 samples, 100.00%, 3 ms");
	},

	async "the heading, the picker's counts and the badges follow the selection"(page) {
		const look = async () => [await page.text("h1"), await page.texts("#process option"), await page.texts("#gaps li")];
		await page.open("plain");
		const everyone = ["all", "app (100): 80", "other (200): 20"];
		same(await look(), ["app (100) and other (200)", everyone, ["20.00% lost", "20.00% truncated"]]);
		await page.choose("process", "other");
		same(await look(), ["other (200)", everyone, ["20.00% lost", "100.00% truncated"]]);
		await page.choose("process", "all");
		await page.drag(0.4, 0.1);
		same(await look(), ["app (100)", ["all", "app (100): 50"], ["20.00% lost", "0.00% truncated"]]);
		same(await page.text("#summary"), "TIMER, 0 s to 2 s: 50 samples, 100.00%, 50 ms");
	},

	async "clicking a row shows its callers and callees, in view"(page) {
		await page.open("plain", { height: 420 });
		await page.click("td.name", "walk");
		same(await page.texts("#callers li"), ["50.00% main", "40.00% walk"]);
		same(await page.texts("#callees li"), ["40.00% walk", "40.00% visit"]);
		assert.match(await page.text("#lines"), /--source/);
		const [row, panel] = [await page.box("td.name", "walk", true), await page.box("#panel", null, true)];
		assert(row.top >= 0 && row.bottom <= panel.top && panel.bottom <= 420);

		await page.click("#callees button", "visit");
		same(await page.texts("#callers li"), ["40.00% walk", "20.00% [truncated]"]);
		await page.click("#graph-callers");
		await page.click("#close");
		same(await page.frameAt(0.5, 0), "visit: 60 samples, 60.00%, 60 ms");
		same(await page.frameAt(0.9, 3), "main: 40 samples, 40.00%, 40 ms");
	},

	async "clicking a row scrolls the graph to its frame"(page) {
		await page.open("deep");
		await page.click("td.name", "leaf");
		const column = await page.pixels(0.5, 0, 1, (await page.box("#flame")).height | 0);
		assert(column.map(String).includes(String(await page.keyColour("Matched"))));
	},

	async "with --source a row shows its hot lines"(page) {
		await page.open("source");
		await page.click("td.name", "sum");
		same(await page.texts("#lines li"), ["100.00% sum.c:3 { return a < b ? a + b : 0; } // </script>"]);
	},

	async "zooming into a deep frame shows its callees"(page, browser) {
		await page.open("deep");
		const last = Math.floor((await page.box("#flame")).height / ROW) - 1;
		await page.zoom(0.5, last);
		assert.match(await page.frameAt(0.5, 2), new RegExp(`^f${last}:`));
		assert.match(await page.frameAt(0.5, 12), new RegExp(`^f${last + 10}:`));
		await browser.reload();
		assert.match(await page.frameAt(0.6, 12), new RegExp(`^f${last + 10}:`));
	},

	async "a comparison names its runs, and is red, blue and grey"(page) {
		await page.open("comparison");
		same(await page.texts("#runs li"), [
			"Before: input:old, 2023-11-14 22:13:20 UTC, 2 s",
			"After: input:new, 2023-11-14 22:13:20 UTC, 4 s",
		]);
		const colours = [];
		for (const across of [0.1, 0.5, 0.9]) colours.push(tint(await page.frameColour(across, 2)));
		same(colours, ["blue", "grey", "red"]);
		same(await page.frameAt(0.9, 2), "slower: 10.00 s \u2192 15.00 s, +50.0%");
		same(await page.frameAt(0.5, 2), "same: 10.00 s \u2192 10.03 s, within noise");
	},

	async "repeated runs are compared by their means"(page) {
		await page.open("runs");
		same(await page.frameAt(0.9, 2), "slower: 10.00 s \u2192 15.00 s, +50.0%");
		same(await page.frameAt(0.5, 2), "same: 10.00 s \u2192 10.03 s, within noise");
	},

	async "a comparison keeps improvements in sight, and sorts by what it shows"(page) {
		await page.open("comparison");
		same((await page.column("Function")).slice(0, 5), ["faster", "slower", "doubled", "added", "same"]);
		same((await page.column("Self diff")).slice(0, 4), ["-6.00 s", "+5.00 s", "+200 ms", "+100 ms"]);
		await page.click("th button", "Self change");
		same((await page.column("Self change")).slice(0, 5), ["new", "+100.0%", "+50.0%", "-60.0%", "within noise"]);
		await page.click("th button", "Self change");
		same((await page.column("Self change")).slice(0, 5), ["-60.0%", "+50.0%", "+100.0%", "new", "within noise"]);
	},

	async "nothing is new because the range lies past the shorter run"(page) {
		await page.open("comparison");
		await page.drag(0.6, 0.9);
		same(await page.frameAt(0.5, 2), "slower: 0 ms \u2192 5.00 s, run ended");
		same(await page.column("Self change"), ["run ended", "run ended"]);
		assert.match(await page.text("#notices"), /^input:old ended at 2 s/);
		await page.drag(0.3, 0.9);
		assert(!(await page.column("Self change")).includes("new"));
		await page.click("#notices button");
		same(await page.text("#range"), "1 s to 2 s");
	},

	async "the timeline and the rows work from the keyboard"(page, browser) {
		await page.open("plain");
		await browser.press("/", "Tab", "Tab", "Right", "Shift+Right");
		same(await page.text("#range"), "0 s to 2 s");
		await browser.press("Right", "Right", "Right");
		same(await page.text("#summary"), "TIMER, 2 s to 4 s: 50 samples, 100.00%, 50 ms");
		await browser.press("Backspace");
		same(await page.text("#summary"), "TIMER: 100 samples, 100.00%, 100 ms");
		await browser.press(...Array(8).fill("Tab"), "Down", "Enter"); // The graph, six headings, the rows.
		same(await page.text("#picked"), "write");
		await browser.press("Down", " ");
		same(await page.text("#picked"), "walk");
	},

	async "a zoomed frame's callers can be read in both themes"(page, browser) {
		await page.open("plain");
		await page.zoom(0.5, 2);
		for (const theme of ["dark", "light"]) {
			await browser.setTheme(theme);
			await eventually(async () => (await page.frameColour(0.5, 1))[0] > 128, theme === "light");
			assert(contrast(await page.pixels(0.002, ROW + 2, 40, ROW - 5)) >= 4.5);
		}
	},

	async "colours have a key"(page) {
		await page.open("names");
		same(await page.texts("#key li"), ["User code"]);
		await page.open("comparison");
		same(await page.texts("#key .swatch"), ["Costs more", "Costs less", "Within noise"]);
		same(await page.frameColour(0.5, 2), await page.keyColour("Within noise"));
	},

	async "waits are coloured, picked by state, and sized by weight"(page) {
		await page.open("wall");
		same(await page.column("Function"), ["nap", "compute", "flush", "main"]);
		same(await page.column("Self"), ["6.00 s", "3.00 s", "1.00 s", "0 ms"]);
		same(await page.frameAt(0.9, 2), "nap: 6.00 s, 60.00%, 1 sample");
		same(await page.frameColour(0.9, 2), await page.keyColour("Sleeping"));
		same(await page.frameColour(0.35, 2), await page.keyColour("Waiting for disk"));
		same(tint(await page.frameColour(0.2, 2)), "red");
		await page.frameAt(0.2, 2);
		assert.match(await page.text("#details"), /66.7% running, 33.3% runnable/);

		const states = ["all", "sleeping: 6.00 s", "running: 2.00 s", "runnable: 1.00 s", "disk: 1.00 s"];
		same(await page.texts("#state option"), states);
		await page.choose("state", "runnable");
		same(await page.frameAt(0.9, 2), "compute: 1.00 s, 100.00%, 10 samples");
		await page.choose("event", "TIMER");
		same([await page.texts("#state"), await page.details()], [[], "all: 5 samples, 100.00%, 5 ms"]);
	},

	async "a profile without stacks says so"(page) {
		await page.open("twins");
		assert.match(await page.text("#notices"), /no call stacks.*operf -g/);
		await page.open("plain");
		same(await page.text("#notices"), "");
	},

	async "an empty profile says so"(page) {
		await page.open("empty");
		same([await page.text("#summary"), await page.texts("tbody tr")], ["No samples", []]);
	},

	async "markup in names is shown as text"(page, browser) {
		await page.open("hostile");
		same(await page.frameAt(0.1, 2), "</script>: 2 samples, 50.00%, 2 ms");
		same((await page.texts("#process option"))[1], "<!--<script> (100): 3");
		await page.click("td.name", "main");
		assert.match(await page.text("#callees"), /<img src=x onerror/);
		same(await browser.run(() => document.images.length), 0);
	},

	async "a hundred thousand stacks"(page) {
		await page.open("many");
		same(await page.frameAt(0.95, 2), "f9: 10,000 samples, 10.00%, 10.00 s");
		await page.zoom(0.955, 3);
		same(await page.frameAt(0.05, 4), "f0: 100 samples, 0.10%, 100 ms");
		await page.click("#inverted");
		same(await page.frameAt(0.5, 1), "leaf: 100,000 samples, 100.00%, 100.00 s");
	},
};

module.exports = { tests, alsoInFirefox };
