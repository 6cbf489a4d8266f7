// Opening a session folder, and saving, replacing and discarding the profiles in it.
#include "libop/session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define CURRENT "current"
#define DISCARDED ".discarded"

static struct op_error *refuse_link(const char *path)
{
	return op_error_hint(op_error_new("%s: refused, since it is a link", path),
			     "Remove it. To keep the data elsewhere, use --session-dir.");
}

static struct op_error *open_folder(int parent, const char *path, bool create, int *ret)
{
	const char *name = op_path_base(path);
	if (create && mkdirat(parent, name, 0755) != 0 && errno != EEXIST)
		return op_error_errno(errno, "creating %s", path);
	*ret = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (*ret >= 0)
		return NULL;
	int failure = errno;
	struct stat st;
	if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(st.st_mode))
		return refuse_link(path);
	return op_error_errno(failure, "%s", path);
}

static struct op_error *open_folders(struct op_session *session, bool create)
{
	if (create)
		OP_TRY(op_dir_create(session->dir, 0755));
	OP_TRY(op_file_open(session->dir, O_RDONLY | O_DIRECTORY, &session->fd));
	OP_TRY(open_folder(session->fd, session->samples, create, &session->samples_fd));
	if (create && faccessat(session->samples_fd, ".", W_OK, AT_EACCESS) != 0)
		return op_error_errno(errno, "writing in %s", session->samples);
	return NULL;
}

struct op_error *op_session_open(const char *dir, bool create, struct op_session **ret)
{
	op_auto(op_session) session = op_new(struct op_session);
	session->fd = session->samples_fd = -1;
	session->dir = op_strdup(dir);
	session->samples = op_path_join(dir, "samples");
	session->current = op_path_join(session->samples, CURRENT);
	struct op_error *err = open_folders(session, create);
	if (create && op_error_code(err))
		return op_error_hint(err, "Give --session-dir a folder that you can write to.");
	if (!err)
		*ret = op_steal(&session);
	return err;
}

void op_session_free(struct op_session *session)
{
	op_close(&session->fd);
	op_close(&session->samples_fd);
	free(session->dir);
	free(session->samples);
	free(session->current);
	free(session);
}

struct op_error *op_session_open_file(int dir_fd, const char *dir, const char *name, int flags,
				      int *ret)
{
	op_autofree char *path = op_path_join(dir, name);
	// O_NONBLOCK, so that a FIFO left in its place cannot hold us up.
	op_autoclose int fd =
		openat(dir_fd, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) != 0)
		return errno == ELOOP ? refuse_link(path) : op_error_errno(errno, "%s", path);
	if (!S_ISREG(st.st_mode))
		return op_error_new("%s: not a regular file; remove it", path);
	if (st.st_nlink > 1 && (flags & O_ACCMODE) != O_RDONLY && geteuid() == 0)
		return refuse_link(path);
	*ret = op_steal_fd(&fd);
	return NULL;
}

struct op_error *op_session_open_writer(const struct op_session *session, uint64_t max_size,
					const struct op_warnings *warnings, struct op_writer **ret)
{
	op_autoclose int fd = -1;
	OP_TRY(open_folder(session->samples_fd, session->current, true, &fd));
	fsync(session->samples_fd);
	return op_writer_open_dir(session->current, max_size, warnings, ret);
}

bool op_session_has(const struct op_session *session, const char *name)
{
	struct stat st;
	return fstatat(session->samples_fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
}

struct op_error *op_session_check_name(const struct op_session *session, const char *name)
{
	// To the report tools, a session that starts with a dot is a path.
	if (!*name || *name == '.' || strchr(name, '/'))
		return op_error_new("'%s' cannot name a session: no slash and no leading dot",
				    name);
	if (op_session_has(session, name))
		return op_error_legacy("session %s/%s already exists", session->samples, name);
	return NULL;
}

static struct op_error *move(const struct op_session *session, const char *from, const char *to)
{
	int fd = session->samples_fd;
	if (renameat(fd, from, fd, to) != 0 || (fsync(fd) != 0 && errno != EINVAL))
		return op_error_errno(errno, "renaming %s/%s to %s", session->samples, from, to);
	return NULL;
}

struct op_error *op_session_save(const struct op_session *session, const char *name)
{
	OP_TRY(op_session_check_name(session, name));
	return move(session, CURRENT, name);
}

// This also runs before a discard, to remove what a crash left of an earlier one.
static struct op_error *clear_discarded(const struct op_session *session)
{
	op_autofree char *path = op_fd_path(session->samples_fd, DISCARDED);
	return op_error_wrap(op_tree_remove(path), "%s/" DISCARDED, session->samples);
}

struct op_error *op_session_discard(const struct op_session *session, const char *name)
{
	OP_TRY(clear_discarded(session));
	if (op_session_has(session, name))
		OP_TRY(move(session, name, DISCARDED));
	return clear_discarded(session);
}

struct op_error *op_session_replace(const struct op_session *session, const char *from,
				    const char *to)
{
	OP_TRY(op_session_discard(session, to));
	return move(session, from, to);
}

static bool is_profile_data(const char *name)
{
	static const char *const patterns[] = { "{root}",     "{kern}",	     "stats",
						"[0-9]*.seg", "[0-9]*.open", "compacting.tmp" };
	for (size_t i = 0; i < OP_ARRAY_LEN(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

struct op_error *op_session_reset(const struct op_session *session)
{
	op_autoclose int old = -1;
	op_autostrings struct op_strings names = { 0 };
	OP_TRY(clear_discarded(session));
	OP_TRY(open_folder(session->samples_fd, session->current, true, &old));
	OP_TRY(op_dir_list_at(old, session->current, &names));
	OP_TRY(move(session, CURRENT, DISCARDED));
	op_each(name, &names) {
		op_autofree char *path = op_fd_path(old, *name);
		if (is_profile_data(*name))
			OP_TRY(op_error_wrap(op_tree_remove(path), "%s/" DISCARDED,
					     session->samples));
	}
	return move(session, DISCARDED, CURRENT);
}
