// Encoded segments on their way to a folder or a stream. What cannot go yet waits here, in order.
#pragma once

#include "libop/base/buffer.h"
#include "libop/session/folder.h"

struct op_spooled {
	struct op_buffer bytes;
	bool ends_segment;
};

struct op_spool {
	struct op_folder folder; // Not open for a stream.
	struct op_segment file; // The open segment, or the stream, whose descriptor is borrowed.
	bool may_block; // A pipe or a socket.

	struct OP_VEC(struct op_spooled) queue;
	size_t written; // Of the first in @queue.
	size_t backlog; // Bytes yet to be written.
	uint64_t first_unsynced; // A segment's number, or 0.
	uint64_t file_changes; // Goes up when a segment's file is begun or sealed.
};

/* Whatever these two return, release @spool with op_spool_free(). */
OP_CHECKED struct op_error *op_spool_open_dir(struct op_spool *spool, const char *dir);
OP_CHECKED struct op_error *op_spool_open_stream(struct op_spool *spool, int fd, const char *name);

static inline bool op_spool_is_stream(const struct op_spool *spool)
{
	return spool->folder.fd < 0;
}

/** Queue @bytes, leaving it empty. */
void op_spool_add(struct op_spool *spool, struct op_buffer *bytes, bool ends_segment);
/** Write what can be written. Without @wait, a full pipe is no error and leaves a backlog. */
OP_CHECKED struct op_error *op_spool_drain(struct op_spool *spool, bool wait);
/** Put all that was written on the disk. */
OP_CHECKED struct op_error *op_spool_sync(struct op_spool *spool);
void op_spool_free(struct op_spool *spool);
