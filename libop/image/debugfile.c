// Looks in the usual places for a debug file, within a root that another user may control.
#include "libop/image/debugfile.h"

#include <sys/stat.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/candidate.h"
#include "libop/image/places.h"
#include "libop/image/root.h"

// Anybody can give a file of theirs the build-id of somebody else's program.
static bool is_trusted(int debug_fd, int binary_fd)
{
	struct stat debug, binary;
	return fstat(debug_fd, &debug) == 0 && fstat(binary_fd, &binary) == 0 &&
	       (debug.st_uid == 0 || debug.st_uid == binary.st_uid);
}

static bool has_frames_of(int debug_fd, const struct op_candidate *binary)
{
	op_scoped(op_candidate_free) struct op_candidate debug = { 0 };
	if (!op_candidate_read(debug_fd, &debug) || !debug.has_debug_frame)
		return false;
	return *binary->identity.build_id
		       ? op_streq(debug.identity.build_id, binary->identity.build_id)
		       : op_candidate_has_crc(debug_fd, binary->debug_link_crc);
}

int op_debug_frame_file_open(int root, int fd, const char *path)
{
	op_scoped(op_candidate_free) struct op_candidate binary = { 0 };
	if (!op_candidate_read(fd, &binary) || binary.has_debug_frame)
		return -1;
	op_autostrings struct op_strings places = { 0 };
	const char *id = binary.identity.build_id;
	if (*id)
		op_vec_push(&places, op_format(OP_DEBUG_FILE_BY_ID, id, id + 2));
	if (binary.debug_link)
		op_debug_link_places(path, binary.debug_link, &places);
	op_each(place, &places) {
		op_autoclose int debug_fd = -1;
		op_auto(op_error) err =
			op_open_in_root(root, *place, OP_MAX_BINARY_SIZE, &debug_fd);
		if (!err && is_trusted(debug_fd, fd) && has_frames_of(debug_fd, &binary))
			return op_steal_fd(&debug_fd);
	}
	return -1;
}
