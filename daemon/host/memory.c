// Reading a profiled process's memory, a page at a time.
#include "daemon/host/memory.h"

#include <sys/uio.h>

#include "daemon/host/worker.h"
#include "libop/base/clock.h"

#define BLOCK_SIZE 4096 // The smallest page: a block can be read whole or not at all.
#define READ_PATIENCE (2 * OP_SECOND)

struct block {
	struct op_job job;
	uint32_t tid;
	uint64_t time, address;
	bool is_read;
	uint8_t bytes[BLOCK_SIZE];
};

struct op_memory {
	struct op_worker *worker; // Started by the first read, since most profiles need none.
	struct block *block; // The last one.
};

static void read_block(struct op_job *job)
{
	struct block *block = (struct block *)job;
	const struct iovec to = { block->bytes, BLOCK_SIZE };
	// NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process.
	const struct iovec from = { (void *)(uintptr_t)block->address, BLOCK_SIZE };
	block->is_read = process_vm_readv((pid_t)block->tid, &to, 1, &from, 1, 0) == BLOCK_SIZE;
}

struct op_memory *op_memory_new(void)
{
	struct op_memory *memory = op_new(struct op_memory);
	memory->block = op_new(struct block);
	op_job_init(&memory->block->job, read_block, NULL);
	return memory;
}

static bool fetch(struct op_memory *memory, const struct op_sample *sample, uint64_t address)
{
	struct block *block = memory->block;
	if (block->job.busy)
		return false;
	if (block->address == address && block->time == sample->time && block->tid == sample->tid)
		return block->is_read;
	block->tid = sample->tid;
	block->time = sample->time;
	block->address = address;
	memory->worker = memory->worker ?: op_worker_new(READ_PATIENCE);
	op_worker_post(memory->worker, &block->job);
	return op_worker_wait(memory->worker, &block->job) && block->is_read;
}

size_t op_memory_read(struct op_memory *memory, const struct op_sample *sample, uint64_t address,
		      uint8_t *out, size_t size)
{
	size_t done = 0;
	while (done < size) {
		size_t into = (address + done) % BLOCK_SIZE;
		if (!fetch(memory, sample, address + done - into))
			break;
		size_t part = OP_MIN(size - done, BLOCK_SIZE - into);
		memcpy(out + done, memory->block->bytes + into, part);
		done += part;
	}
	return done;
}

void op_memory_free(struct op_memory *memory)
{
	if (!memory)
		return;
	if (memory->worker)
		op_worker_free(memory->worker);
	op_job_unref(memory->block);
	free(memory);
}
