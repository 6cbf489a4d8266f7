// Opening and closing a report's output, and holding it back until it is whole.
#include "libop/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"

struct op_error *op_output_open(const char *path, FILE **ret)
{
	FILE *out = path ? fopen(path, "we") : stdout;
	if (!out)
		return op_error_errno(errno, "writing %s", path);
	*ret = out;
	return NULL;
}

struct op_error *op_output_close(FILE *out, const char *path)
{
	bool failed = ferror(out);
	errno = 0;
	failed |= (out == stdout ? fflush(out) : fclose(out)) != 0;
	if (!failed)
		return NULL;
	return op_error_errno(errno ? errno : EIO, "writing %s",
			      path ? path : "to standard output");
}

struct op_error *op_draft_open(const char *path, FILE **ret)
{
	struct stat st;
	if (!path || (stat(path, &st) == 0 && !S_ISREG(st.st_mode)))
		return op_output_open(path, ret);
	*ret = fdopen(memfd_create("draft", MFD_CLOEXEC), "w");
	return *ret ? NULL : op_error_errno(errno, "writing %s", path);
}

// In place rather than by renaming, so that the file keeps its owner, mode and links.
static struct op_error *overwrite(const char *path, int from, off_t size)
{
	op_autoclose int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	bool roomless = fd >= 0 && size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
			(errno == ENOSPC || errno == EDQUOT);
	if (fd < 0 || roomless)
		return op_error_errno(errno, "writing %s", path);
	OP_TRY(op_fd_copy(from, fd, (uint64_t)size, path));
	if (ftruncate(fd, size) != 0 || close(op_steal_fd(&fd)) != 0)
		return op_error_errno(errno, "writing %s", path);
	return NULL;
}

struct op_error *op_draft_finish(FILE *draft, const char *path, struct op_error *err)
{
	struct stat st;
	int fd = fileno(draft);
	bool held_back = path && fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
	if (!err && held_back && fflush(draft) == 0 && !ferror(draft))
		err = overwrite(path, fd, lseek(fd, 0, SEEK_END));
	return op_error_first(err, op_output_close(draft, path));
}
