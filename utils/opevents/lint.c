// Finding the tables in or below a folder, and collecting the faults of their files.
#include "utils/opevents/lint.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/cpumap.h"
#include "libop/event/metrics.h"
#include "libop/event/table.h"

// Deep enough for a copy of ARCH/NAME in a folder or two, and an end to loops of links.
#define MAX_DEPTH 5

static bool has_file(const char *dir, const char *name)
{
	op_autofree char *path = op_path_join(dir, name);
	return op_path_exists(path) && !op_path_is_dir(path);
}

static bool is_table(const char *dir)
{
	return has_file(dir, "events") || has_file(dir, "unit_masks");
}

static struct op_error *find_tables(const char *dir, int depth, struct op_strings *tables)
{
	if (is_table(dir))
		op_vec_push(tables, op_strdup(dir));
	op_autostrings struct op_strings names = { 0 };
	OP_TRY(op_dir_list(dir, &names));
	op_each(name, &names) {
		op_autofree char *path = op_path_join(dir, *name);
		if (depth < MAX_DEPTH && **name != '.' && op_path_is_dir(path))
			OP_TRY(find_tables(path, depth + 1, tables));
	}
	return NULL;
}

// Includes are relative to the root, which is two folders above a table.
static void lint_table(const char *dir, struct op_strings *faults)
{
	op_autofree char *path = op_strdup(dir);
	while (strlen(path) > 1 && op_text_ends_with(path, "/"))
		path[strlen(path) - 1] = '\0';
	if (!strchr(path, '/') || strstr(path, "..") || op_text_ends_with(path, ".")) {
		free(path);
		path = op_path_resolve(dir);
	}
	op_autofree char *arch = op_path_dir(path);
	op_autofree char *type = op_path_join(op_path_base(arch), op_path_base(path));
	op_autostrings struct op_strings roots = { 0 };
	op_vec_push(&roots, op_path_dir(arch));
	op_event_roots(&roots);
	op_event_table_lint(&roots, type + (*type == '/'), faults);
	op_metrics_lint(&roots, type + (*type == '/'), faults);
}

struct op_error *lint_folder(const char *dir, struct op_strings *faults)
{
	op_autostrings struct op_strings tables = { 0 };
	OP_TRY(find_tables(dir, 0, &tables));
	op_each(table, &tables)
		lint_table(*table, faults);
	if (!op_cpu_map_lint(dir, faults) && !tables.len)
		return op_error_new("%s: there is no event table or CPU map in or below it", dir);
	return NULL;
}
