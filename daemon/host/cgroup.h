// The cgroup hierarchy that perf_event follows: the unified one, or version 1's if it is mounted.
#pragma once

#include <sys/types.h>

#include "libop/base/error.h"
#include "libop/base/vec.h"

struct op_cgroups {
	const char *root; // The host's. Borrowed.
	char *folder; // Where the hierarchy is mounted. The caller frees it.
	bool version1;
};

void op_cgroups_find(const char *root, struct op_cgroups *ret);

/** @pid's cgroup, as a path from the hierarchy's root; NULL if it is gone. The caller frees it. */
char *op_cgroup_of(const struct op_cgroups *cgroups, pid_t pid);
/** The id that samples carry for the cgroup at @path; 0 if there is none. */
uint64_t op_cgroup_id(const struct op_cgroups *cgroups, const char *path);
/** The same for the cgroup that is open at @fd. */
uint64_t op_cgroup_id_at(int fd);
/** The path of the cgroup with @id, found by searching; or NULL. The caller frees it. */
char *op_cgroup_find(const struct op_cgroups *cgroups, uint64_t id);
/** Open a cgroup by its path or its folder. */
OP_CHECKED struct op_error *op_cgroup_open(const struct op_cgroups *cgroups, const char *name,
					   int *ret);

/** Append the threads in the cgroup that is open at @fd, and in those below it. */
void op_cgroup_threads(const struct op_cgroups *cgroups, int fd, struct op_u32s *tids);

/** A cgroup made for one command, below the one that it would have had. */
struct op_command_cgroup {
	char *path, *parent;
};

/** Make it, empty. False where that is not permitted, or would hide limits from the command. */
bool op_command_cgroup_create(const struct op_cgroups *cgroups, struct op_command_cgroup *cgroup);
bool op_command_cgroup_enter(const struct op_cgroups *cgroups,
			     const struct op_command_cgroup *cgroup, pid_t pid);
/** Move what the command left running back up, and remove it with any that are below it. */
void op_command_cgroup_remove(const struct op_cgroups *cgroups, struct op_command_cgroup *cgroup);
