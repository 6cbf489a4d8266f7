// People paste names from reports into patterns, so a name as it is printed always matches itself.
#include "pp/query/pattern.h"

#include "libop/base/text.h"

// As an expression, "[libc.so.6]" would match any name with one of those letters.
static bool is_bracketed_name(const char *text)
{
	const char *close = strchr(text, ']');
	return text[0] == '[' && close && !close[1];
}

struct op_error *op_patterns_compile(const char *option, const struct op_strings *texts,
				     struct op_patterns *patterns)
{
	op_each(text, texts) {
		if (!**text)
			return op_error_new("%s: the pattern is empty", option);
		op_autofree regex_t *regex = is_bracketed_name(*text) ? NULL : op_new(regex_t);
		int status = regex ? regcomp(regex, *text, REG_EXTENDED | REG_NOSUB) : 0;
		if (!status) {
			op_vec_push(patterns, { *text, op_steal(&regex) });
			continue;
		}
		char reason[128];
		regerror(status, regex, reason, sizeof(reason));
		op_vec_push(patterns,
			    { *text, .invalid = op_format("%s: '%s': %s", option, *text, reason) });
	}
	return NULL;
}

void op_patterns_free(struct op_patterns *patterns)
{
	op_each(pattern, patterns) {
		if (pattern->regex)
			regfree(pattern->regex);
		free(pattern->regex);
		free(pattern->invalid);
	}
	op_vec_free(patterns);
}

bool op_pattern_matches(const struct op_pattern *pattern, const char *name)
{
	if (op_streq(pattern->text, name))
		return true;
	if (pattern->invalid)
		return false;
	if (pattern->regex)
		return regexec(pattern->regex, name, 0, NULL, 0) == 0;
	size_t stem = strlen(pattern->text) - 1; // "[cc1]" covers "[cc1+0x1a2b0]".
	return strncmp(name, pattern->text, stem) == 0 && op_text_after(name + stem, "+0x");
}

bool op_patterns_match(const struct op_patterns *patterns, const char *name)
{
	op_each(pattern, patterns)
		if (op_pattern_matches(pattern, name))
			return true;
	return false;
}
