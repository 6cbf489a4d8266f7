// Reading a stream, or a consistent set of a folder's segments.
#include "libop/session/reader.h"

#include <errno.h>

#include "libop/codec/block.h"
#include "libop/codec/scan.h"
#include "libop/session/folder.h"

bool op_stream_recognise(struct op_source *source)
{
	return op_block_recognise(source);
}

struct op_error *op_stream_read(struct op_source *source, const struct op_reading *reading)
{
	if (op_source_peek(source, 1).size && !op_stream_recognise(source))
		return op_error_new("%s: not a Reprofile stream", source->name);
	return op_scan(source, OP_ENDS_SEALED, reading);
}

bool op_segments_exist(const char *dir)
{
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	op_auto(op_error) err = op_folder_open(dir, &folder);
	if (!err)
		err = op_folder_list(&folder, &segments);
	return segments.len > 0;
}

// Once all are open they are one consistent profile, whatever is renamed or unlinked afterwards.
static struct op_error *open_all(const struct op_folder *folder, struct op_segments *segments)
{
	OP_TRY(op_folder_list(folder, segments));
	op_each(segment, segments)
		if (!segment->covered)
			OP_TRY(op_segment_open(folder, segment));
	return NULL;
}

struct op_error *op_segments_read(const char *dir, const struct op_reading *reading)
{
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	OP_TRY(op_folder_open(dir, &folder));
	struct op_error *err = open_all(&folder, &segments);
	for (int tries = 0; err && op_error_code(err) == ENOENT && tries < OP_FOLDER_TRIES;
	     tries++) {
		op_error_free(err);
		err = open_all(&folder, &segments);
	}
	OP_TRY(err);
	op_each(segment, &segments) {
		if (segment->covered)
			continue;
		enum op_ending ending = !segment->open		      ? OP_ENDS_SEALED
					: op_segment_is_live(segment) ? OP_ENDS_ANYWHERE
								      : OP_ENDS_BETWEEN_BLOCKS;
		OP_TRY(op_scan_fd(segment->fd, segment->path, ending, reading));
	}
	return NULL;
}
