// Serves reads of a process's memory from the blocks that have been copied.
#include "libop/runtime/snapshot.h"

static size_t read_source(struct op_memory *source, uint64_t address, void *out, size_t size)
{
	if (!source->reads_left)
		return 0;
	source->reads_left--;
	return source->read(source->context, address, out, size);
}

static const struct op_snapshot_block *block_at(struct op_snapshot *snapshot, uint64_t address)
{
	struct op_snapshot_block *block = op_map_slot(&snapshot->blocks, address);
	if (!block->size)
		block->size =
			read_source(snapshot->source, address, block->bytes, OP_SNAPSHOT_BLOCK);
	return block;
}

static size_t read_blocks(void *context, uint64_t address, void *out, size_t size)
{
	struct op_snapshot *snapshot = context;
	if (size > OP_SNAPSHOT_BLOCK)
		return read_source(snapshot->source, address, out, size);
	size_t done = 0;
	while (done < size) {
		size_t into = (address + done) % OP_SNAPSHOT_BLOCK;
		const struct op_snapshot_block *block = block_at(snapshot, address + done - into);
		if (block->size <= into)
			break;
		size_t part = OP_MIN(size - done, block->size - into);
		memcpy((uint8_t *)out + done, block->bytes + into, part);
		done += part;
	}
	return done;
}

void op_snapshot_init(struct op_snapshot *snapshot, struct op_memory *source)
{
	*snapshot =
		(struct op_snapshot){ { read_blocks, snapshot, .reads_left = UINT32_MAX }, source };
}

void op_snapshot_free(struct op_snapshot *snapshot)
{
	op_map_free(&snapshot->blocks);
}
