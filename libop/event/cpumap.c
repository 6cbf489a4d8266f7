// Reading the CPU map, and matching a processor's keys against its patterns.
#include "libop/event/cpumap.h"

#include <regex.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/parse.h"

#define MAX_PATTERN 512

static bool compile(const char *pattern, regex_t *regex)
{
	// Counted repeats and back references can take exponential time, and no processor needs
	// them.
	if (strlen(pattern) > MAX_PATTERN || strpbrk(pattern, "{\\"))
		return false;
	op_autofree char *whole = op_format("^(%s)$", pattern);
	return regcomp(regex, whole, REG_EXTENDED | REG_NOSUB | REG_ICASE) == 0;
}

static void read_processors(struct op_cpu_map *map, const char *word, struct op_cpu_type *line)
{
	line->last_resort = op_text_after(word, "else:");
	line->adds = op_text_after(word, "add:");
	if (line->last_resort || line->adds)
		word = strchr(word, ':') + 1;
	uint64_t midr;
	op_autofree char *key =
		op_cpu_parse_midr(word, &midr) ? op_cpu_midr_key(midr) : op_strdup(word);
	line->processors = op_streq(key, "-") ? NULL : op_pool_intern(&map->pool, key);
}

static void read_line(struct op_table_parser *p, char *text, struct op_cpu_map *map)
{
	const char *processors = op_text_word(&text);
	if (!processors || *processors == '#')
		return;
	const char *type = op_text_word(&text);
	const char *event = op_text_word(&text);
	text = op_text_trim(text);
	if (!*text) {
		op_parser_fault(p, "expected PROCESSORS TYPE DEFAULT_EVENT DISPLAY NAME");
		return;
	}
	struct op_cpu_type line = {
		.type = op_pool_intern(&map->pool, type),
		.name = op_pool_intern(&map->pool, text),
		.default_event = op_streq(event, "-") ? NULL : op_pool_intern(&map->pool, event),
	};
	read_processors(map, processors, &line);
	op_vec_push(&map->lines, line);

	regex_t regex;
	if (!p->faults || !line.processors)
		return;
	if (compile(line.processors, &regex))
		regfree(&regex);
	else
		op_parser_fault(p, "'%s' is not a usable regular expression", processors);
}

static struct op_error *read_map(const char *path, struct op_cpu_map *map,
				 struct op_strings *faults)
{
	op_autofree char *text = NULL;
	OP_TRY(op_event_file_read(path, &text));
	struct op_table_parser p = { .file = path, .faults = faults };
	struct op_lines lines = op_lines_of(text);
	for (char *line; !p.error && (line = op_lines_next(&lines));) {
		p.line = lines.number;
		read_line(&p, line, map);
	}
	return p.error;
}

static struct op_error *read_root(const char *root, struct op_cpu_map *map,
				  struct op_strings *faults)
{
	op_autostrings struct op_strings names = { 0 };
	if (op_path_is_dir(root))
		OP_TRY(op_dir_list(root, &names));
	op_each(name, &names) {
		bool is_map = op_streq(*name, "cpus") || op_text_after(*name, "cpus.");
		op_autofree char *path = op_path_join(root, *name);
		if (is_map && !op_text_ends_with(*name, "~"))
			OP_TRY(read_map(path, map, faults));
	}
	return NULL;
}

struct op_error *op_cpu_map_load(const struct op_strings *roots, struct op_cpu_map *map)
{
	map->roots = roots;
	for (size_t root = 0; root < roots->len; root++) {
		size_t first = map->lines.len;
		OP_TRY(read_root(roots->at[root], map, NULL));
		for (size_t i = first; i < map->lines.len; i++)
			map->lines.at[i].root = root;
	}
	return NULL;
}

bool op_cpu_map_lint(const char *root, struct op_strings *faults)
{
	op_scoped(op_cpu_map_free) struct op_cpu_map map = { 0 };
	op_auto(op_error) err = read_root(root, &map, faults);
	if (err)
		op_vec_push(faults, op_strdup(op_error_message(err)));
	return map.lines.len || faults->len;
}

void op_cpu_map_free(struct op_cpu_map *map)
{
	op_vec_free(&map->lines);
	op_pool_free(&map->pool);
}

