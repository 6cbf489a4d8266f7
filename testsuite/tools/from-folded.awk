# Turns folded stacks into a description for make-profile. A line "@KEY VALUE" sets one of its keys.

function encode(text) {
	gsub(/ /, "%20", text)
	return text
}

BEGIN { print "clock=1 comm=app" }
END { print "samples=0" } # So that even an empty profile has an event.

/^@/ {
	print substr($1, 2) "=" encode(substr($0, length($1) + 2))
	next
}

{
	samples = $NF
	sub(/ [0-9]+$/, "")
	depth = split($0, names, ";")
	stack = ""
	for (i = 1; i <= depth; i++) {
		if (!(names[i] in offsets))
			offsets[names[i]] = 16 * functions++
		frame = names[i] == "[truncated]" ? "..." : "/bin/app@" offsets[names[i]] "@" names[i]
		stack = stack (i > 1 ? ";" : "") frame
	}
	print "stack=" encode(stack), "samples=" samples
}
