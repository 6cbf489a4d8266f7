/*
 * A view of a process's memory in which each block is read once. Small reads that lie close
 * together then cost one system call, and bytes that have been checked cannot change before they
 * are used.
 */
#pragma once

#include "libop/base/map.h"
#include "libop/runtime/memory.h"

#define OP_SNAPSHOT_BLOCK 1024 // Larger reads go straight to the process.

struct op_snapshot_block {
	size_t size;
	uint8_t bytes[OP_SNAPSHOT_BLOCK];
};

struct op_snapshot {
	struct op_memory memory; // Read it through this.
	struct op_memory *source;
	struct OP_MAP(uint64_t, struct op_snapshot_block) blocks; // By address.
};

/** Blocks come from @source, which is borrowed, and use up its reads. @snapshot must not move. */
void op_snapshot_init(struct op_snapshot *snapshot, struct op_memory *source);
void op_snapshot_free(struct op_snapshot *snapshot);
