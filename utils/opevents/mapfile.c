// mapfile.csv, Intel's or Linux's: which JSON files make up a CPU type, and for which processors.
#include "libop/base/text.h"
#include "utils/opevents/json.h"
#include "utils/opevents/sources.h"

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

	struct op_strings folders; // The lists that were folders, as Linux's are.
	struct op_strings
		other_kinds; // The kinds of the lists that are present and are not a core's.
	struct op_strings unknown; // The lists for processors of no architecture that we know.
};

static void reader_free(struct reader *r)
{
	op_strings_free(&r->done);
	op_strings_free(&r->folders);
	op_strings_free(&r->other_kinds);
	op_strings_free(&r->unknown);
}

// Returns false if @text was there already.
static bool add_once(struct op_strings *strings, const char *text)
{
	bool is_new = !op_strings_contain(strings, text);
	if (is_new)
		op_vec_push(strings, op_strdup(text));
	return is_new;
}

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
	table->adds = true;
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
	if (!op_path_exists(path) || (r->wanted && !is_within(path, r->wanted)))
		return NULL;
	if (!vendor || !(hybrid || op_streq(kind, "core"))) {
		add_once(vendor ? &r->other_kinds : &r->unknown,
			 vendor ? kind : op_path_base(path));
		return NULL;
	}

	const char *pmu = hybrid ? pmu_of_role(row) : NULL;
	if (hybrid && !pmu)
		return op_error_new("a hybrid core's role must be Core, Atom or LowPower_Atom");
	struct table *table = table_for(r->tables, vendor, path, hybrid);
	table_add_key(table, key);
	op_autofree char *job = op_format("%s %s", table->type, path);
	if (!add_once(&r->done, job))
		return NULL;
	if (op_path_is_dir(path)) {
		add_once(&r->folders, path);
		table->origin = "Linux's tools/perf/pmu-events (GPL-2.0-only)";
	}
	return json_read_list(table, path, pmu, vendor->x86 ? NULL : r->dir);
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

struct unmapped {
	struct op_strings folders; // Relative to the map's.
	size_t events, metrics;
};

// Linux keeps the lists of a system-on-chip's PMUs in folders that the map does not name.
static struct op_error *find_unmapped(const struct reader *r, const char *dir, int depth,
				      struct unmapped *found)
{
	op_autostrings struct op_strings names = { 0 };
	OP_TRY(op_dir_list(dir, &names));
	op_each(name, &names) {
		op_autofree char *path = op_path_join(dir, *name);
		if (!op_path_is_dir(path))
			continue;
		size_t before = found->events + found->metrics;
		if (!op_strings_contain(&r->folders, path))
			OP_TRY(json_count(path, &found->events, &found->metrics));
		if (found->events + found->metrics > before)
			add_once(&found->folders, path + strlen(r->dir) + 1);
		if (depth < MAPFILE_DEPTH)
			OP_TRY(find_unmapped(r, path, depth + 1, found));
	}
	return NULL;
}

static void warn_left_out(const struct reader *r, const char *what, const struct op_strings *items)
{
	op_autofree char *list = op_text_join(items, ", ");
	if (items->len)
		op_warn("%s: left out %s: %s", op_path_base(r->dir), what, list);
}

static struct op_error *warn_of_unmapped(const struct reader *r)
{
	struct unmapped found = { 0 };
	struct op_error *err = find_unmapped(r, r->dir, 1, &found);
	op_autofree char *what =
		op_format("%zu events and %zu metrics that are for no processor in " MAPFILE,
			  found.events, found.metrics);
	warn_left_out(r, what, &found.folders);
	op_strings_free(&found.folders);
	return err;
}

static struct op_error *read_map(const char *dir, const char *wanted, struct tables *tables)
{
	op_scoped(reader_free) struct reader r = { tables, dir, wanted };
	op_autofree char *map = op_path_join(dir, MAPFILE);
	OP_TRY(read_rows(&r, map));
	warn_left_out(&r, "the lists of an unknown architecture", &r.unknown);
	warn_left_out(&r, "the kinds of list that are read only in Linux's form", &r.other_kinds);
	return r.folders.len && !wanted ? warn_of_unmapped(&r) : NULL;
}

bool mapfile_exists(const char *dir)
{
	op_autofree char *map = op_path_join(dir, MAPFILE);
	return op_path_exists(map);
}

struct op_error *mapfile_read(const char *dir, struct tables *tables)
{
	op_autofree char *resolved = op_path_resolve(dir);
	return read_map(resolved, NULL, tables);
}

// Read what the nearest map at or above @path says about it.
static struct op_error *read_mapped(const char *path, struct tables *tables)
{
	op_autofree char *dir = op_strdup(path);
	for (int depth = 0; depth <= MAPFILE_DEPTH; depth++) {
		if (mapfile_exists(dir))
			return read_map(dir, depth ? path : NULL, tables);
		op_autofree char *below = dir;
		dir = op_path_dir(below);
	}
	return NULL;
}

struct op_error *mapfile_read_part(const char *path, struct tables *tables)
{
	op_autofree char *resolved = op_path_resolve(path);
	if (op_streq(op_path_base(resolved), MAPFILE) && op_path_exists(resolved))
		*strrchr(resolved, '/') = '\0';
	OP_TRY(read_mapped(resolved, tables));
	if (tables->len || mapfile_exists(resolved))
		return NULL;
	const struct vendor *vendor;
	OP_TRY(json_guess_vendor(path, &vendor));
	return json_read_list(table_for(tables, vendor, resolved, false), path, NULL, NULL);
}
