// mapfile.csv, Intel's or Linux's: which JSON files make up a CPU type, and for which processors.
#include "libop/base/text.h"
#include "utils/opevents/sources.h"

#ifdef OP_REPORTS

#define MAPFILE "mapfile.csv"
#define MAPFILE_LIMIT (4u << 20)
#define MAPFILE_DEPTH 3 // As in SPR/events/sapphirerapids_core.json.

enum column {
	KEY,
	REVISION,
	LOCATION,
	KIND,
	CORE_TYPE,
	NATIVE_MODEL,
	ROLE
};

static const struct {
	const char *role, *pmu;
} roles[] = {
	{ "Core", "cpu_core" },
	{ "Atom", "cpu_atom" },
	{ "LowPower_Atom", "cpu_lowpower" },
};

struct reader {
	struct tables *tables;
	const char *dir; // The map's.
	const char *wanted; // Take only the lists at or below this resolved path.
	struct op_strings done; // "TYPE PATH" for each list that has been read.
};

// sapphirerapids_core.json is i386/sapphirerapids; the cores of a hybrid share i386/alderlake.
static struct table *table_for(struct tables *tables, const struct vendor *vendor, const char *path,
			       bool hybrid)
{
	static const char *const endings[] = { ".json", "_core" };
	op_autofree char *name = op_strdup(op_path_base(path));
	for (size_t i = 0; i < OP_ARRAY_LEN(endings); i++)
		if (op_text_ends_with(name, endings[i]))
			name[strlen(name) - strlen(endings[i])] = '\0';
	if (hybrid)
		name[strcspn(name, "_")] = '\0';
	op_autofree char *type = table_type_name(vendor, name);
	struct table *table = tables_get(tables, vendor, type);
	table->origin = "a vendor's event list, whose licence applies";
	return table;
}

static const char *pmu_of_role(const struct op_strings *row)
{
	for (size_t i = 0; row->len > ROLE && i < OP_ARRAY_LEN(roles); i++)
		if (op_streq(op_text_trim(row->at[ROLE]), roles[i].role))
			return roles[i].pmu;
	return NULL;
}

static bool is_within(const char *path, const char *dir)
{
	const char *rest = op_text_after(path, dir);
	return rest && (!*rest || *rest == '/');
}

static struct op_error *read_row(struct reader *r, const struct op_strings *row)
{
	if (row->len <= KIND)
		return op_error_new("expected PROCESSORS,VERSION,FILE,KIND");
	const char *key = op_text_trim(row->at[KEY]), *kind = op_text_trim(row->at[KIND]);
	const struct vendor *vendor = vendor_of_key(key);
	bool hybrid = op_streq(kind, "hybridcore");
	op_autofree char *joined = op_format("%s/%s", r->dir, op_text_trim(row->at[LOCATION]));
	op_autofree char *path = op_path_resolve(joined);
	if (!vendor || !(hybrid || op_streq(kind, "core")) || !op_path_exists(path) ||
	    (r->wanted && !is_within(path, r->wanted)))
		return NULL;

	const char *pmu = hybrid ? pmu_of_role(row) : NULL;
	if (hybrid && !pmu)
		return op_error_new("a hybrid core's role must be Core, Atom or LowPower_Atom");
	struct table *table = table_for(r->tables, vendor, path, hybrid);
	table_add_key(table, key);
	op_autofree char *job = op_format("%s %s", table->type, path);
	if (op_strings_contain(&r->done, job))
		return NULL;
	op_vec_push(&r->done, op_steal(&job));
	return json_read_events(table, path, pmu, vendor->x86 ? NULL : r->dir);
}

static struct op_error *read_rows(struct reader *r, const char *path)
{
	op_autofree char *text = NULL;
	OP_TRY(op_file_read_text(path, MAPFILE_LIMIT, &text));
	struct op_lines lines = op_lines_of(text);
	for (char *line; (line = op_lines_next(&lines));) {
		line = op_text_trim(line);
		op_autostrings struct op_strings row = { 0 };
		op_text_split(line, ',', &row);
		if (*line && *line != '#')
			OP_TRY(op_error_wrap(read_row(r, &row), "%s:%u", path, lines.number));
	}
	return NULL;
}

// Read what the nearest map at or above @path says about it.
static struct op_error *read_mapped(const char *path, struct tables *tables)
{
	op_autofree char *dir = op_strdup(path);
	for (int depth = 0; depth <= MAPFILE_DEPTH; depth++) {
		op_autofree char *map = op_path_join(dir, MAPFILE);
		if (op_path_exists(map)) {
			struct reader r = { tables, dir, depth ? path : NULL };
			struct op_error *err = read_rows(&r, map);
			op_strings_free(&r.done);
			return err;
		}
		op_autofree char *below = dir;
		dir = op_path_dir(below);
	}
	return NULL;
}

struct op_error *source_vendor_lists(const char *path, struct tables *tables)
{
	op_autofree char *resolved = op_path_resolve(path);
	if (op_streq(op_path_base(resolved), MAPFILE) && op_path_exists(resolved))
		*strrchr(resolved, '/') = '\0';
	OP_TRY(read_mapped(resolved, tables));
	if (tables->len)
		return NULL;
	const struct vendor *vendor;
	OP_TRY(json_guess_vendor(path, &vendor));
	return json_read_events(table_for(tables, vendor, resolved, false), path, NULL, NULL);
}

#else

struct op_error *source_vendor_lists(const char *path, OP_UNUSED struct tables *tables)
{
	return op_error_new("%s: reading JSON needs a build without --disable-reports", path);
}

#endif
