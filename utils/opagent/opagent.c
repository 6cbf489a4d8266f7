// SPDX-License-Identifier: LGPL-2.1-or-later
// This runs inside other programs: it links nothing of ours, and reports a lack of memory.
#include "utils/opagent/opagent.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "utils/opagent/dump.h"

// Callers give a function's lines after it, and jitdump has them before it. So functions are
// remembered, to be announced once more after their lines.
struct function {
	uint64_t vma, size;
	const void *code;
	char name[];
};

// Every handle is this one: a process has one file, which outlasts its handles.
static struct {
	pthread_mutex_t lock;
	unsigned handles;
	struct op_dump dump;
	uint64_t loads;
	void *functions; // A search tree in which functions that overlap are equal.
} process = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void lock(void)
{
	pthread_mutex_lock(&process.lock);
}

static void unlock(void)
{
	pthread_mutex_unlock(&process.lock);
}

__attribute__((constructor)) static void guard_forks(void)
{
	pthread_atfork(lock, unlock, unlock);
}

static int fail(int error)
{
	errno = error;
	return -1;
}

// A forked child starts a file of its own.
static int ensure_dump(void)
{
	struct op_dump inherited = process.dump;
	if (inherited.pid == getpid())
		return 0;
	if (op_dump_create(&process.dump) != 0)
		return -1;
	if (inherited.pid)
		close(inherited.fd);
	return 0;
}

// Take the lock, which the caller releases either way.
static int enter(op_agent_t agent)
{
	lock();
	return agent == &process && process.handles ? ensure_dump() : fail(EINVAL);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	if (a->vma < b->vma)
		return b->vma - a->vma < a->size ? 0 : -1;
	return a->vma == b->vma || a->vma - b->vma < b->size ? 0 : 1;
}

static struct function *function_in(uint64_t vma, uint64_t size)
{
	struct function **found = tfind(&(struct function){ .vma = vma, .size = size },
					&process.functions, compare_functions);
	return found ? *found : NULL;
}

static void forget(uint64_t vma, uint64_t size)
{
	for (struct function *old; (old = function_in(vma, size));) {
		tdelete(old, &process.functions, compare_functions);
		free(old);
	}
}

static int write_load(const struct function *function, const void *code)
{
	struct {
		uint32_t pid, tid;
		uint64_t vma, address, size, index;
	} load = { (uint32_t)process.dump.pid,
		   (uint32_t)gettid(),
		   function->vma,
		   function->vma,
		   function->size,
		   process.loads++ };
	return op_dump_append(&process.dump, OP_JITDUMP_LOAD, (struct iovec){ &load, sizeof(load) },
			      function->name, (struct iovec){ (void *)code, function->size });
}

static int add_function(const char *name, uint64_t vma, const void *code, unsigned size)
{
	if (!name)
		return fail(EINVAL);
	forget(vma, size);
	struct function *function = malloc(sizeof(*function) + strlen(name) + 1);
	if (!function)
		return -1;
	*function = (struct function){ vma, size, code };
	memcpy(function->name, name, strlen(name) + 1);
	if (!tsearch(function, &process.functions, compare_functions)) {
		free(function);
		return fail(ENOMEM);
	}
	return write_load(function, code);
}

static int write_lines(const struct function *function, size_t count,
		       const struct debug_line_info *lines)
{
	struct entry {
		uint64_t address;
		uint32_t line, discriminator;
	};
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += sizeof(struct entry) + strlen(lines[i].filename ?: "") + 1;
	char *entries = malloc(size), *at = entries;
	if (!entries)
		return -1;
	for (size_t i = 0; i < count; i++) {
		at = mempcpy(at, &(struct entry){ lines[i].vma, lines[i].lineno },
			     sizeof(struct entry));
		at = stpcpy(at, lines[i].filename ?: "") + 1;
	}
	uint64_t fields[] = { function->vma, count };
	int result = op_dump_append(&process.dump, OP_JITDUMP_LINES,
				    (struct iovec){ fields, sizeof(fields) }, NULL,
				    (struct iovec){ entries, size });
	free(entries);
	return result;
}

static int add_lines(const void *code, size_t count, const struct debug_line_info *lines)
{
	if (!count)
		return 0;
	if (!lines)
		return fail(EINVAL);
	// @code may be a copy that lies elsewhere, but the lines have the real addresses.
	const struct function *function =
		function_in(lines[0].vma, 1) ?: function_in((uintptr_t)code, 1);
	if (!function) // There is nothing to show them with.
		return 0;
	return write_lines(function, count, lines)
		       ?: write_load(function, function->code == code ? code : NULL);
}

static int remove_function(uint64_t vma)
{
	forget(vma, 1);
	struct {
		uint32_t pid, tid;
		uint64_t vma, from, to, size, index;
	} move = { .pid = (uint32_t)process.dump.pid, .tid = (uint32_t)gettid(), .from = vma };
	return op_dump_append(&process.dump, OP_JITDUMP_MOVE, (struct iovec){ &move, sizeof(move) },
			      NULL, (struct iovec){ 0 });
}

op_agent_t op_open_agent(void)
{
	lock();
	bool opened = ensure_dump() == 0;
	process.handles += opened;
	unlock();
	return opened ? &process : NULL;
}

int op_close_agent(op_agent_t agent)
{
	lock();
	int result = agent == &process && process.handles ? 0 : fail(EINVAL);
	if (result == 0 && --process.handles == 0) {
		tdestroy(process.functions, free);
		process.functions = NULL;
	}
	unlock();
	return result;
}

int op_write_native_code(op_agent_t agent, char const *name, uint64_t vma, void const *code,
			 unsigned int size)
{
	int result = enter(agent) ?: add_function(name, vma, code, size);
	unlock();
	return result;
}

int op_write_debug_line_info(op_agent_t agent, void const *code, size_t count,
			     struct debug_line_info const *lines)
{
	int result = enter(agent) ?: add_lines(code, count, lines);
	unlock();
	return result;
}

int op_unload_native_code(op_agent_t agent, uint64_t vma)
{
	int result = enter(agent) ?: remove_function(vma);
	unlock();
	return result;
}

int op_major_version(void)
{
	return 1;
}

int op_minor_version(void)
{
	return 0;
}
