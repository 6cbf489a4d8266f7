// SPDX-License-Identifier: LGPL-2.1-or-later
// Creates the jitdump file, announces it with a mapping, and appends its records.
#include "utils/opagent/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/clock.h"

extern const ElfW(Ehdr) __ehdr_start; // From the linker: this library's own header.

// Open to all users, like /tmp itself. Whoever made it, it is not entered through a link.
static int open_shared_folder(int parent, const char *name)
{
	int created = mkdirat(parent, name, 0700) == 0;
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && created)
		fchmod(fd, 01777);
	return fd;
}

static int create_in_shared_folder(pid_t pid)
{
	int parent = open_shared_folder(AT_FDCWD, OP_JITDUMP_AGENT_PARENT);
	if (parent < 0)
		return -1;
	int folder = open_shared_folder(parent, OP_JITDUMP_AGENT_SUBFOLDER);
	close(parent);
	if (folder < 0)
		return -1;
	char name[32];
	snprintf(name, sizeof(name), "%d.dump", (int)pid);
	unlinkat(folder, name, 0); // Left by an earlier process with our pid.
	int fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	close(folder);
	return fd;
}

// Another user may hold the usual name. The recorder follows the mapping, so any jit-*.dump does.
static int create_file(pid_t pid)
{
	int fd = create_in_shared_folder(pid);
	if (fd >= 0)
		return fd;
	char path[64];
	snprintf(path, sizeof(path), "/tmp/jit-%d-XXXXXX.dump", (int)pid);
	return mkostemps(path, (int)strlen(".dump"), O_CLOEXEC);
}

// All of @size bytes, or none: what follows half a record could not be read.
static int append(struct op_dump *dump, const struct iovec *parts, int count, size_t size)
{
	size_t given = 0;
	for (int i = 0; i < count; i++)
		given += parts[i].iov_len;
	ssize_t put = TEMP_FAILURE_RETRY(pwritev(dump->fd, parts, count, dump->size));
	if (put == (ssize_t)given &&
	    (given == size || ftruncate(dump->fd, dump->size + (off_t)size) == 0)) {
		dump->size += (off_t)size;
		return 0;
	}
	int failure = put >= 0 && put < (ssize_t)given ? EIO : errno;
	if (ftruncate(dump->fd, dump->size) == 0)
		errno = failure;
	return -1;
}

int op_dump_create(struct op_dump *dump)
{
	struct op_dump fresh = { .pid = getpid() };
	struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
	} header = { .magic = OP_JITDUMP_MAGIC,
		     .version = 1,
		     .size = sizeof(header),
		     .machine = __ehdr_start.e_machine,
		     .pid = (uint32_t)fresh.pid,
		     .time = op_clock_now(CLOCK_MONOTONIC) };
	fresh.fd = create_file(fresh.pid);
	if (fresh.fd < 0)
		return -1;
	if (append(&fresh, &(struct iovec){ &header, sizeof(header) }, 1, sizeof(header)) != 0) {
		close(fresh.fd);
		return -1;
	}
	// The mapping stays, for recorders that start later. Where /tmp is mounted noexec it fails,
	// and the file is found by its name.
	(void)mmap(NULL, sizeof(header), PROT_READ | PROT_EXEC, MAP_PRIVATE, fresh.fd, 0);
	*dump = fresh;
	return 0;
}

int op_dump_append(struct op_dump *dump, enum op_jitdump_record kind, struct iovec fields,
		   const char *text, struct iovec blob)
{
	struct {
		uint32_t kind, size;
		uint64_t time;
	} header = { .kind = kind, .time = op_clock_now(CLOCK_MONOTONIC) };
	struct iovec parts[] = {
		{ &header, sizeof(header) },
		fields,
		{ (void *)text, text ? strlen(text) + 1 : 0 },
		blob,
	};
	uint64_t size = (uint64_t)sizeof(header) + fields.iov_len + parts[2].iov_len + blob.iov_len;
	if (size > INT32_MAX) {
		errno = EFBIG;
		return -1;
	}
	header.size = (uint32_t)size;
	return append(dump, parts, blob.iov_base ? 4 : 3, size);
}
