// Reading, writing and listing files and folders, and taking paths apart.
#include "libop/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/text.h"

#define SMALL_FILE ((size_t)64 * 1024)

struct op_error *op_file_open(const char *path, int flags, int *ret)
{
	int fd = open(path, flags | O_CLOEXEC, 0666);
	if (fd < 0)
		return op_error_errno(errno, "%s", path);
	*ret = fd;
	return NULL;
}

struct op_error *op_fd_read(int fd, const char *name, size_t limit, struct op_buffer *out)
{
	for (size_t start = out->len; out->len - start <= limit;) {
		op_vec_reserve(out, 4096);
		ssize_t got = read(fd, out->at + out->len, out->cap - out->len);
		if (got == 0)
			return NULL;
		if (got > 0)
			out->len += (size_t)got;
		else if (errno != EINTR)
			return op_error_errno(errno, "%s", name);
	}
	return op_error_errno(EFBIG, "%s: over the limit of %zu bytes", name, limit);
}

struct op_error *op_fd_write(int fd, const char *name, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const char *)data + done, size - done);
		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return op_error_errno(errno, "writing %s", name);
	}
	return NULL;
}

struct op_error *op_file_read(const char *path, size_t limit, struct op_buffer *out)
{
	op_autoclose int fd = -1;
	OP_TRY(op_file_open(path, O_RDONLY, &fd));
	return op_fd_read(fd, path, limit, out);
}

struct op_error *op_file_read_text(const char *path, size_t limit, char **ret)
{
	op_autoclose int fd = -1;
	OP_TRY(op_file_open(path, O_RDONLY, &fd));
	return op_fd_read_text(fd, path, limit, ret);
}

struct op_error *op_fd_read_text(int fd, const char *name, size_t limit, char **ret)
{
	op_autovec struct op_buffer content = { 0 };
	OP_TRY(op_fd_read(fd, name, limit, &content));
	if (strlen(op_buffer_text(&content)) != content.len)
		return op_error_new(
			"%s: not a text file (it holds a NUL byte); if it is UTF-16, save it as UTF-8",
			name);
	*ret = op_buffer_steal_text(&content);
	return NULL;
}

static struct op_error *read_first_line(const char *path, char **ret)
{
	op_autofree char *text = NULL;
	OP_TRY(op_file_read_text(path, SMALL_FILE, &text));
	struct op_lines lines = op_lines_of(text);
	char *line = op_lines_next(&lines);
	*ret = op_strdup(line ? op_text_trim(line) : "");
	return NULL;
}

char *op_file_line(const char *path)
{
	char *line = NULL;
	op_error_free(read_first_line(path, &line));
	return line;
}

struct op_error *op_file_read_u64(const char *path, uint64_t *ret)
{
	op_autofree char *line = NULL;
	OP_TRY(read_first_line(path, &line));
	if (!op_parse_u64(line, op_text_after(line, "0x") ? 16 : 10, ret))
		return op_error_new("%s: expected a number, found '%s'", path, line);
	return NULL;
}

struct op_error *op_file_replace(const char *path, const void *data, size_t size, mode_t mode)
{
	op_autofree char *temporary = op_format("%s.%d.tmp", path, (int)gettid());
	unlink(temporary); // Left by a killed process that had our id.
	int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return op_error_errno(errno, "writing %s", path);
	struct op_error *err = op_fd_write(fd, path, data, size);
	if (close(fd) != 0 && !err)
		err = op_error_errno(errno, "writing %s", path);
	if (!err && rename(temporary, path) != 0)
		err = op_error_errno(errno, "replacing %s", path);
	if (err)
		unlink(temporary);
	return err;
}

struct op_error *op_fd_copy(int from, int to, uint64_t size, const char *name)
{
	off_t done = ioctl(to, FICLONE, from) == 0 ? (off_t)size : 0;
	while ((uint64_t)done < size) {
		ssize_t sent = sendfile(to, from, &done, OP_MIN(size - (uint64_t)done, INT32_MAX));
		if (sent == 0)
			return op_error_errno(ESTALE, "%s shrank while it was being copied", name);
		if (sent < 0 && errno != EINTR)
			return op_error_errno(errno, "copying %s", name);
	}
	return NULL;
}

