// Recognising an input by its content, and passing it to its reader.
#include "pp/query/input.h"

#include <fcntl.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/legacy/session.h"

bool op_samples_exist(const char *dir)
{
	return op_segments_exist(dir) || op_legacy_exists(dir);
}

struct op_error *op_samples_read(const char *dir, const struct op_reading *reading)
{
	if (op_segments_exist(dir))
		OP_TRY(op_segments_read(dir, reading));
	return op_legacy_exists(dir) ? op_legacy_read(dir, reading->profile, reading->warnings)
				     : NULL;
}

static struct op_error *read_folder(const char *path, const struct op_reading *reading)
{
	op_autofree char *current = op_path_join(path, "samples/current");
	if (op_samples_exist(path))
		return op_samples_read(path, reading);
	if (op_path_is_dir(current))
		return op_samples_read(current, reading);
	return op_error_new("%s: this folder holds no profile", path);
}

static struct op_error *read_source(struct op_source *source, const struct op_import *import,
				    const struct op_reading *reading)
{
	if (op_stream_recognise(source))
		return op_stream_read(source, reading);
	if (op_perfdata_recognise(source))
		return op_perfdata_read(source, import, reading->profile);
	OP_TRY(op_source_error(source));
	bool empty = op_source_peek(source, 1).size == 0;
	return op_error_hint(
		op_error_new("%s: not a profile%s", source->name, empty ? ": it is empty" : ""),
		"input: reads what operf --stream and perf record write.");
}

struct op_error *op_input_read(const char *path, const struct op_import *import,
			       const struct op_reading *reading)
{
	bool piped = op_streq(path, "-");
	if (piped && isatty(STDIN_FILENO))
		return op_error_new("input:- reads a pipe or a file, and this is a terminal");
	op_autofree char *perf_header = op_path_join(path, "data"); // Of `perf record --threads`.
	if (!piped && op_path_exists(perf_header) && !op_path_is_dir(perf_header))
		path = perf_header;
	if (!piped && op_path_is_dir(path))
		return read_folder(path, reading);

	op_autoclose int fd = -1;
	if (!piped)
		OP_TRY(op_file_open(path, O_RDONLY, &fd));
	op_scoped(op_source_free) struct op_source source =
		piped ? op_source_of(STDIN_FILENO, "standard input") : op_source_of(fd, path);
	return read_source(&source, import, reading);
}
