// Reads a blocked thread's state, registers and stack.
#include "daemon/source/wall/looks.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/host/clock.h"
#include "daemon/host/proc.h"
#include "libop/base/text.h"
#include "libop/image/binary.h"

#define PATIENCE OP_SECOND

struct op_looker {
	struct op_job job;
	struct op_workers *workers;
	const char *root;
	struct op_looks looks;
	uint8_t *room; // For one copy of a stack,
	size_t room_size; // or 0 if none is wanted.
	bool abandoned; // It is freed when its job ends.
};

// The text ends with the stack pointer and the program counter. Both are 0 if it has no user mode.
bool op_look_parse(char *text, struct op_look *look)
{
	size_t words = 0;
	const char *last[2] = { 0 };
	for (const char *word; (word = op_text_word(&text)); words++) {
		last[0] = last[1];
		last[1] = word;
	}
	return words >= 3 && op_parse_u64(last[0], 0, &look->sp) &&
	       op_parse_u64(last[1], 0, &look->pc);
}

// Returns an errno. This runs a thousand times a second, so it allocates nothing.
static int read_start(const char *root, struct op_task_id task, const char *name, char *text,
		      size_t size)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/proc/%u/task/%u/%s", root, task.pid, task.tid, name);
	op_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);
	text[OP_MAX(got, 0)] = '\0';
	return got < 0 ? errno : 0;
}

static void copy_stack(const struct op_looker *looker, struct op_look *look)
{
	size_t got = op_proc_read_memory(look->task.tid, look->sp, looker->room, looker->room_size);
	if (got)
		op_buffer_add(&look->stack, looker->room, got);
}

static enum op_look_result take_look(const struct op_looker *looker, struct op_look *look)
{
	char text[256];
	int failure = read_start(looker->root, look->task, "syscall", text, sizeof(text));
	if (!failure && !op_look_parse(text, look))
		return OP_LOOK_RUNNING;
	if (!failure && look->sp && looker->room_size)
		copy_stack(looker, look);
	if (read_start(looker->root, look->task, "stat", text, sizeof(text)) ||
	    !op_proc_parse_state(text, &look->state))
		return OP_LOOK_GONE;
	if (failure)
		return OP_LOOK_REFUSED;
	return look->state == OP_STATE_RUNNING ? OP_LOOK_RUNNING : OP_LOOK_BLOCKED;
}

static void run_round(struct op_job *job)
{
	struct op_looker *looker = (struct op_looker *)job;
	op_each(look, &looker->looks) {
		look->begin = op_kernel_time();
		look->result = take_look(looker, look);
		look->end = op_kernel_time();
	}
}

static void free_if_abandoned(struct op_job *job)
{
	struct op_looker *looker = (struct op_looker *)job;
	if (!looker->abandoned || job->busy)
		return;
	op_looks_clear(&looker->looks);
	op_vec_free(&looker->looks);
	free(looker->room);
	free(looker);
}

struct op_looker *op_looker_new(const struct op_source_context *context)
{
	struct op_looker *looker = op_new(struct op_looker);
	*looker = (struct op_looker){
		{ run_round,
		  free_if_abandoned,
		  OP_WORK_STACKS,
		  "a blocked thread's stack",
		  { .known = true } },
		context->live->workers,
		context->live->config.root,
		.room_size =
			op_copies_stacks(context->config) ? op_ring_stack_size(context->config) : 0,
	};
	looker->room = op_malloc(looker->room_size + 1);
	return looker;
}

bool op_looker_is_busy(const struct op_looker *looker)
{
	return looker->job.busy;
}

struct op_looks *op_looker_looks(struct op_looker *looker)
{
	return looker->job.busy ? NULL : &looker->looks;
}

void op_looker_start(struct op_looker *looker)
{
	op_workers_post(looker->workers, &looker->job);
}

void op_looker_wait(struct op_looker *looker)
{
	if (!looker->job.overdue)
		op_workers_wait_for(looker->workers, &looker->job, PATIENCE);
}

void op_looker_free(struct op_looker *looker)
{
	looker->abandoned = true;
	free_if_abandoned(&looker->job);
}

void op_looks_clear(struct op_looks *looks)
{
	op_each(look, looks)
		op_vec_free(&look->stack);
	looks->len = 0;
}

struct op_sample op_look_sample(const struct op_look *look)
{
	struct op_sample sample = { .pid = look->task.pid,
				    .tid = look->task.tid,
				    .time = look->end };
	if (!look->pc)
		return sample;
	// Where nothing is unwound, the leaf is all that there is.
	sample.user_chain = op_cursor_over(&look->pc, sizeof(look->pc), OP_HOST_BIG_ENDIAN);
	sample.chain_cut = true;
	sample.register_mask = op_unwind_sp_and_pc_mask(op_native_machine());
	if (!sample.register_mask || !look->stack.len)
		return sample;
	sample.registers = op_cursor_over(&look->sp, 2 * sizeof(uint64_t), OP_HOST_BIG_ENDIAN);
	sample.stack = op_cursor_over(look->stack.at, look->stack.len, OP_HOST_BIG_ENDIAN);
	sample.is_32bit = (look->sp | look->pc) <= UINT32_MAX;
	return sample;
}
