// Finding a CPU type's files, following their includes and reporting their faults.
#include "libop/event/parse.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define FILE_LIMIT (16u << 20)
#define NO_BREAK_SPACE "\xc2\xa0"
#define MAX_INCLUDE_DEPTH 16
#define MAX_FAULTS 1000
#define MAX_FIELDS_LENGTH 1024

static const char events_file[] = "events", masks_file[] = "unit_masks";

struct op_error *op_event_file_read(const char *path, char **ret)
{
	OP_TRY(op_file_read_text(path, FILE_LIMIT, ret));
	char *to = strstr(*ret, NO_BREAK_SPACE); // Lines that are pasted from a web page have them.
	if (!to)
		return NULL;
	for (const char *from = to; *from;) {
		const char *after = op_text_after(from, NO_BREAK_SPACE);
		*to++ = after ? ' ' : *from;
		from = after ?: from + 1;
	}
	*to = '\0';
	return NULL;
}

static void add_fault(struct op_strings *faults, char *fault)
{
	if (faults->len >= MAX_FAULTS || op_strings_contain(faults, fault))
		free(fault);
	else
		op_vec_push(faults, fault);
}

bool op_parser_fault(struct op_table_parser *p, const char *format, ...)
{
	op_autofree char *cause = OP_FORMAT_ARGS(format);
	if (p->faults)
		add_fault(p->faults, op_format("%s:%u: %s", p->file, p->line, cause));
	else if (!p->error)
		p->error = op_error_legacy("oprofile: parse error in %s, line %u\n%s", p->file,
					   p->line, cause);
	return false;
}

bool op_parser_number(struct op_table_parser *p, const char *what, const char *text, int base,
		      uint64_t max, uint64_t *ret)
{
	if (!op_parse_u64(text, base, ret))
		return op_parser_fault(p, "%s must be a %s number, not '%s'", what,
				       base == 16 ? "hexadecimal" : "decimal", text);
	if (*ret > max)
		return op_parser_fault(p,
				       base == 16 ? "%s is %s, and can be at most 0x%" PRIx64
						  : "%s is %s, and can be at most %" PRIu64,
				       what, text, max);
	return true;
}

bool op_parser_tag(struct op_table_parser *p, char *item, const char *const *tags, char **values)
{
	char *colon = strchr(item, ':');
	if (!colon)
		return op_parser_fault(p, "expected TAG:VALUE, found '%s'", item);
	*colon = '\0';
	size_t i = 0;
	while (tags[i] && !op_streq(tags[i], item))
		i++;
	if (!tags[i])
		return op_parser_fault(p, "unknown tag '%s'", item);
	if (values[i])
		return op_parser_fault(p, "repeated tag '%s'", item);
	values[i] = colon + 1;
	return colon[1] || op_parser_fault(p, "tag '%s' has no value", item);
}

bool op_parser_field(struct op_table_parser *p, const char *item, const char **fields)
{
	size_t name = strspn(item, "abcdefghijklmnopqrstuvwxyz0123456789_");
	uint64_t value;
	if (!name || item[name] != '=' || !op_parse_u64(item + name + 1, 0, &value))
		return op_parser_fault(p, "a field must be NAME=NUMBER, not '%s'", item);
	if (*fields && strlen(*fields) > MAX_FIELDS_LENGTH)
		return op_parser_fault(p, "the fields are longer than %d bytes", MAX_FIELDS_LENGTH);
	*fields =
		op_pool_format(&p->table->pool, "%s%s%s", *fields ?: "", *fields ? "," : "", item);
	return true;
}

const char *op_parser_keep(struct op_table_parser *p, const char *text)
{
	return op_pool_copy(&p->table->pool, text, strlen(text));
}

// The path of a type's file in the first root from *@root on that has it, or NULL.
static char *locate(const struct op_strings *roots, size_t *root, const char *type,
		    const char *name)
{
	if (!*type || *type == '/' || strstr(type, ".."))
		return NULL;
	for (; *root < roots->len; ++*root) {
		op_autofree char *dir = op_path_join(roots->at[*root], type);
		op_autofree char *path = op_path_join(dir, name);
		if (op_path_exists(path))
			return op_steal(&path);
	}
	return NULL;
}

size_t op_event_table_root(const struct op_strings *roots, size_t first, const char *cpu_type)
{
	op_autofree char *path = locate(roots, &first, cpu_type, events_file);
	return path ? first : roots->len;
}

bool op_event_table_exists(const struct op_strings *roots, const char *cpu_type)
{
	return op_event_table_root(roots, 0, cpu_type) < roots->len;
}

// A file being read, and the chain of those that included it.
struct visit {
	const struct visit *includer;
	const char *type, *name, *path;
	size_t root;
};

static void read_file(struct op_table_parser *p, const struct visit *visit);

static void include(struct op_table_parser *p, const struct visit *from, const char *type)
{
	// An override that includes its own type extends the table that it hides.
	struct visit visit = { from, type, from->name };
	visit.root = op_streq(type, from->type) ? from->root + 1 : 0;
	op_autofree char *path = locate(p->roots, &visit.root, type, visit.name);
	visit.path = path;

	bool circular = false;
	for (const struct visit *outer = from; outer; outer = outer->includer)
		circular |= op_streq(outer->path, path);
	if (circular || (!path && op_streq(type, from->type)))
		op_parser_fault(p, "'%s' includes itself", type);
	else if (!path)
		op_parser_fault(p, "cannot include '%s': there is no %s/%s", type, type,
				visit.name);
	else if (p->depth >= MAX_INCLUDE_DEPTH)
		op_parser_fault(p, "includes nest more than %d deep", MAX_INCLUDE_DEPTH);
	else if (!op_strings_contain(&p->seen, path))
		read_file(p, &visit);
}

