/*
 * The root folders of containers that have lately mapped files. A short process is often gone
 * before its files can be opened through /proc, but they can still be found in a sibling's root.
 */
#pragma once

#include "daemon/host/workers.h"

struct op_root {
	int pin; // -1 for none.
	uint64_t mount_id, inode;
	struct op_mount mount; // That of the file for which it was opened.
	unsigned idle_sweeps;
};

/** Zeroed means empty. */
struct op_roots OP_VEC(struct op_root);

/** For a worker: the root of @pid's thread @tid, unless it is the host's @root or the thread is
 * gone. */
struct op_root op_root_open(const char *root, uint32_t pid, uint32_t tid);

/** Takes @root's pin. */
void op_roots_add(struct op_roots *roots, struct op_workers *workers, struct op_root *root);
/** Call it every second or so: it drops those that have not been added again. With @all, all. */
void op_roots_sweep(struct op_roots *roots, struct op_workers *workers, bool all);
