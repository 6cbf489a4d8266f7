// Reading a profile while it is recorded: from a pipe, or from a folder's newest segment onward.
#pragma once

#include "libop/codec/scan.h"

struct op_follower;

/* In both, @reading is borrowed, and must ask for OP_READ_SLICES. */
/** Follow the pipe @fd, which stays the caller's and should be non-blocking. */
OP_ALLOCATES struct op_follower *op_follow_stream(int fd, const char *name,
						  const struct op_reading *reading);
/** Follow the segments in @dir, through its being emptied, renamed away and made again. */
OP_ALLOCATES struct op_follower *op_follow_folder(const char *dir,
						  const struct op_reading *reading);

/** Decode one more block, if there is one. A folder never gives OP_SCAN_END. */
OP_CHECKED struct op_error *op_follower_step(struct op_follower *follower, enum op_scan_step *ret);
/** Lost samples that are not yet in the profile's tallies. */
uint64_t op_follower_lost(const struct op_follower *follower);
/** Free it before the profile. */
void op_follower_free(struct op_follower *follower);
OP_DEFINE_AUTO(op_follower);

/** Whether a recorder has one of @dir's segments open. */
bool op_segments_are_growing(const char *dir);
