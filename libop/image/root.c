// Opens regular files so that no path or link leads out of a given root.
#include "libop/image/root.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define LOCATE (O_PATH | O_CLOEXEC) // Opens nothing, so it wakes no FIFO and no device.

// Without openat2(), no link and no ".." is followed. The paths of mappings have neither.
static int locate_by_steps(int root, const char *path)
{
	op_autofree char *names = op_strdup(path);
	int at = fcntl(root, F_DUPFD_CLOEXEC, 0);
	for (char *rest = names, *name; at >= 0 && (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;
		bool escapes = op_streq(name, "..");
		int next = escapes ? -1 : openat(at, name, LOCATE | O_NOFOLLOW);
		int failure = escapes ? EXDEV : errno;
		close(at);
		at = next;
		errno = failure;
	}
	return at;
}

static int locate(int root, const char *path, int flags)
{
	if (root == AT_FDCWD)
		return open(path, LOCATE | flags);
	struct open_how how = { .flags = (unsigned)(LOCATE | flags),
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	// Linux before 5.6, a container's seccomp filter, or a rename that raced with "..".
	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return locate_by_steps(root, path);
	return fd;
}

static struct op_error *open_regular(int root, const char *path, int flags, uint64_t limit,
				     int *ret)
{
	op_autoclose int place = locate(root, path, flags);
	struct stat st;
	if (place < 0 || fstat(place, &st) != 0)
		return op_error_errno(errno, "%s", path);
	if (!S_ISREG(st.st_mode))
		return op_error_new("%s: not a regular file", path);
	if ((uint64_t)st.st_size > limit)
		return op_error_errno(EFBIG, "%s: over the limit of %" PRIu64 " bytes", path,
				      limit);
	// O_NONBLOCK: the owner's lease on the file must not hold us up.
	op_autofree char *same_file = op_fd_path(place, "");
	int fd = open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return op_error_errno(errno, "%s", path);
	*ret = fd;
	return NULL;
}

struct op_error *op_open_in_root(int root, const char *path, uint64_t limit, int *ret)
{
	return open_regular(root, path, 0, limit, ret);
}

struct op_error *op_open_in_root_nofollow(int root, const char *path, uint64_t limit, int *ret)
{
	return open_regular(root, path, O_NOFOLLOW, limit, ret);
}