void op_fd_raise_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

struct op_error *op_fd_check_trusted(int fd, const char *path)
{
	struct stat st;
	if (fstat(fd, &st) != 0)
		return op_error_errno(errno, "%s", path);
	if (geteuid() != 0 || (st.st_uid == 0 && !(st.st_mode & (S_IWGRP | S_IWOTH))))
		return NULL;
	return op_error_hint(
		op_error_new("%s: refused, since another user could have written it", path),
		"Remove it, or check it and then run chown root and chmod go-w on it.");
}

char *op_fd_path(int fd, const char *name)
{
	return op_format("/proc/self/fd/%d%s%s", fd, *name ? "/" : "", name);
}

struct op_error *op_dir_create(const char *path, mode_t mode)
{
	if (op_path_is_dir(path))
		return NULL;
	op_autofree char *parent = op_path_dir(path);
	if (!op_path_exists(parent) && strcmp(parent, path) != 0)
		OP_TRY(op_dir_create(parent, mode));
	int failure = mkdir(path, mode) == 0 ? 0 : errno;
	if (failure && !op_path_is_dir(path))
		return op_error_errno(failure, "creating %s", path);
	return NULL;
}

// Takes @fd.
static struct op_error *list_fd(int fd, const char *path, struct op_strings *names)
{
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir) {
		op_close(&fd);
		return op_error_errno(errno, "%s", path);
	}
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (!op_streq(entry->d_name, ".") && !op_streq(entry->d_name, ".."))
			op_vec_push(names, op_strdup(entry->d_name));
	closedir(dir);
	op_strings_sort(names);
	return NULL;
}

struct op_error *op_dir_list(const char *path, struct op_strings *names)
{
	return list_fd(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), path, names);
}

struct op_error *op_dir_list_at(int fd, const char *path, struct op_strings *names)
{
	return list_fd(openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), path, names);
}

// By descriptor, so that a folder swapped for a link midway cannot lead the removal elsewhere.
static struct op_error *remove_at(int parent, const char *name, const char *path)
{
	op_autoclose int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	op_autostrings struct op_strings names = { 0 };
	if (fd >= 0)
		OP_TRY(op_dir_list_at(fd, path, &names));
	op_each(child, &names) {
		op_autofree char *child_path = op_path_join(path, *child);
		OP_TRY(remove_at(fd, *child, child_path));
	}
	if (unlinkat(parent, name, fd >= 0 ? AT_REMOVEDIR : 0) != 0 && errno != ENOENT)
		return op_error_errno(errno, "removing %s", path);
	return NULL;
}

struct op_error *op_tree_remove(const char *path)
{
	return remove_at(AT_FDCWD, path, path);
}

bool op_path_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool op_path_is_dir(const char *path)
{
	struct stat st;
	return stat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

const char *op_path_base(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

char *op_path_dir(const char *path)
{
	const char *slash = strrchr(path, '/');
	if (!slash)
		return op_strdup(".");
	return op_strndup(path, slash == path ? 1 : (size_t)(slash - path));
}

char *op_path_join(const char *dir, const char *name)
{
	return op_format("%s%s%s", dir, op_text_ends_with(dir, "/") ? "" : "/",
			 name + strspn(name, "/"));
}

char *op_path_resolve(const char *path)
{
	char *real = realpath(path, NULL);
	if (real)
		return real;
	op_autofree char *cwd = *path == '/' ? NULL : getcwd(NULL, 0);
	return cwd ? op_path_join(cwd, path) : op_strdup(path);
}

char *op_path_readlink(const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));
	return length < 0 ? NULL : op_strndup(target, (size_t)length);
}

const char *op_path_home(void)
{
	const char *home = getenv("HOME");
	if (home && *home)
		return home;
	const struct passwd *user = getpwuid(geteuid());
	return user ? user->pw_dir : "/";
}
