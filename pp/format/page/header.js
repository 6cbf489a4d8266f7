// Above the graph: the heading, what the samples leave out, notices, and the pickers.

/**
 * Offer what has samples under the rest of the filter, and the current choice in any case.
 * @param {"process" | "state"} member
 * @param {string[]} names
 * @param {Subset} subset
 */
function fillPicker(member, names, subset) {
	const chosen = subset.filter[member];
	const tallies = tallyBy(member, { ...subset.filter, [member]: NONE });
	if (chosen !== NONE && !tallies.has(chosen)) tallies.set(chosen, new Tally());
	const picker = byId(member, HTMLSelectElement);
	picker.replaceChildren(new Option("all", `${NONE}`));
	for (const [index, tally] of [...tallies].sort((a, b) => b[1].size - a[1].size))
		picker.append(new Option(`${names[index]}: ${formatAmount(tally, subset)}`, `${index}`));
	picker.value = `${chosen}`;
	return tallies.size;
}

/** @param {Subset} subset */
function showPickers(subset) {
	const events = byId("event", HTMLSelectElement);
	events.replaceChildren(...profile.events.map(({ name }, i) => new Option(name, `${i}`)));
	events.value = `${subset.filter.event}`;
	fillPicker("process", profile.processes, subset);
	byId("state-picker", HTMLElement).hidden = fillPicker("state", profile.states, subset) === 0;
}

/** @param {Subset} subset */
function showHeading(subset) {
	const { filter, all, event } = subset;
	const busiest = [...tallyBy("process", filter)].sort((a, b) => b[1].size - a[1].size);
	const names = (filter.process === NONE ? busiest.map(([index]) => index) : [filter.process]).map(
		(index) => profile.processes[index],
	);
	const title = names.length > 2 ? [names[0], `${formatCount(names.length - 1)} others`] : names;
	document.title = byId("title", HTMLElement).textContent = title.join(" and ") || "Profile";

	const what = [event?.name, profile.states[filter.state], filter.range && describeRange(filter.range)];
	byId("summary", HTMLElement).textContent = all.size
		? `${what.filter(Boolean).join(", ")}: ${describe(all, subset)}`
		: "No samples";
}

/** Which recordings these are. In a comparison, that is also the key to the timeline. */
function showRuns() {
	const items = profile.runs.map(({ name, start, buckets, repetitions }, side) => {
		const length = buckets ? formatSeconds(buckets * profile.step) : null;
		const date = start >= 1e9 && new Date(1000 * start).toISOString().replace(/T(.{8}).*/, " $1 UTC");
		const mean = repetitions > 1 && `the mean of ${repetitions} runs, whose spread is not judged here`;
		const text = [comparing && name, date, length, mean].filter(Boolean).join(", ");
		if (!comparing) return element("li", text);
		const item = element("li", `${["Before", "After"][side]}: ${text}`, "swatch");
		item.style.setProperty("--swatch", `var(${["--before", "--accent"][side]})`);
		return item;
	});
	byId("runs", HTMLElement).replaceChildren(...items);
}

/**
 * Truncated stacks are counted within the selection. What was lost has no process or time.
 * @param {Subset} subset
 */
function showGaps(subset) {
	const truncated = subset.functions.find((row) => row.fn === profile.truncated)?.total;
	const recorded = new Tally();
	for (const block of blocks) if (block.event === subset.filter.event) recorded.addBlock(block);

	const list = byId("gaps", HTMLElement);
	list.replaceChildren();
	subset.event?.gaps.forEach((gaps, side) => {
		/** @type {(text: string, amount: number, scope?: string) => void} */
		const badge = (text, amount, scope = "In the whole recording") => {
			const prefix = comparing ? ["before: ", "after: "][side] : "";
			list.appendChild(element("li", prefix + text, amount ? "notable" : "")).title = scope;
		};
		const taken = recorded.samples(side) + gaps.lost + gaps.damaged + gaps.expired;
		for (const gap of /** @type {const} */ (["lost", "damaged", "expired"]))
			if (gaps[gap] || gap === "lost") badge(`${formatShare(gaps[gap], taken)} ${gap}`, gaps[gap]);
		const cut = truncated?.weight(side) ?? 0;
		if (subset.event?.stacks)
			badge(`${formatShare(cut, subset.all.weight(side))} truncated`, cut, "In this selection");
		const times = { throttled: gaps.throttled_ns, "not sampled": gaps.unsampled_ns };
		for (const [name, ns] of Object.entries(times))
			if (ns) badge(`${formatSeconds(ns / 1e9)} ${name}`, ns);
	});
}

/**
 * What a reader must know so as not to misread the graph.
 * @param {Subset} subset
 * @param {View} view
 * @param {string[]} unknown The fields of the address that fit nothing.
 * @param {Navigate} navigate
 */
function showNotices(subset, view, unknown, navigate) {
	const list = byId("notices", HTMLElement);
	list.replaceChildren();
	/** @type {(text: string, remedy?: string, changes?: Partial<View>) => void} */
	const notice = (text, remedy, changes = {}) => {
		const item = list.appendChild(element("li", `${text} `));
		if (remedy) item.appendChild(element("button", remedy, "link")).onclick = () => navigate(changes);
	};
	for (const field of unknown)
		notice(`This profile does not have the ${field} that the link names, so that is ignored.`);
	if (subset.all.size && !subset.event?.stacks)
		notice("This profile has no call stacks. To see who calls what, record with operf -g.");
	if (subset.endedSide !== NONE && view.range) {
		const { name, buckets } = profile.runs[subset.endedSide];
		const text = `${name} ended at ${formatSeconds(buckets * profile.step)}`;
		const first = view.range[0];
		if (first >= buckets) notice(`${text}, so this range has nothing to compare.`);
		else
			notice(`${text}, so it fills only part of this range.`, "Compare that part", {
				range: [first, buckets - 1],
			});
	}
	if (view.focus !== NONE)
		notice(
			`The graph merges the ${view.inverted ? "callers" : "callees"} of ${nameOf(view.focus)}.`,
			"Show all stacks",
			{ focus: NONE, inverted: false, zoom: [] },
		);
}