const struct op_cpu_type *op_cpu_map_find(const struct op_cpu_map *map, const char *type)
{
	op_each(line, &map->lines)
		if (op_streq(line->type, type))
			return line;
	return NULL;
}

// Compiling every pattern would slow each start, so first compare the literal text that opens it.
static bool may_fit(const char *pattern, const char *key)
{
	const char *bar = strchr(pattern, '|');
	size_t literal = strcspn(pattern, "^$.[()|*+?");
	if (bar && (pattern[literal] != '(' || strchr(pattern, ')') < strrchr(pattern, '|')))
		return true;
	return !literal || strncasecmp(pattern, key, literal - 1) == 0;
}

bool op_cpu_type_fits(const struct op_cpu_map *map, const struct op_cpu_type *line,
		      const struct op_strings *keys)
{
	const char *pattern = line->processors;
	bool found = false;
	op_each(key, keys)
		found |= pattern && may_fit(pattern, *key);
	if (!found)
		return false;
	regex_t regex;
	if (!compile(pattern, &regex)) {
		op_warnings_add(map->warnings, "CPU map: '%s' is not a usable regular expression",
				pattern);
		return false;
	}
	found = false;
	op_each(key, keys)
		found |= regexec(&regex, *key, 0, NULL, 0) == 0;
	regfree(&regex);
	return found;
}

static bool is_addition(const struct op_cpu_map *map, const char *type, size_t root)
{
	op_each(line, &map->lines)
		if (line->adds && line->root == root && op_streq(line->type, type))
			return true;
	return false;
}

bool op_cpu_map_locate(const struct op_cpu_map *map, const char *type, size_t *first, size_t *found)
{
	for (*first = 0;; *first = *found + 1) {
		*found = op_event_table_root(map->roots, *first, type);
		if (*found == map->roots->len || !is_addition(map, type, *found))
			return *found < map->roots->len;
	}
}

const struct op_cpu_type *op_cpu_map_match(const struct op_cpu_map *map,
					   const struct op_strings *keys)
{
	size_t first, found;
	for (int last_resort = 0; last_resort <= 1; last_resort++)
		op_each(line, &map->lines)
			if (!line->adds && line->last_resort == last_resort &&
			    op_cpu_type_fits(map, line, keys) &&
			    op_cpu_map_locate(map, line->type, &first, &found))
				return line;
	return NULL;
}

// Whether a line above @line in its folder's maps takes the processor: Zen 4 is what Zen 3 leaves.
static bool is_taken_earlier(const struct op_cpu_map *map, const struct op_cpu_type *line,
			     const struct op_strings *keys)
{
	for (const struct op_cpu_type *other = map->lines.at; other < line; other++)
		if (other->root == line->root && other->adds == line->adds &&
		    other->last_resort == line->last_resort && op_cpu_type_fits(map, other, keys))
			return true;
	return false;
}

// A pattern spells out its vendor and family. Try each model of those, at either end of its
// steppings.
static char *x86_example(const struct op_cpu_map *map, const struct op_cpu_type *line)
{
	const char *dash = strchr(line->processors, '-');
	dash = dash ? strchr(dash + 1, '-') : NULL;
	regex_t regex;
	if (!dash || !compile(line->processors, &regex))
		return NULL;
	char *example = NULL;
	for (unsigned i = 0; i < 2 * 0x100 && !example; i++) {
		op_autofree char *id = op_format("%.*s-%X-%X", (int)(dash - line->processors),
						 line->processors, i / 2, i % 2 * 0xf);
		op_autostrings struct op_strings keys = { 0 };
		op_cpu_from_id(id, &(struct op_cpu){ 0 }, &keys);
		bool fits = false;
		op_each(key, &keys)
			fits |= regexec(&regex, *key, 0, NULL, 0) == 0;
		if (fits && !is_taken_earlier(map, line, &keys))
			example = op_steal(&id);
	}
	regfree(&regex);
	return example;
}

char *op_cpu_map_example(const struct op_cpu_map *map, const char *type)
{
	op_each(line, &map->lines) {
		if (!line->processors || !op_streq(line->type, type))
			continue;
		uint64_t midr;
		if (op_cpu_parse_midr(line->processors, &midr))
			return op_strdup(line->processors);
		return op_vendor_of(line->processors) ? x86_example(map, line) : NULL;
	}
	return NULL;
}
