// Reading a profile while it is recorded.
#include "libop/session/follow.h"

#include <errno.h>
#include <sys/stat.h>

#include "libop/session/folder.h"

struct op_follower {
	const struct op_reading *reading;
	char *dir; // NULL for a stream.
	/** The one being read, or the last one. It stays open so that its inode is not reused. */
	struct op_segment segment;
	struct op_source source;
	struct op_scan *scan; // NULL between a folder's segments.
};

static struct op_follower *new_follower(const struct op_reading *reading)
{
	struct op_follower *follower = op_new(struct op_follower);
	follower->reading = reading;
	follower->segment = OP_NO_SEGMENT;
	return follower;
}

static void start_scan(struct op_follower *follower, int fd, const char *name)
{
	follower->source = op_source_of(fd, name);
	follower->scan = op_scan_start(&follower->source, follower->reading);
}

static void end_scan(struct op_follower *follower)
{
	if (follower->scan)
		op_scan_free(op_steal(&follower->scan));
	op_source_free(&follower->source);
}

struct op_follower *op_follow_stream(int fd, const char *name, const struct op_reading *reading)
{
	struct op_follower *follower = new_follower(reading);
	start_scan(follower, fd, name);
	return follower;
}

struct op_follower *op_follow_folder(const char *dir, const struct op_reading *reading)
{
	struct op_follower *follower = new_follower(reading);
	follower->dir = op_strdup(dir);
	return follower;
}

static bool is_same_file(int fd, const char *path)
{
	struct stat held, named;
	return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
	       held.st_ino == named.st_ino;
}

/*
 * The segment after @last; at the start, the newest. A reset or a save starts the numbers again,
 * which shows as @last's number being gone, or belonging to another open segment.
 */
static struct op_segment *choose_next(const struct op_segment *last, struct op_segments *segments)
{
	struct op_segment *newest = NULL;
	op_each(segment, segments) {
		if (segment->covered)
			continue;
		if (last->fd >= 0 && segment->first > last->last)
			return segment;
		newest = segment;
	}
	if (!newest || last->fd < 0 || newest->last < last->last)
		return newest;
	return newest->open && !is_same_file(last->fd, newest->path) ? newest : NULL;
}

static struct op_error *open_next(struct op_follower *follower)
{
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	OP_TRY(op_folder_open(follower->dir, &folder));
	OP_TRY(op_folder_list(&folder, &segments));
	struct op_segment *next = choose_next(&follower->segment, &segments);
	if (!next)
		return NULL;
	OP_TRY(op_segment_open(&folder, next));
	op_segment_close(&follower->segment);
	follower->segment = *next;
	*next = OP_NO_SEGMENT;
	start_scan(follower, follower->segment.fd, follower->segment.path);
	return NULL;
}

static struct op_error *step_folder(struct op_follower *follower, enum op_scan_step *ret)
{
	*ret = OP_SCAN_WAITING;
	if (!follower->scan) {
		struct op_error *err = open_next(follower);
		if (op_error_code(err) !=
		    ENOENT) // That is a rename under way: the next call sees it.
			OP_TRY(err);
		op_error_free(err);
	}
	if (!follower->scan)
		return NULL;
	OP_TRY(op_scan_step(follower->scan, ret));
	if (*ret == OP_SCAN_END && op_segment_is_live(&follower->segment))
		*ret = OP_SCAN_WAITING;
	else if (*ret == OP_SCAN_END) // Its writer has gone, but may have written meanwhile.
		OP_TRY(op_scan_step(follower->scan, ret));
	if (*ret == OP_SCAN_END || *ret == OP_SCAN_SEGMENT_END) {
		end_scan(follower);
		*ret = OP_SCAN_SEGMENT_END;
	}
	return NULL;
}

struct op_error *op_follower_step(struct op_follower *follower, enum op_scan_step *ret)
{
	return follower->dir ? step_folder(follower, ret) : op_scan_step(follower->scan, ret);
}

uint64_t op_follower_lost(const struct op_follower *follower)
{
	return follower->scan ? op_scan_lost(follower->scan) : 0;
}

void op_follower_free(struct op_follower *follower)
{
	end_scan(follower);
	op_segment_close(&follower->segment);
	free(follower->dir);
	free(follower);
}

bool op_segments_are_growing(const char *dir)
{
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	op_auto(op_error) unlisted =
		op_folder_open(dir, &folder) ?: op_folder_list(&folder, &segments);
	op_each(segment, &segments) {
		op_auto(op_error) unopened =
			segment->open ? op_segment_open(&folder, segment) : NULL;
		if (!unlisted && !unopened && op_segment_is_live(segment))
			return true;
	}
	return false;
}
