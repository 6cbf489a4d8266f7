// Reading a process's generated code, a page at a time.
#include "daemon/host/code.h"

#include "daemon/host/proc.h"
#include "libop/base/clock.h"

#define BLOCK_SIZE 4096 // The smallest page: a block can be read whole or not at all.
#define READ_PATIENCE (100 * OP_MILLISECOND)

struct block {
	struct op_job job;
	struct op_code_pages *pages;
	uint32_t pid, tid;
	uint64_t time, address;
	bool is_read;
	uint8_t bytes[BLOCK_SIZE];
};

struct op_code_pages {
	struct op_workers *workers;
	struct block *block; // The last one; NULL if that is late.
	struct OP_MAP(uint32_t, struct block *) late; // By pid. No more is read of these meanwhile.
};

static void read_block(struct op_job *job)
{
	struct block *block = (struct block *)job;
	block->is_read = op_proc_read_memory(block->tid, block->address, block->bytes,
					     BLOCK_SIZE) == BLOCK_SIZE;
}

static void finish_block(struct op_job *job)
{
	struct block *block = (struct block *)job;
	if (block == block->pages->block)
		return;
	op_map_remove(&block->pages->late, block->pid);
	free(block);
}

struct op_code_pages *op_code_pages_new(struct op_workers *workers)
{
	struct op_code_pages *pages = op_new(struct op_code_pages);
	pages->workers = workers;
	return pages;
}

static bool fetch(struct op_code_pages *pages, const struct op_sample *sample, uint64_t address)
{
	if (op_map_find(&pages->late, sample->pid))
		return false;
	struct block *block = pages->block = pages->block ?: op_new(struct block);
	if (block->address == address && block->time == sample->time && block->tid == sample->tid)
		return block->is_read;
	*block = (struct block){
		// Each process has a lane of its own, as if it were a file system.
		{ read_block,
		  finish_block,
		  OP_WORK_MEMORY,
		  "a process's memory",
		  { sample->pid, true } },
		pages,
		sample->pid,
		sample->tid,
		sample->time,
		address,
	};
	op_workers_post(pages->workers, &block->job);
	op_workers_wait_for(pages->workers, &block->job, READ_PATIENCE);
	if (block->job.busy)
		*op_map_slot(&pages->late, sample->pid) = op_steal(&pages->block);
	return pages->block && block->is_read;
}

size_t op_code_pages_read(struct op_code_pages *pages, const struct op_sample *sample,
			  uint64_t address, uint8_t *out, size_t size)
{
	size_t done = 0;
	while (done < size) {
		size_t into = (address + done) % BLOCK_SIZE;
		if (!fetch(pages, sample, address + done - into))
			break;
		size_t part = OP_MIN(size - done, BLOCK_SIZE - into);
		memcpy(out + done, pages->block->bytes + into, part);
		done += part;
	}
	return done;
}

void op_code_pages_free(struct op_code_pages *pages)
{
	op_map_free(&pages->late);
	free(pages->block);
	free(pages);
}
