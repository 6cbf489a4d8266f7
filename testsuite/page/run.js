// usage: node run.js FOLDER   Runs tests.js on the pages that cli/page.sh made there; prints TAP.
"use strict";
const assert = require("node:assert/strict");
const path = require("node:path");
const { Browser, NoAnswer } = require("./browser.js");
const { Page } = require("./page.js");
const { tests, alsoInFirefox } = require("./tests.js");

const folder = path.resolve(process.argv[2]);
let number = 0;

async function runAll(browserName, chosen, missing) {
	const names = Object.keys(chosen).filter((name) => `${browserName}: ${name}`.includes(process.env.ONLY ?? ""));
	if (missing) names.forEach((name) => console.log(`ok ${++number} - ${browserName}: ${name} # SKIP ${missing}`));
	if (missing || !names.length) return;

	let starts = 0;
	const start = () => Browser.start(browserName, path.join(folder, `${browserName}-${++starts}`));
	let browser = await start();
	const run = (name) => chosen[name](new Page(browser, folder), browser);
	for (const name of names) {
		try {
			// A driver now and then never replies. A page that hangs does so in a new browser too.
			await run(name).catch(async (error) => {
				if (!(error instanceof NoAnswer)) throw error;
				console.log(`# ${error.message}; trying again in a new browser`);
				browser.kill();
				browser = await start();
				await run(name);
			});
			assert.deepEqual(browser.errors.splice(0), []);
			console.log(`ok ${++number} - ${browserName}: ${name}`);
		} catch (error) {
			console.log([error.stack, ...browser.errors.splice(0)].join("\n").replace(/^/gm, "# "));
			console.log(`not ok ${++number} - ${browserName}: ${name}`);
		}
	}
	await browser.stop();
}

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

(async () => {
	await runAll("chromium", { ...alsoInFirefox, ...tests });
	await runAll("firefox", alsoInFirefox, process.env.NO_FIREFOX);
	console.log(`1..${number}`);
})();
