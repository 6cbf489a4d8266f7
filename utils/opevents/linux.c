// Finding the lists in a source: Linux's tree, its tarball, or any one vendor's folder or file.
#include <errno.h>
#include <fcntl.h>

#include "libop/base/child.h"
#include "libop/base/text.h"
#include "utils/opevents/sources.h"

#ifdef OP_REPORTS

#define TAR_OUTPUT_LIMIT 4096

// Where the architectures' folders are, from wherever in Linux's tree the user points.
static const char *const arch_folders[] = {
	"tools/perf/pmu-events/arch", "perf/pmu-events/arch", "pmu-events/arch", "arch", ".",
};

// Read each folder in @dir that has a mapfile.csv.
static struct op_error *read_architectures(const char *dir, struct tables *tables)
{
	op_autostrings struct op_strings names = { 0 };
	if (op_path_is_dir(dir))
		OP_TRY(op_dir_list(dir, &names));
	op_each(name, &names) {
		op_autofree char *folder = op_path_join(dir, *name);
		if (mapfile_exists(folder))
			OP_TRY(mapfile_read(folder, tables));
	}
	return NULL;
}

static struct op_error *read_tarball(const char *path, struct tables *tables)
{
	op_autoclose int readable = -1;
	OP_TRY(op_file_open(path, O_RDONLY, &readable));
	op_autofree char *dir = op_path_join(getenv("TMPDIR") ?: "/tmp", "opevents.XXXXXX");
	if (!mkdtemp(dir))
		return op_error_errno(errno, "%s", dir);
	const char *const tar[] = {
		"tar",
		"--extract",
		"--force-local",
		"--file",
		path,
		"--directory",
		dir,
		"--no-same-owner",
		"--no-same-permissions",
		"--transform=s,.*pmu-events/arch/,,",
		"--wildcards",
		"*pmu-events/arch/*/*",
		NULL,
	};
	op_autovec struct op_buffer output = { 0 };
	struct op_error *err = op_child_output(tar, TAR_OUTPUT_LIMIT, &output);
	err = op_error_hint(err, "It should be Linux's source, with tools/perf/pmu-events/arch.");
	if (!err)
		err = read_architectures(dir, tables);
	return op_error_first(op_error_wrap(err, "%s", path), op_tree_remove(dir));
}

static bool is_tarball(const char *path)
{
	const char *name = op_path_base(path);
	return !op_path_is_dir(path) && !op_text_ends_with(name, ".json") &&
	       (strstr(name, ".tar") || op_text_ends_with(name, ".tgz"));
}

struct op_error *source_vendor_lists(const char *path, struct tables *tables)
{
	if (is_tarball(path))
		return read_tarball(path, tables);
	for (size_t i = 0; i < OP_ARRAY_LEN(arch_folders) && !tables->len && !mapfile_exists(path);
	     i++) {
		op_autofree char *dir = op_path_join(path, arch_folders[i]);
		OP_TRY(read_architectures(dir, tables));
	}
	return tables->len ? NULL : mapfile_read_part(path, tables);
}

#else

struct op_error *source_vendor_lists(const char *path, OP_UNUSED struct tables *tables)
{
	return op_error_new("%s: reading JSON needs a build without --disable-reports", path);
}

#endif
