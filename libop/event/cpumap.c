#include "libop/event/cpumap.h"

#include <inttypes.h>
#include <regex.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/parse.h"

#define MAX_PATTERN 512

char *op_cpu_midr_key(uint64_t midr)
{
	return op_format("0x%08" PRIx64, midr & 0xff0ffff0);
}

static bool compile(const char *pattern, regex_t *regex)
{
	// Counted repeats and back references can take for ever, and no processor needs them.
	if (strlen(pattern) > MAX_PATTERN || strpbrk(pattern, "{\\"))
		return false;
	op_autofree char *whole = op_format("^(%s)$", pattern);
	return regcomp(regex, whole, REG_EXTENDED | REG_NOSUB | REG_ICASE) == 0;
}

static const char *read_processors(struct op_cpu_map *map, const char *word, bool *last_resort)
{
	const char *rest = op_text_after(word, "else:");
	*last_resort = rest;
	word = rest ? rest : word;
	uint64_t midr;
	op_autofree char *key = op_text_after(word, "0x") && op_parse_u64(word, 16, &midr)
					? op_cpu_midr_key(midr)
					: op_strdup(word);
	return op_streq(key, "-") ? NULL : op_pool_intern(&map->pool, key);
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
	line.processors = read_processors(map, processors, &line.last_resort);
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
	OP_TRY(op_file_read_text(path, OP_EVENT_FILE_LIMIT, &text));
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
	op_each(root, roots)
		OP_TRY(read_root(*root, map, NULL));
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

// Compiling is slow beside the rest of a start, and most patterns fail at their literal front.
static bool may_fit(const char *pattern, const char *key)
{
	const char *bar = strchr(pattern, '|');
	size_t literal = strcspn(pattern, "^$.[()|*+?");
	if (bar && (pattern[literal] != '(' || strchr(pattern, ')') < strrchr(pattern, '|')))
		return true;
	return !literal || strncasecmp(pattern, key, literal - 1) == 0;
}

static bool fits(const char *pattern, const struct op_strings *keys)
{
	bool found = false;
	op_each(key, keys)
		found |= may_fit(pattern, *key);
	if (!found)
		return false;
	regex_t regex;
	if (!compile(pattern, &regex)) {
		op_warn("CPU map: '%s' is not a usable regular expression", pattern);
		return false;
	}
	found = false;
	op_each(key, keys)
		found |= regexec(&regex, *key, 0, NULL, 0) == 0;
	regfree(&regex);
	return found;
}

const struct op_cpu_type *op_cpu_map_match(const struct op_cpu_map *map,
					   const struct op_strings *roots,
					   const struct op_strings *keys)
{
	for (int last_resort = 0; last_resort <= 1; last_resort++)
		op_each(line, &map->lines)
			if (line->processors && line->last_resort == last_resort &&
			    fits(line->processors, keys) &&
			    op_event_table_exists(roots, line->type))
				return line;
	return NULL;
}
