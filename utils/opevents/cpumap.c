// The CPU map entries of imported tables: "PROCESSORS TYPE DEFAULT_EVENT DISPLAY NAME" a line.
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "utils/opevents/write.h"

#define MAP_NAME "cpus.imported"
#define MAP_LIMIT (4u << 20)

// An earlier import into the same folder keeps the entries of the types that this one lacks.
static struct op_error *keep_earlier_entries(const struct tables *tables, const char *path,
					     struct op_buffer *out)
{
	op_autofree char *text = NULL;
	OP_TRY(op_file_read_text(path, MAP_LIMIT, &text));
	struct op_lines lines = op_lines_of(text);
	for (char *line; (line = op_lines_next(&lines));) {
		op_autofree char *copy = op_strdup(line);
		char *rest = copy;
		const char *key = op_text_word(&rest);
		const char *type = key && *key != '#' ? op_text_word(&rest) : NULL;
		if (type && !tables_find(tables, type))
			op_buffer_printf(out, "%s\n", line);
	}
	return NULL;
}

static void add_entry(const struct table *table, const char *key, struct op_buffer *out)
{
	op_buffer_printf(out, "%s%s\t%s\t%s\t%s\n", table->adds ? "add:" : "", key, table->type,
			 table->vendor->default_event,
			 table->title ? table->title : op_path_base(table->type));
}

static void add_entries(const struct table *table, struct op_buffer *out)
{
	op_each(key, &table->keys)
		add_entry(table, *key, out);
	if (!table->keys.len) {
		op_warn("no mapfile.csv names %s, so it will not be detected", table->type);
		add_entry(table, "-", out);
	}
}

struct op_error *cpu_map_write(const struct tables *tables, const char *dir,
			       struct op_strings *written)
{
	op_autovec struct op_buffer out = { 0 };
	op_buffer_printf(&out,
			 "# Written by opevents import. The first line that fits is taken.\n");
	op_each(table, tables)
		add_entries(*table, &out);
	op_autofree char *path = op_path_join(dir, MAP_NAME);
	if (op_path_exists(path))
		OP_TRY(keep_earlier_entries(tables, path, &out));
	return write_listed(dir, MAP_NAME, &out, written);
}