static void read_lines(struct op_table_parser *p, const struct visit *visit, char *text)
{
	const char *file = op_parser_keep(p, visit->path);
	struct op_lines lines = op_lines_of(text);
	for (char *line; !p->error && (line = op_lines_next(&lines));) {
		p->file = file;
		p->line = lines.number;
		line = op_text_trim(line);
		if (op_text_after(line, "include:")) {
			op_parser_close_set(p);
			include(p, visit, op_text_trim(strchr(line, ':') + 1));
		} else if (*line && *line != '#') {
			p->parse_line(p, line);
		}
	}
	op_parser_close_set(p);
}

static void fail(struct op_table_parser *p, struct op_error *err)
{
	if (p->faults) {
		add_fault(p->faults, op_strdup(op_error_message(err)));
		op_error_free(err);
	} else {
		p->error = op_error_first(p->error, err);
	}
}

static void read_file(struct op_table_parser *p, const struct visit *visit)
{
	op_vec_push(&p->seen, op_strdup(visit->path));
	op_autofree char *text = NULL;
	struct op_error *err = op_event_file_read(visit->path, &text);
	if (err) {
		fail(p, err);
		return;
	}
	p->depth++;
	read_lines(p, visit, text);
	p->depth--;
}

static void read_type(struct op_table_parser *p, const struct op_table_layer *layer,
		      const char *name)
{
	const char *type = layer->type;
	struct visit visit = { NULL, type, name, .root = layer->root };
	op_autofree char *path = locate(p->roots, &visit.root, type, name);
	visit.path = path;
	if (path) {
		read_file(p, &visit);
		return;
	}
	op_autofree char *searched = op_text_join(p->roots, ", ");
	fail(p, op_error_errno(ENOENT, "%s/%s (looked for in %s)", type, name, searched));
}

void op_parser_read_optional(struct op_table_parser *p, const struct op_strings *roots,
			     const char *type, const char *name)
{
	op_autostrings struct op_strings usual = { 0 };
	if (!roots)
		op_event_roots(&usual);
	p->roots = roots ? roots : &usual;
	op_autofree char *path = locate(p->roots, &(size_t){ 0 }, type, name);
	if (path)
		read_type(p, &(struct op_table_layer){ type }, name);
	p->roots = NULL;
	op_strings_free(&p->seen);
}

// Only the type's own file is judged: an included one also serves other types.
static void find_unused_sets(struct op_table_parser *p, const char *own_file)
{
	op_each(entry, &p->sets) {
		const struct op_mask_set *set = entry->value;
		if (set->used || !op_streq(set->file, own_file) || op_mask_set_is_zero(set))
			continue;
		p->file = set->file;
		p->line = set->line;
		op_parser_fault(p, "mask set '%s' is never used", set->name);
	}
}

// The next layer defines its sets afresh, so it must read the unit_masks that it includes.
static void forget_sets(struct op_table_parser *p)
{
	op_map_free(&p->sets);
	size_t kept = 0;
	op_each(path, &p->seen) {
		if (op_streq(op_path_base(*path), masks_file))
			free(*path);
		else
			p->seen.at[kept++] = *path;
	}
	p->seen.len = kept;
}

static struct op_error *parse(const struct op_strings *roots, const struct op_table_layers *layers,
			      struct op_event_table *table, struct op_strings *faults)
{
	op_autostrings struct op_strings usual = { 0 };
	if (!roots)
		op_event_roots(&usual);
	struct op_table_parser p = { table, roots ? roots : &usual, .faults = faults };
	for (; p.layer < layers->len && !p.error; p.layer++) {
		p.parse_line = op_parse_mask_line;
		read_type(&p, &layers->at[p.layer], masks_file);
		p.parse_line = op_parse_event_line;
		if (!p.error)
			read_type(&p, &layers->at[p.layer], events_file);
		if (faults && p.seen.len && table->events.len)
			find_unused_sets(&p, p.seen.at[0]);
		forget_sets(&p);
	}
	op_strings_free(&p.seen);
	return p.error;
}

struct op_error *op_event_table_load_layers(const struct op_strings *roots,
					    const struct op_table_layers *layers,
					    struct op_event_table *table)
{
	return parse(roots, layers, table, NULL);
}

struct op_error *op_event_table_load(const struct op_strings *roots, const char *cpu_type,
				     struct op_event_table *table)
{
	struct op_table_layer layer = { cpu_type };
	return parse(roots, &(struct op_table_layers){ &layer, 1 }, table, NULL);
}

void op_event_table_lint(const struct op_strings *roots, const char *cpu_type,
			 struct op_strings *faults)
{
	op_scoped(op_event_table_free) struct op_event_table table = { 0 };
	struct op_table_layer layer = { cpu_type };
	op_error_free(parse(roots, &(struct op_table_layers){ &layer, 1 }, &table, faults));
}
