// The colours of frames, and the key to them. All are light, for dark text in either theme.

const FRAME_TEXT = "#1d2127";
const GREY = "hsl(214 8% 86%)";
const MATCH = "hsl(305 85% 76%)";

/** @type {Partial<Record<Kind, { label: string, hue: number, saturation: number }>>} */
const KINDS = {
	user: { label: "User code", hue: 12, saturation: 88 },
	kernel: { label: "Kernel", hue: 164, saturation: 46 },
	jit: { label: "Generated code", hue: 72, saturation: 52 },
	language: { label: "Python or Java", hue: 108, saturation: 50 },
};

/** @type {Record<string, { label: string, colour: string } | undefined>} */
const WAITS = {
	runnable: { label: "Waiting for a CPU", colour: "hsl(52 92% 64%)" },
	sleeping: { label: "Sleeping", colour: "hsl(212 78% 76%)" },
	disk: { label: "Waiting for disk", colour: "hsl(258 70% 80%)" },
	stopped: { label: "Stopped", colour: "hsl(30 10% 66%)" },
};

/**
 * @param {Kind} kind
 * @param {number} shade Any integer; it picks among the kind's hues and lightnesses.
 */
function kindColour(kind, shade = 10) {
	const family = KINDS[kind];
	if (!family) return GREY;
	return `hsl(${family.hue + (shade % 22)} ${family.saturation}% ${67 + (shade % 7)}%)`;
}

/** @param {string} state */
const stateColour = (state) => WAITS[state]?.colour ?? kindColour("user");

/** @param {number} strength From -1, all of the cost gone, to 1, all of it new. */
const changeColour = (strength) =>
	`hsl(${strength > 0 ? 4 : 214} 85% ${88 - 24 * Math.sqrt(Math.abs(strength))}%)`;

/**
 * A comparison goes by the change. Otherwise a frame that mostly waits has the colour of its longest
 * wait, and any other that of its kind of code.
 * @type {(box: Box, subset: Subset) => string}
 */
function frameColour({ fn, tally }, subset) {
	if (comparing)
		return subset.verdict(tally) === "changed"
			? changeColour(tally.difference / Math.max(tally.weight(0), tally.weight(1)))
			: GREY;
	const waits = tally.states.filter(([state]) => WAITS[state]).sort((a, b) => b[1] - a[1]);
	if (2 * waits.reduce((sum, [, weight]) => sum + weight, 0) > tally.size)
		return stateColour(waits[0][0]);
	// A function keeps its shade from one profile to the next.
	return kindColour(profile.functions.kind[fn], hashOf(nameOf(fn)));
}

/**
 * Explain the colours that this subset can have.
 * @type {(subset: Subset, marking: boolean) => void}
 */
function showKey(subset, marking) {
	/** @type {[label: string, colour: string][]} */
	const entries = [];
	if (comparing) {
		entries.push(["Costs more", changeColour(0.5)], ["Costs less", changeColour(-0.5)]);
		entries.push([subset.endedSide === NONE ? "Within noise" : "Within noise, or run ended", GREY]);
	} else {
		const present = new Set(subset.functions.map(({ fn }) => profile.functions.kind[fn]));
		for (const kind of /** @type {Kind[]} */ (Object.keys(KINDS)))
			if (present.has(kind)) entries.push([KINDS[kind]?.label ?? kind, kindColour(kind)]);
		for (const [state] of subset.all.states)
			if (WAITS[state]) entries.push([WAITS[state]?.label ?? state, stateColour(state)]);
	}
	if (marking) entries.push(["Matched", MATCH]);

	const key = byId("key", HTMLElement);
	key.replaceChildren();
	for (const [label, colour] of entries)
		key.appendChild(element("li", label, "swatch")).style.setProperty("--swatch", colour);
	if (comparing) key.append(element("li", "Widths are before and after together."));
	else if (subset.all.states.length > 1)
		key.append(element("li", "The strip under a frame splits its time by state."));
}
