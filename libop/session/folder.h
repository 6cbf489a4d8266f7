/*
 * A folder of segments, shared without a lock among writers, a compactor and readers.
 *
 * Segments are numbered as they are begun. N.open is being written, and its writer holds a lock on
 * it; FIRST-LAST.seg is sealed, and stands for every number in its range. So one rename replaces
 * any run of segments, and what it covers is ignored until somebody unlinks it.
 */
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

/** How often to start again when another process changed the folder meanwhile. */
#define OP_FOLDER_TRIES 1000

/** Held by descriptor, so it may be renamed. */
struct op_folder {
	int fd;
	char *path; // For messages.
};

#define OP_NO_FOLDER ((struct op_folder){ .fd = -1 })

OP_CHECKED struct op_error *op_folder_open(const char *path, struct op_folder *ret);
/** To write in. It is made if need be; neither it nor its parent may be another user's link. */
OP_CHECKED struct op_error *op_folder_create(const char *path, struct op_folder *ret);
/** Make the folder's names durable. */
OP_CHECKED struct op_error *op_folder_sync(const struct op_folder *folder);
void op_folder_close(struct op_folder *folder);

struct op_segment {
	uint64_t first, last;
	uint64_t size;
	bool open;
	bool covered; // Another segment has its counts.
	int fd; // Or -1.
	char *path;
};

#define OP_NO_SEGMENT ((struct op_segment){ .fd = -1 })

struct op_segments OP_VEC(struct op_segment);

/** Replace @segments by those in @folder, oldest first, and not opened. */
OP_CHECKED struct op_error *op_folder_list(const struct op_folder *folder,
					   struct op_segments *segments);
void op_segments_free(struct op_segments *segments);

/** Open a listed segment for reading. ENOENT means that the list is out of date. */
OP_CHECKED struct op_error *op_segment_open(const struct op_folder *folder,
					    struct op_segment *segment);
/** Whether an opened segment may yet grow. */
bool op_segment_is_live(const struct op_segment *segment);

/** Create and lock the next open segment. */
OP_CHECKED struct op_error *op_segment_begin(const struct op_folder *folder,
					     struct op_segment *ret);
/** Create and lock the folder's one file for a replacement. EBUSY if a compactor has it. */
OP_CHECKED struct op_error *op_segment_begin_draft(const struct op_folder *folder,
						   struct op_segment *ret);
/** Rename what was begun to the sealed name of its range. */
OP_CHECKED struct op_error *op_segment_publish(const struct op_folder *folder,
					       const struct op_segment *segment);
/** Publish a @draft that replaces nothing, under the next number, and make that durable. */
OP_CHECKED struct op_error *op_segment_append(const struct op_folder *folder,
					      struct op_segment *draft);
void op_segment_unlink(const struct op_folder *folder, const struct op_segment *segment);
void op_segment_close(struct op_segment *segment);
