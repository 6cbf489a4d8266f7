// Applying the data files that correct libpfm4's encodings and add OProfile's names.
#include "utils/opevents/names.h"

#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/base/text.h"

#define IMPORT_FILE_LIMIT (4u << 20)

struct op_error *import_file_each(const char *name, import_line_fn *take, void *context)
{
	op_autofree char *dir = op_install_dir(OP_INSTALL_DATA);
	op_autofree char *path = op_format("%s/import/%s", dir, name);
	op_autofree char *text = NULL;
	OP_TRY(op_file_read_text(path, IMPORT_FILE_LIMIT, &text));
	struct op_lines lines = op_lines_of(text);
	for (char *line; (line = op_lines_next(&lines));) {
		line = op_text_trim(line);
		if (*line && *line != '#')
			OP_TRY(op_error_wrap(take(line, context), "%s:%u", path, lines.number));
	}
	return NULL;
}

// Read "EVENT[:MASK] CONFIG[,CONFIG1] TYPE,... [TEXT]". A line for other tables leaves @row
// nameless.
static struct op_error *parse_naming(char *line, struct table *table, struct table_row *row)
{
	char *mask = op_text_word(&line);
	char *second = op_text_word(&line);
	const char *list = op_text_word(&line);
	const char *name = strsep(&mask, ":");
	const char *first = strsep(&second, ",");
	uint64_t config, config1 = 0;
	if (!list || !op_parse_u64(first, 16, &config) ||
	    (second && !op_parse_u64(second, 16, &config1)))
		return op_error_new("expected EVENT[:MASK] CONFIG[,CONFIG1] TYPES");

	op_autostrings struct op_strings types = { 0 };
	op_text_split(list, ',', &types);
	if (op_strings_contain(&types, op_path_base(table->type))) {
		row->name = table_name(table, name, false);
		row->mask = mask ? table_mask_name(table, mask) : NULL;
		row->code = event_code_of_config(table->vendor, config, config1);
		row->description = table_text(table, line);
	}
	return NULL;
}

static struct op_error *correct(char *line, void *table)
{
	struct table_row right = { 0 };
	OP_TRY(parse_naming(line, table, &right));
	struct table_row *row = right.name ? table_find(table, &right) : NULL;
	if (row)
		row->code = right.code;
	return NULL;
}

struct op_error *names_correct(struct table *table)
{
	return import_file_each("corrections", correct, table);
}

// A row that encodes like @like; of several, one of the same event.
static struct table_row *find_encoding(const struct table *table, const struct table_row *like)
{
	struct table_row *found = NULL;
	op_each(row, &table->rows) {
		if (!event_code_equal(&row->code, &like->code))
			continue;
		if (op_streq(row->name, like->name))
			return row;
		found = found ? found : row;
	}
	return found;
}

static bool has_event(const struct table *table, const char *name)
{
	op_each(row, &table->rows)
		if (op_streq(row->name, name))
			return true;
	return false;
}

// Masks that combine are typed as numbers, so another name for the event needs them all.
static void copy_event(struct table *table, const struct table_row *alias)
{
	const char *original = NULL;
	for (size_t i = 0, count = table->rows.len; i < count; i++) {
		struct table_row row = table->rows.at[i];
		if (!original && row.code.select == alias->code.select)
			original = row.name;
		if (row.name == original) {
			row.name = alias->name;
			table_add_row(table, row);
		}
	}
}

static struct op_error *add_alias(char *line, void *context)
{
	struct table *table = context;
	struct table_row alias = { 0 };
	OP_TRY(parse_naming(line, table, &alias));
	if (!alias.name || table_find(table, &alias))
		return NULL;
	if (table->vendor->masks_combine && !has_event(table, alias.name))
		copy_event(table, &alias);

	struct table_row *same = find_encoding(table, &alias);
	if (!same && *alias.description)
		same = &alias;
	if (!same)
		return NULL;
	if (same != &alias && !alias.mask && op_streq(same->name, alias.name)) {
		op_each(row, &table->rows)
			if (op_streq(row->name, alias.name))
				row->is_default = row == same;
		return NULL;
	}
	struct table_row copy = *same;
	if (!op_streq(copy.name, alias.name))
		copy.summary = NULL;
	copy.name = alias.name;
	copy.mask = alias.mask;
	copy.is_default = false;
	if (alias.mask && op_text_ends_with(alias.mask, "_pebs"))
		copy.precision = PRECISE_ALWAYS;
	table_add_row(table, copy);
	return NULL;
}

static struct op_error *mark_bitmasks(char *line, void *context)
{
	struct table *table = context;
	if (!op_streq(op_text_word(&line), op_path_base(table->type)))
		return NULL;
	for (const char *name; (name = op_text_word(&line));)
		op_each(row, &table->rows)
			row->masks_combine |= op_streq(row->name, name);
	return NULL;
}

struct op_error *names_add_aliases(struct table *table)
{
	OP_TRY(import_file_each("aliases", add_alias, table));
	return import_file_each("bitmasks", mark_bitmasks, table);
}
