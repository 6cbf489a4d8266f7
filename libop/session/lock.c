// Taking and inspecting a session's lock.
#include "libop/session/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"

#define NAME "lock"
#define MAX_ATTEMPTS 100

/** The bytes that are locked: one for the holder's life, one until it has announced itself. */
enum {
	ALIVE,
	STARTING
};

struct op_lock {
	const struct op_session *session;
	int fd;
};

static struct flock bytes(short type, off_t first, off_t count)
{
	return (struct flock){
		.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = count
	};
}

static struct op_error *open_lock(const struct op_session *session, int flags, int *ret)
{
	op_autofree char *path = op_path_join(session->dir, NAME);
	OP_TRY(op_session_open_file(session->fd, session->dir, NAME, flags, ret));
	return op_fd_check_trusted(*ret, path);
}

static bool is_in_place(const struct op_session *session, int fd)
{
	struct stat opened, named;
	return fstat(fd, &opened) == 0 &&
	       fstatat(session->fd, NAME, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       opened.st_ino == named.st_ino;
}

struct op_error *op_lock_inspect(const struct op_session *session, struct op_lock_state *ret)
{
	*ret = (struct op_lock_state){ 0 };
	op_autoclose int fd = -1;
	op_auto(op_error) err = open_lock(session, O_RDONLY, &fd);
	if (err)
		return op_error_code(err) == ENOENT ? NULL : op_steal(&err);

	struct flock wait = bytes(F_RDLCK, STARTING, 1), holder = bytes(F_RDLCK, ALIVE, 1);
	if (fcntl(fd, F_SETLKW, &wait) != 0 || fcntl(fd, F_GETLK, &holder) != 0)
		return op_error_errno(errno, "%s/" NAME, session->dir);
	ret->held = holder.l_type != F_UNLCK;
	ret->stale = !ret->held && is_in_place(session, fd);
	ret->pid = ret->held ? holder.l_pid : 0;
	return NULL;
}

/** *@ret stays -1 if the file changed meanwhile, so that it takes another try. */
static struct op_error *try_to_take(const struct op_session *session, int *ret)
{
	op_autoclose int fd = -1;
	OP_TRY(open_lock(session, O_RDWR | O_CREAT, &fd));
	struct flock both = bytes(F_WRLCK, ALIVE, 2), holder = bytes(F_RDLCK, ALIVE, 1);
	if (fcntl(fd, F_SETLK, &both) == 0) {
		if (is_in_place(session, fd))
			*ret = op_steal_fd(&fd);
		return NULL;
	}
	if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_GETLK, &holder) != 0)
		return op_error_errno(errno, "locking %s/" NAME, session->dir);
	if (holder.l_type != F_UNLCK)
		return op_error_hint(op_error_errno(EBUSY, "process %d is already recording in %s",
						    (int)holder.l_pid, session->dir),
				     "End it first (a daemon with opcontrol --shutdown), or give "
				     "another --session-dir.");

	// Any user can hold a read lock, and must not block us by that: replace the file.
	struct flock alive = bytes(F_WRLCK, ALIVE, 1);
	bool ours = fcntl(fd, F_SETLK, &alive) == 0;
	bool only_read = !ours && fcntl(fd, F_GETLK, &alive) == 0 && alive.l_type == F_RDLCK;
	if ((ours || only_read) && is_in_place(session, fd))
		unlinkat(session->fd, NAME, 0);
	return NULL;
}

struct op_error *op_lock_take(const struct op_session *session, struct op_lock **ret)
{
	int fd = -1;
	for (int attempt = 0; fd < 0 && attempt < MAX_ATTEMPTS; attempt++)
		OP_TRY(try_to_take(session, &fd));
	if (fd < 0)
		return op_error_new("%s/" NAME ": another process keeps replacing it",
				    session->dir);
	*ret = op_new(struct op_lock);
	**ret = (struct op_lock){ session, fd };
	return NULL;
}

struct op_error *op_lock_announce(struct op_lock *lock)
{
	op_autofree char *path = op_path_join(lock->session->dir, NAME);
	op_autofree char *pid = op_format("%d", (int)getpid());
	if (ftruncate(lock->fd, 0) != 0)
		return op_error_errno(errno, "writing %s", path);
	OP_TRY(op_fd_write(lock->fd, path, pid, strlen(pid)));
	struct flock started = bytes(F_UNLCK, STARTING, 1);
	return fcntl(lock->fd, F_SETLK, &started) == 0 ? NULL : op_error_errno(errno, "%s", path);
}

void op_lock_free(struct op_lock *lock)
{
	if (is_in_place(lock->session, lock->fd))
		unlinkat(lock->session->fd, NAME, 0);
	op_close(&lock->fd);
	free(lock);
}
