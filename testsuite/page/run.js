// usage: node run.js FOLDER   Runs tests.js on the pages that cli/page.sh made there; prints TAP.
"use strict";
const assert = require("node:assert/strict");
const path = require("node:path");
const { Browser } = require("./browser.js");
const { Page } = require("./page.js");
const { tests, alsoInFirefox } = require("./tests.js");

const folder = path.resolve(process.argv[2]);
let number = 0;

async function runAll(browserName, chosen, missing) {
	const names = Object.keys(chosen).filter((name) => `${browserName}: ${name}`.includes(process.env.ONLY ?? ""));
	if (missing) names.forEach((name) => console.log(`ok ${++number} - ${browserName}: ${name} # SKIP ${missing}`));
	if (missing || !names.length) return;

	const browser = await Browser.start(browserName, path.join(folder, browserName));
	for (const name of names) {
		try {
			await chosen[name](new Page(browser, folder), browser);
			assert.deepEqual(browser.errors.splice(0), []);
			console.log(`ok ${++number} - ${browserName}: ${name}`);
		} catch (error) {
			console.log([error.stack, ...browser.errors.splice(0)].join("\n").replace(/^/gm, "# "));
			console.log(`not ok ${++number} - ${browserName}: ${name}`);
		}
	}
	await browser.stop();
}

(async () => {
	await runAll("chromium", { ...alsoInFirefox, ...tests });
	await runAll("firefox", alsoInFirefox, process.env.NO_FIREFOX);
	console.log(`1..${number}`);
})();
