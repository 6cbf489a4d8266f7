/*
 * --demangle=smart. One pass copies a C++ name, leaving out "std::". When a template's ">" is
 * reached, its last arguments are dropped for as long as they spell that template's defaults.
 */
#include "pp/symbol/shorten.h"

#include <ctype.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"

#define MAX_ARGUMENTS 5

/** The default arguments of the standard templates. $1 and $2 are the first two arguments. */
static const struct template_defaults {
	const char *names; // Each between spaces.
	const char *arguments[MAX_ARGUMENTS];
} templates[] = {
	{ " vector deque list forward_list ", { NULL, "allocator<$1>" } },
	{ " set multiset ", { NULL, "less<$1>", "allocator<$1>" } },
	{ " map multimap ", { NULL, NULL, "less<$1>", "allocator<pair<$1 const, $2>>" } },
	{ " unordered_set unordered_multiset ",
	  { NULL, "hash<$1>", "equal_to<$1>", "allocator<$1>" } },
	{ " unordered_map unordered_multimap ",
	  { NULL, NULL, "hash<$1>", "equal_to<$1>", "allocator<pair<$1 const, $2>>" } },
	{ " queue stack ", { NULL, "deque<$1>" } },
	{ " priority_queue ", { NULL, "vector<$1>", "less<$1>" } },
	{ " unique_ptr ", { NULL, "default_delete<$1>" } },
	{ " basic_string basic_stringbuf basic_stringstream basic_istringstream"
	  " basic_ostringstream basic_string_view basic_ios basic_streambuf basic_istream"
	  " basic_ostream basic_iostream basic_filebuf basic_ifstream basic_ofstream basic_fstream"
	  " istreambuf_iterator ostreambuf_iterator ",
	  { NULL, "char_traits<$1>", "allocator<$1>" } },
};

/** A template whose arguments are being copied. */
struct open_template {
	const struct template_defaults *defaults; // NULL if it is not a standard one.
	size_t starts[MAX_ARGUMENTS]; // Of each argument, in the output.
	size_t count;
	int parentheses; // A comma inside these belongs to a function's type.
};

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static const struct template_defaults *defaults_of_last_word(struct op_buffer *out)
{
	const char *text = op_buffer_text(out);
	size_t start = out->len;
	while (start > 0 && is_word(text[start - 1]))
		start--;
	op_autofree char *word = op_format(" %s ", text + start);
	for (size_t i = 0; i < OP_ARRAY_LEN(templates); i++)
		if (strstr(templates[i].names, word))
			return &templates[i];
	return NULL;
}

static bool last_is_default(struct op_buffer *out, const struct open_template *open)
{
	const char *pattern = open->defaults->arguments[open->count - 1];
	if (!pattern)
		return false;
	const char *text = op_buffer_text(out);
	op_autovec struct op_buffer wanted = { 0 };
	for (; *pattern; pattern++) {
		if (*pattern != '$') {
			op_buffer_add(&wanted, pattern, 1);
			continue;
		}
		const size_t *start = &open->starts[*++pattern - '1'];
		op_buffer_add(&wanted, text + start[0], start[1] - start[0] - strlen(", "));
	}
	return op_streq(text + open->starts[open->count - 1], op_buffer_text(&wanted));
}

static void close_template(struct op_buffer *out, struct open_template *open)
{
	if (out->at[out->len - 1] == ' ')
		out->len--;
	while (open->defaults && open->count <= MAX_ARGUMENTS && last_is_default(out, open))
		out->len = open->starts[--open->count] - strlen(", ");
}

/** The length of the namespace at @at, if it is one that is left out. */
static size_t dropped_prefix_at(const char *name, const char *at)
{
	const char *rest = op_text_after(at, "(anonymous namespace)::");
	if (!rest && (at == name || (!is_word(at[-1]) && at[-1] != ':')))
		rest = op_text_after(at, "std::");
	return rest ? (size_t)(rest - at) : 0;
}

/** The length of "operator<<" or its like at @at, whose brackets are not a template's. */
static size_t operator_at(const char *name, const char *at)
{
	const char *rest = at == name || !is_word(at[-1]) ? op_text_after(at, "operator") : NULL;
	return rest ? (size_t)(rest - at) + strspn(rest, "<>=-") : 0;
}

char *op_shorten_cxx_name(const char *name)
{
	struct op_buffer out = { 0 };
	op_autovec struct OP_VEC(struct open_template) stack = { 0 };
	for (const char *at = name; *at;) {
		size_t dropped = dropped_prefix_at(name, at), len = operator_at(name, at) ?: 1;
		struct open_template *open = stack.len ? op_vec_last(&stack) : NULL;
		if (dropped) {
			at += dropped;
			continue;
		}
		if (*at == '<') {
			op_vec_push(&stack,
				    (struct open_template){
					    defaults_of_last_word(&out), { out.len + 1 }, 1, 0 });
		} else if (open && *at == '>') {
			close_template(&out, open);
			stack.len--;
		} else if (open && !open->parentheses && op_text_after(at, ", ")) {
			if (open->count++ < MAX_ARGUMENTS)
				open->starts[open->count - 1] = out.len + strlen(", ");
		} else if (open) {
			open->parentheses += (*at == '(') - (*at == ')');
		}
		op_buffer_add(&out, at, len);
		at += len;
	}
	return op_buffer_steal_text(&out);
}
