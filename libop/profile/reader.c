#include "libop/profile/reader.h"

#include <errno.h>

#include "libop/profile/block.h"
#include "libop/profile/folder.h"
#include "libop/profile/merge.h"
#include "libop/profile/scan.h"

// Below this many counts, merging them costs more than it saves.
#define MERGE_THRESHOLD ((size_t)4 << 20)

struct merging {
	size_t first; // Earlier counts are not ours.
	size_t threshold;
};

// For a caller with no use for time: keep memory to the distinct keys, however many slices come.
static void merge_slices(void *context, struct op_profile *profile, OP_UNUSED size_t from)
{
	struct merging *merging = context;
	struct op_counts *counts = &profile->counts;
	if (counts->len - merging->first < merging->threshold)
		return;
	for (size_t i = merging->first; i < counts->len; i++)
		counts->at[i].slice = OP_NONE;
	size_t before = counts->len - merging->first;
	op_counts_merge(counts, merging->first);
	size_t after = counts->len - merging->first;
	// Where tasks come and go, few keys recur, and another try would only cost time.
	merging->threshold = after > before / 2 ? SIZE_MAX : OP_MAX(MERGE_THRESHOLD, 3 * after);
}

static struct op_reading plain_reading(struct op_profile *profile, enum op_detail detail,
				       struct merging *merging)
{
	*merging = (struct merging){ profile->counts.len, MERGE_THRESHOLD };
	return (struct op_reading){ profile, detail, detail == OP_READ_SLICES ? NULL : merge_slices,
				    merging };
}

bool op_stream_recognise(struct op_source *source)
{
	return op_block_recognise(source);
}

struct op_error *op_stream_scan(struct op_source *source, const struct op_reading *reading)
{
	if (op_source_peek(source, 1).size && !op_stream_recognise(source))
		return op_error_new("%s: not a Reprofile stream", source->name);
	return op_scan(source, OP_ENDS_SEALED, reading);
}

struct op_error *op_stream_read(struct op_source *source, enum op_detail detail,
				struct op_profile *profile)
{
	struct merging merging;
	struct op_reading reading = plain_reading(profile, detail, &merging);
	return op_stream_scan(source, &reading);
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

struct op_error *op_segments_scan(const char *dir, const struct op_reading *reading)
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

struct op_error *op_segments_read(const char *dir, enum op_detail detail,
				  struct op_profile *profile)
{
	struct merging merging;
	struct op_reading reading = plain_reading(profile, detail, &merging);
	return op_segments_scan(dir, &reading);
}
