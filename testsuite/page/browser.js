// A headless Chromium or Firefox, driven over WebDriver BiDi with real pointer and key events.
"use strict";
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const WebSocket = require("ws");

const KEYS = {
	Backspace: "\ue003",
	Tab: "\ue004",
	Enter: "\ue006",
	Shift: "\ue008",
	Escape: "\ue00c",
	End: "\ue010",
	Left: "\ue012",
	Up: "\ue013",
	Right: "\ue014",
	Down: "\ue015",
};

const PATIENCE_MS = 60000;

/** The browser or its driver has stopped answering. */
class NoAnswer extends Error {}

/** Start a program, and wait until its output says where it listens. */
function startServer(command, args, pattern) {
	const child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"], detached: true });
	let output = "";
	return new Promise((resolve, reject) => {
		for (const pipe of [child.stdout, child.stderr])
			pipe.on("data", (data) => {
				const found = pattern.exec((output += data));
				if (found) resolve({ child, address: found[1] });
			});
		child.on("error", reject);
		child.on("exit", () => reject(new Error(`${command} ended: ${output}`)));
	});
}

// Neither browser can look up a host name, so neither reaches the network.
const launchers = {
	async chromium(folder) {
		const { child, address } = await startServer("chromedriver", ["--port=0"], /successfully on port (\d+)/);
		const args = [
			"--headless",
			"--disable-gpu",
			"--disable-quic",
			"--disable-component-update",
			"--disable-smooth-scrolling",
			"--host-resolver-rules=MAP * ~NOTFOUND",
			`--user-data-dir=${folder}`,
			...(process.getuid() === 0 ? ["--no-sandbox"] : []),
		];
		return { child, url: `ws://127.0.0.1:${address}/session`, options: { "goog:chromeOptions": { args } } };
	},

	async firefox(folder) {
		fs.writeFileSync(path.join(folder, "user.js"), 'user_pref("network.dns.disabled", true);\n');
		const args = ["--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"];
		const { child, address } = await startServer("firefox-esr", args, /listening on (ws:\S+)\n/);
		return { child, url: `${address}/session`, options: {} };
	},
};

class Browser {
	pending = new Map();
	lastId = 0;
	/** Exceptions that the page's script has not caught. */
	errors = [];

	static async start(name, folder) {
		fs.mkdirSync(folder, { recursive: true });
		const { child, url, options } = await launchers[name](folder);
		const browser = Object.assign(new Browser(), { child, socket: new WebSocket(url) });
		process.on("exit", () => browser.kill());
		browser.socket.on("message", (data) => browser.receive(JSON.parse(data)));
		await once(browser.socket, "open");
		await browser.send("session.new", { capabilities: { alwaysMatch: options } });
		await browser.send("session.subscribe", { events: ["log.entryAdded"] });
		return browser;
	}

	receive({ id, type, result, message, method, params }) {
		if (method === "log.entryAdded" && params.type === "javascript") this.errors.push(params.text);
		const waiter = this.pending.get(id);
		this.pending.delete(id);
		if (type === "error") waiter?.reject(new Error(message));
		else waiter?.resolve(result);
	}

	send(method, params = {}) {
		this.socket.send(JSON.stringify({ id: ++this.lastId, method, params }));
		return new Promise((resolve, reject) => {
			this.pending.set(this.lastId, { resolve, reject });
			setTimeout(() => reject(new NoAnswer(`no answer to ${method}`)), PATIENCE_MS).unref();
		});
	}

	sendToTab(method, params) {
		return this.send(method, { context: this.context, ...params });
	}

	async stop() {
		await this.send("browser.close").catch(() => {}); // It is killed either way.
		this.kill();
	}

	/** End the driver and the browser, which are a process group of their own. */
	kill() {
		this.socket.terminate();
		const group = this.child?.pid;
		this.child = null;
		try {
			if (group) process.kill(-group, "SIGKILL");
		} catch (error) {
			if (error.code !== "ESRCH") throw error;
		}
	}

	/** Load an address afresh, as a link from elsewhere does. */
	async open(url, width = 1280, height = 900) {
		this.context ??= (await this.send("browsingContext.getTree")).contexts[0].context;
		await this.sendToTab("browsingContext.navigate", { url: "about:blank", wait: "complete" });
		await this.resize(width, height);
		await this.sendToTab("browsingContext.navigate", { url, wait: "complete" });
	}

	resize(width, height = 900) {
		return this.sendToTab("browsingContext.setViewport", { viewport: { width, height } });
	}

	reload() {
		return this.sendToTab("browsingContext.reload", { wait: "complete" });
	}

	/** -1 is Back, and 1 Forward. */
	traverse(delta) {
		return this.sendToTab("browsingContext.traverseHistory", { delta });
	}

	/** Chromium only. */
	async setTheme(value) {
		const { session } = await this.sendToTab("goog:cdp.getSession");
		const params = { features: [{ name: "prefers-color-scheme", value }] };
		await this.send("goog:cdp.sendCommand", { session, method: "Emulation.setEmulatedMedia", params });
	}

	/** Call a function in the page. Its arguments and its result travel as JSON. */
	async run(code, ...args) {
		const expression = `(async () => JSON.stringify(await (${code})(...${JSON.stringify(args)})))()`;
		const target = { context: this.context };
		const reply = await this.send("script.evaluate", { expression, target, awaitPromise: true });
		if (reply.type !== "success") throw new Error(reply.exceptionDetails.text);
		return JSON.parse(reply.result.value ?? "null");
	}

	/** Each step is a point to move to, "down" or "up". */
	pointer(...steps) {
		const actions = steps.map((step) =>
			typeof step === "string"
				? { type: step === "down" ? "pointerDown" : "pointerUp", button: 0 }
				: { type: "pointerMove", x: Math.round(step.x), y: Math.round(step.y) },
		);
		return this.sendToTab("input.performActions", { actions: [{ type: "pointer", id: "mouse", actions }] });
	}

	/** Each is a character, a name in KEYS, or a chord of those such as "Shift+Tab". */
	press(...chords) {
		const actions = chords.flatMap((chord) => {
			const values = chord.length > 1 ? chord.split("+").map((name) => KEYS[name]) : [chord];
			return [
				...values.map((value) => ({ type: "keyDown", value })),
				...values.reverse().map((value) => ({ type: "keyUp", value })),
			];
		});
		return this.sendToTab("input.performActions", { actions: [{ type: "key", id: "keys", actions }] });
	}

	async screenshot(file) {
		const { data } = await this.sendToTab("browsingContext.captureScreenshot");
		fs.writeFileSync(file, data, "base64");
	}
}

module.exports = { Browser, NoAnswer };
