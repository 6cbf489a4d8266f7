// Which file system a path lies on, found without touching it: from /proc/PID/mountinfo.
#pragma once

#include "libop/base/error.h"
#include "libop/base/map.h"

struct op_mount {
	uint64_t device; // 0 if no table could be read.
	bool known; // It has been looked up.
	bool is_fuse;
};

struct op_mount_point {
	const char *path;
	struct op_mount mount;
};

struct op_mount_points OP_VEC(struct op_mount_point);

/** The table that was read last. Set @root, the host's, and zero the rest. */
struct op_mounts {
	const char *root;
	uint64_t view, read_at; // Which namespace and root folder it is of, and when it was read.
	uint64_t own_view; // Ours, once it is known.
	int own_table; // Open only to be told of changes. Another namespace's would keep that
		       // alive.
	char *text;
	struct op_mount_points points;
};

/** Where @path lay for thread @tid at @time, or lies for us if that thread has gone. */
struct op_mount op_mounts_find(struct op_mounts *mounts, uint32_t tid, const char *path,
			       uint64_t time);
void op_mounts_free(struct op_mounts *mounts);

/** Parse a line of mountinfo, in place; @ret borrows from it. */
bool op_mount_point_parse(char *line, struct op_mount_point *ret);
