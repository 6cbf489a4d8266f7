// Which functions the text in the search field means.

/**
 * The first of these that fits any function is what the text means: a whole name; part of one,
 * letter for letter; a regular expression. So "[cc1]" and "operator()" need no escapes. Text
 * without capitals matches either case.
 * @param {string} text
 * @returns {{ marked: Uint8Array, count: number } | { error: string }}
 */
function searchFunctions(text) {
	const anyCase = text === text.toLowerCase();
	// "[cc1]" also stands for that image's unnamed functions, such as "[cc1+0x1a2b0]".
	const unnamed = /^\[.+\]$/.test(text) ? `${text.slice(0, -1)}+0x` : null;

	/** @param {(name: string) => boolean} test */
	function mark(test) {
		const marked = new Uint8Array(profile.functions.name.length);
		let count = 0;
		profile.functions.name.forEach((name, fn) => {
			if (fn === tree.fn[ROOT] || !test(name)) return;
			marked[fn] = 1;
			count++;
		});
		return { marked, count };
	}

	const whole = mark((name) => name === text || (unnamed !== null && name.startsWith(unnamed)));
	if (whole.count) return whole;
	const part = mark((name) => (anyCase ? name.toLowerCase() : name).includes(text));
	// A lone "[...]" is an image that is not here, rather than a class that most names would match.
	if (part.count || /^\[[^[\]]+\]$/.test(text)) return part;
	try {
		const pattern = new RegExp(text, anyCase ? "i" : "");
		return mark((name) => pattern.test(name));
	} catch (error) {
		const reason = String(error).split(": ").pop()?.toLowerCase();
		return { error: `Not a name, nor a valid regular expression: ${reason}` };
	}
}
