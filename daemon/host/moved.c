// Compares an anonymous region with the part of a file that lay at its addresses.
#include "daemon/host/moved.h"

#include <unistd.h>

#include "daemon/host/objects.h"
#include "daemon/host/proc.h"

#define CHUNK_SIZE 4096
#define MAX_CHUNKS 64
#define MIN_LAST_CHUNK 16

/** The region's source. */
struct comparison {
	struct op_file_job job;
	struct op_object *region; // The job holds a reference.
	struct op_object *original;
	uint64_t offset; // In @original, of the region's start.
	uint64_t start, size;
	uint32_t pid;
	bool readable, same; // The results.
};

// Chunks are taken evenly from the whole region. Breakpoints and patches may have changed a few.
static void compare(struct op_file_job *job, int fd)
{
	struct comparison *c = (struct comparison *)job;
	uint64_t chunks = c->size / CHUNK_SIZE, taken = OP_MIN(chunks, MAX_CHUNKS), equal = 0;
	for (uint64_t i = 0; i < taken; i++) {
		uint8_t in_memory[CHUNK_SIZE], in_file[CHUNK_SIZE];
		uint64_t at = i * chunks / taken * CHUNK_SIZE;
		if (op_proc_read_memory(c->pid, c->start + at, in_memory, CHUNK_SIZE) != CHUNK_SIZE)
			return;
		// The copy may end where the code does, and leave the rest of the last page zero.
		size_t size = CHUNK_SIZE;
		while (i == chunks - 1 && size > MIN_LAST_CHUNK && !in_memory[size - 1])
			size--;
		equal += pread(fd, in_file, size, (off_t)(c->offset + at)) == (ssize_t)size &&
			 memcmp(in_memory, in_file, size) == 0;
	}
	c->readable = true;
	c->same = equal > taken * 3 / 4;
}

static void finish(struct op_file_job *job)
{
	op_object_unref(((struct comparison *)job)->region);
}

static void comparison_free(void *source)
{
	struct comparison *c = source;
	op_object_unref(c->original);
	free(c);
}

void op_moved_text_suspect(struct op_object *region, const struct op_mmap *map,
			   const struct op_mapping *replaced)
{
	struct comparison *c = op_new(struct comparison);
	*c = (struct comparison){
		.job = { { .work = OP_WORK_MEMORY }, compare, finish },
		.region = region,
		.original = op_object_ref(replaced->object),
		.offset = op_mapping_offset(replaced, map->start),
		.start = map->start,
		.size = map->size,
		.pid = map->pid,
	};
	region->source = c;
	region->release_source = comparison_free;
	region->state = OP_OBJECT_PENDING;
}

// The comparison waits for the first sample, since the code may be copied in after it is mapped.
enum op_object_state op_moved_text_prepare(struct op_object *region)
{
	struct comparison *c = region->source;
	struct op_mapped_file *file = NULL;
	enum op_object_state state = op_object_file(c->original, &file);
	if (state != OP_OBJECT_READY)
		return state;
	if (!c->job.file) {
		op_object_ref(region);
		op_file_post(file, &c->job);
	}
	if (op_workers_await(op_file_workers(file), &c->job.job))
		return OP_OBJECT_PENDING;
	if (c->job.job.busy)
		return OP_OBJECT_OVERDUE;
	if (c->job.used && c->same) {
		region->actual = op_object_ref(c->original);
		region->actual_shift = c->offset;
	} else if (!c->readable) {
		op_warn("process %u has anonymous code in place of %s, and could not be read to tell whether it is a copy; it is shown as [anon]",
			c->pid, c->original->image.name);
	}
	return OP_OBJECT_READY;
}
