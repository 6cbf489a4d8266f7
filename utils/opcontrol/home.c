// Reads and writes the files in $HOME/.oprofile.
#include "utils/opcontrol/home.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"

#define MAX_DAEMONRC_SIZE (1 << 20)
#define TURN "opcontrol.lock"

struct home {
	char *path;
	int fd, turn;
};

/** Under sudo, $HOME may be a user's: root follows only the links that root made. */
static struct op_error *open_trusted(int parent, const char *name, const char *path, int flags,
				     int *ret)
{
	struct stat st;
	bool follow = geteuid() != 0 || (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
					 S_ISLNK(st.st_mode) && st.st_uid == 0);
	*ret = openat(parent, name, flags | O_NONBLOCK | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW),
		      0600);
	if (*ret < 0 && errno == ELOOP)
		return op_error_new("%s: refused, since it is a link that another user made", path);
	return *ret < 0 ? op_error_errno(errno, "%s", path) : op_fd_check_trusted(*ret, path);
}

static struct op_error *take_turn(struct home *home)
{
	op_autofree char *path = op_path_join(home->path, TURN);
	OP_TRY(open_trusted(home->fd, TURN, path, O_RDWR | O_CREAT, &home->turn));
	return flock(home->turn, LOCK_EX) == 0 ? NULL : op_error_errno(errno, "locking %s", path);
}

struct op_error *home_open(bool exclusive, struct home **ret)
{
	op_auto(home) home = op_new(struct home);
	home->fd = home->turn = -1;
	home->path = op_path_join(op_path_home(), ".oprofile");
	if (exclusive)
		OP_TRY(op_error_hint(
			op_dir_create(home->path, 0755),
			"opcontrol keeps its settings there; set HOME to a folder of yours."));
	if (op_path_exists(home->path))
		OP_TRY(open_trusted(AT_FDCWD, home->path, home->path, O_RDONLY, &home->fd));
	if (exclusive)
		OP_TRY(take_turn(home));
	*ret = op_steal(&home);
	return NULL;
}

void home_free(struct home *home)
{
	op_close(&home->fd);
	op_close(&home->turn);
	free(home->path);
	free(home);
}

bool home_has(const struct home *home, const char *name)
{
	return home->fd >= 0 && faccessat(home->fd, name, F_OK, 0) == 0;
}

struct op_error *home_load(const struct home *home, const char *name, struct settings *settings)
{
	settings_free(settings);
	if (!home_has(home, name))
		return NULL;
	op_autofree char *path = op_path_join(home->path, name);
	op_autofree char *text = NULL;
	op_autoclose int fd = -1;
	OP_TRY(open_trusted(home->fd, name, path, O_RDONLY, &fd));
	OP_TRY(op_fd_read_text(fd, path, MAX_DAEMONRC_SIZE, &text));
	return settings_parse(text, path, settings);
}

struct op_error *home_store(const struct home *home, const char *name,
			    const struct settings *settings)
{
	op_autofree char *text = settings_format(settings);
	op_autofree char *path = op_fd_path(home->fd, name);
	op_auto(op_error) err = op_file_replace(path, text, strlen(text), 0644);
	return err ? op_error_errno(op_error_code(err), "writing %s/%s", home->path, name) : NULL;
}

struct op_error *home_promote(const struct home *home)
{
	if (renameat(home->fd, DAEMONRC_NEW, home->fd, DAEMONRC) != 0)
		return op_error_errno(errno, "renaming %s/" DAEMONRC_NEW, home->path);
	return NULL;
}
