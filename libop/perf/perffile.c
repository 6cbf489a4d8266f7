// Reads a perf.data file's header, its table of events and its feature sections.
#include "libop/perf/perffile.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/buffer.h"

#define HEADER_SIZE 104
#define OLD_HEADER_SIZE 72
#define EXTENT_SIZE 16
#define FEATURE_BITS 256
#define FEATURE_HOST 3
#define EVENT_TYPE_SIZE 72
#define RECORD_EVENT_TYPE 65
#define MAX_SECTION_SIZE ((uint64_t)64 << 20)
#define MAX_IDS_SIZE ((uint64_t)32 << 20) // For all events together.

struct file {
	int fd;
	uint64_t size;
	struct op_perf_info *info;
};

// A cursor over @extent, read into @room. It is overrun if the file does not have it.
static struct op_cursor read_extent(const struct file *file, struct op_extent extent,
				    struct op_buffer *room)
{
	struct op_cursor c = op_cursor_over(NULL, 0, file->info->big_endian);
	room->len = 0;
	c.overrun = extent.offset > file->size ||
		    extent.size > OP_MIN(file->size - extent.offset, MAX_SECTION_SIZE);
	if (c.overrun)
		return c;
	c.data = op_vec_extend(room, extent.size);
	c.size = extent.size;
	c.overrun =
		pread(file->fd, room->at, room->len, (off_t)extent.offset) != (ssize_t)room->len;
	return c;
}

static struct op_extent take_extent(struct op_cursor *c)
{
	uint64_t offset = op_cursor_u64(c);
	return (struct op_extent){ offset, op_cursor_u64(c) };
}

static bool read_events(const struct file *file, struct op_extent table, uint64_t entry_size)
{
	op_autovec struct op_buffer entries = { 0 };
	op_autovec struct op_buffer ids = { 0 };
	struct op_cursor c = read_extent(file, table, &entries);
	for (uint64_t ids_size = 0; op_cursor_left(&c);) {
		struct op_cursor entry = op_cursor_part(&c, entry_size);
		if (entry.size < EXTENT_SIZE || !op_perf_info_add_event(file->info, &entry))
			return false;
		op_cursor_seek(&entry, entry.size - EXTENT_SIZE);
		struct op_extent list = take_extent(&entry);
		if (list.size > MAX_IDS_SIZE - ids_size)
			return false;
		ids_size += list.size;
		op_perf_info_add_ids(file->info, read_extent(file, list, &ids));
	}
	return !c.overrun && file->info->events.len;
}

static void read_event_types(const struct file *file, struct op_extent table)
{
	op_autovec struct op_buffer room = { 0 };
	for (struct op_cursor c = read_extent(file, table, &room);
	     op_cursor_left(&c) >= EVENT_TYPE_SIZE;)
		op_perf_info_add_record(file->info, RECORD_EVENT_TYPE, 0,
					op_cursor_part(&c, EVENT_TYPE_SIZE));
}

// The bitmap is an array of the writer's longs.
static bool has_feature(struct op_cursor bitmap, size_t word_size, unsigned feature)
{
	op_cursor_seek(&bitmap, feature / (8 * word_size) * word_size);
	return op_cursor_uint(&bitmap, word_size) >> feature % (8 * word_size) & 1;
}

static bool read_features(const struct file *file, struct op_cursor bitmap, uint64_t table)
{
	op_autovec struct op_buffer room = { 0 };
	size_t word_size =
		!has_feature(bitmap, 8, FEATURE_HOST) && has_feature(bitmap, 4, FEATURE_HOST) ? 4
											      : 8;
	bool whole = true;
	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!has_feature(bitmap, word_size, feature))
			continue;
		struct op_cursor entry =
			read_extent(file, (struct op_extent){ table, EXTENT_SIZE }, &room);
		struct op_extent extent = take_extent(&entry);
		table += EXTENT_SIZE;
		whole &= !entry.overrun &&
			 extent.size <= file->size - OP_MIN(extent.offset, file->size);
		if (!entry.overrun && op_perf_feature_is_used(feature))
			op_perf_info_add_feature(file->info, feature,
						 read_extent(file, extent, &room));
	}
	return whole;
}

struct op_error *op_perf_file_read(int fd, const char *name, struct op_perf_info *info,
				   struct op_extent *records, const struct op_warnings *warnings)
{
	struct stat st;
	if (fstat(fd, &st) != 0)
		return op_error_errno(errno, "%s", name);
	const struct file file = { fd, (uint64_t)st.st_size, info };
	op_autovec struct op_buffer room = { 0 };
	struct op_cursor header =
		read_extent(&file, (struct op_extent){ 0, OP_MIN(file.size, HEADER_SIZE) }, &room);
	header.name = name;
	op_cursor_u64(&header);
	uint64_t header_size = op_cursor_u64(&header), entry_size = op_cursor_u64(&header);
	struct op_extent events = take_extent(&header);
	*records = take_extent(&header);
	struct op_extent event_types = take_extent(&header);
	struct op_cursor bitmap =
		op_cursor_part(&header, header_size > OLD_HEADER_SIZE ? FEATURE_BITS / 8 : 0);
	OP_TRY(op_cursor_error(&header, "perf's header"));
	if (!read_events(&file, events, entry_size) || records->offset > INT64_MAX)
		return op_error_new(
			"%s: the table of events at byte %" PRIu64
			" is damaged or cut short, and no record can be read without it",
			name, events.offset);
	read_event_types(&file, event_types);

	if (!records->size) {
		op_warnings_add(
			warnings,
			"%s: perf did not finish this file; reading its records, without build-ids or event names",
			name);
		records->size = UINT64_MAX;
	} else if (records->size <= file.size - OP_MIN(records->offset, file.size) &&
		   !read_features(&file, bitmap, records->offset + records->size)) {
		op_warnings_add(warnings,
				"%s: cut short at byte %" PRIu64
				", after its records; build-ids or event names may be missing",
				name, file.size);
	}
	return NULL;
}
