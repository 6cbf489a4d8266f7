// Storing a profile while it grows: in a session's segments, or in a stream.
#pragma once

#include "libop/base/error.h"
#include "libop/model/profile.h"

#define OP_DEFAULT_MAX_SIZE (UINT64_C(64) << 20)

struct op_writer;

/**
 * Append to the segments in @dir (SESSION/samples/current), which is created if need be, and keep
 * them within @max_size bytes: 0 for the default, UINT64_MAX for no limit. Others may write there
 * too. @warnings, which is called on another thread, hears of what compaction has to drop.
 */
OP_CHECKED struct op_error *op_writer_open_dir(const char *dir, uint64_t max_size,
					       const struct op_warnings *warnings,
					       struct op_writer **ret);
/** Write to @fd, which stays the caller's. @name is for messages. A terminal is refused. */
OP_CHECKED struct op_error *op_writer_open_stream(int fd, const char *name, struct op_writer **ret);

/**
 * Store the rows that @profile has gained since the last call, then take its counts, arcs and
 * tallies, leaving those empty. It must be the same profile until op_writer_seal().
 *
 * This never waits for a pipe's reader or for the disk. What cannot be written yet (a slow reader,
 * or a full disk, which is also an error) stays with the writer or in @profile, merged so that it
 * keeps within a memory budget, and a later call writes it. A closed pipe gives EPIPE.
 */
OP_CHECKED struct op_error *op_writer_flush(struct op_writer *writer, struct op_profile *profile);
/** Flush, and wait until all of it is on the disk or in the pipe. */
OP_CHECKED struct op_error *op_writer_sync(struct op_writer *writer, struct op_profile *profile);

/** Whether the segment is old or large enough, or @profile's tables are, to be sealed. */
bool op_writer_wants_seal(const struct op_writer *writer, const struct op_profile *profile);
/**
 * Flush and end the segment. After success the next flush starts another, from an empty profile.
 * A folder over its size is then compacted, on a thread of the writer's own.
 *
 * It waits for a pipe's reader, unless op_writer_wants_seal() asked for it; never for the disk.
 */
OP_CHECKED struct op_error *op_writer_seal(struct op_writer *writer, struct op_profile *profile);

/** Waits for a compaction under way. What was not sealed stays readable. */
void op_writer_free(struct op_writer *writer);
OP_DEFINE_AUTO(op_writer);
