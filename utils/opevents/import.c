#include "utils/opevents/import.h"

#include "libop/base/text.h"
#include "utils/opevents/names.h"
#include "utils/opevents/sources.h"
#include "utils/opevents/write.h"

// Move @found's tables to @tables, leaving behind those whose type an earlier source has given.
static void adopt(struct tables *tables, struct tables *found)
{
	size_t left = 0;
	op_each(table, found) {
		if (tables_find(tables, (*table)->type) || !(*table)->rows.len)
			found->at[left++] = *table;
		else
			op_vec_push(tables, *table);
	}
	found->len = left;
}

static struct op_error *read_source(const char *source, struct tables *tables)
{
	op_scoped(tables_free) struct tables found = { 0 };
	bool library = op_streq(source, "libpfm4");
	OP_TRY(library ? source_libpfm4(&found) : source_vendor_lists(source, &found));
	size_t rows = 0;
	op_each(table, &found)
		rows += (*table)->rows.len;
	if (!rows && library) // Not an error, as the build runs this on every architecture.
		op_warn("libpfm4 knows none of the cores that are listed for import");
	else if (!rows)
		return op_error_hint(
			op_error_new("%s: found no events", source),
			"Name a JSON file, a folder of them, or a folder with a mapfile.csv.");
	adopt(tables, &found);
	return NULL;
}

static struct op_error *rename_table(struct tables *tables, const char *type)
{
	const char *name = strchr(type, '/');
	if (tables->len != 1)
		return op_error_new("--cpu-type needs one CPU type, and the sources have %zu",
				    tables->len);
	if (!name || name == type || !name[1] || strpbrk(name + 1, "/") ||
	    strpbrk(type, ". \t\r\n"))
		return op_error_new("--cpu-type=%s: expected ARCH/NAME, without dots or blanks",
				    type);
	struct table *table = tables->at[0];
	if (op_streq(type, table->base))
		return op_error_new("--cpu-type=%s: the new table has to include that one", type);
	table->type = op_pool_intern(&table->pool, type);
	return NULL;
}

struct op_error *import_sources(const struct op_strings *sources, const char *dir, const char *type,
				struct op_strings *written)
{
	op_scoped(tables_free) struct tables tables = { 0 };
	op_each(source, sources)
		OP_TRY(read_source(*source, &tables));
	if (type)
		OP_TRY(rename_table(&tables, type));
	op_each(table, &tables) {
		OP_TRY(names_add_aliases(*table));
		OP_TRY(table_write(*table, dir, written));
	}
	return cpu_map_write(&tables, dir, written);
}
