// Reading each source, and writing the tables that they give.
#include "utils/opevents/import.h"

#include "libop/base/text.h"
#include "libop/event/table.h"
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
			"Name Linux's source or its tarball, a folder with a mapfile.csv, a JSON file, or a folder of them.");
	adopt(tables, &found);
	return NULL;
}

static struct op_error *rename_table(struct table *table, const char *type)
{
	const char *name = strchr(type, '/');
	if (!name || name == type || !name[1] || strpbrk(name + 1, "/") ||
	    strpbrk(type, ". \t\r\n"))
		return op_error_new("--cpu-type=%s: expected ARCH/NAME, without dots or blanks",
				    type);
	if (op_streq(type, table->base))
		return op_error_new("--cpu-type=%s: the new table has to include that one", type);
	table->type = op_pool_intern(&table->pool, type);
	return NULL;
}

static struct op_error *write_tables(const struct tables *tables, const char *dir,
				     struct op_strings *written)
{
	op_each(table, tables) {
		OP_TRY(names_add_aliases(*table));
		OP_TRY(table_write(*table, dir, written));
	}
	return tables->len ? cpu_map_write(tables, dir, written) : NULL;
}

static bool would_replace_libpfm4(const struct tables *additions, const char *dir)
{
	op_each(table, additions) {
		op_autofree char *path = op_format("%s/%s/events", dir, (*table)->type);
		if (file_is_imported(path, "libpfm4"))
			return true;
	}
	return false;
}

// Additions hide nothing: where one has the name of a table in @dir, they all go one folder down.
static struct op_error *write_additions(const struct tables *additions, const char *dir,
					struct op_strings *written)
{
	if (!would_replace_libpfm4(additions, dir))
		return write_tables(additions, dir, written);
	op_autofree char *below = op_path_join(dir, OP_VENDOR_FOLDER);
	op_autostrings struct op_strings names = { 0 };
	struct op_error *err = write_tables(additions, below, &names);
	op_each(name, &names)
		op_vec_push(written, op_path_join(OP_VENDOR_FOLDER, *name));
	return err;
}

struct op_error *import_sources(const struct op_strings *sources, const char *dir, const char *type,
				struct op_strings *written)
{
	op_scoped(tables_free) struct tables ordinary = { 0 };
	op_scoped(tables_free) struct tables additions = { 0 };
	op_each(source, sources)
		OP_TRY(read_source(*source, op_streq(*source, "libpfm4") ? &ordinary : &additions));
	if (type && ordinary.len + additions.len != 1)
		return op_error_new("--cpu-type needs one CPU type, and the sources have %zu",
				    ordinary.len + additions.len);
	if (type)
		OP_TRY(rename_table(ordinary.len ? ordinary.at[0] : additions.at[0], type));
	OP_TRY(write_tables(&ordinary, dir, written));
	return write_additions(&additions, dir, written);
}
