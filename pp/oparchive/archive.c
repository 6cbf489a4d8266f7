// Creating the archive's folder, and copying single files into it.
#include "pp/oparchive/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/access.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

struct op_error *archive_open(struct archive *archive)
{
	if (!archive->dir)
		return NULL;
	op_autofree char *real = op_path_resolve(archive->dir);
	if (!*archive->dir || op_streq(real, "/"))
		return op_error_legacy("Invalid --output-directory: /");
	op_autofree char *dir = op_path_join(archive->dir, OP_DAEMON_SESSION_DIR);
	op_autofree char *samples = op_path_join(dir, "samples");
	OP_TRY(op_dir_create(samples, 0777));
	return op_session_open(dir, false, &archive->session);
}

void archive_free(struct archive *archive)
{
	if (archive->session)
		op_session_free(archive->session);
	op_map_free(&archive->builds);
	op_map_free(&archive->listed);
	op_pool_free(&archive->pool);
}

bool archive_list(struct archive *archive, const char *source)
{
	if (archive->dir)
		return false;
	bool *listed = op_map_slot(&archive->listed, op_pool_intern(&archive->pool, source));
	op_autofree char *safe = op_text_printable(source, "");
	if (!*listed)
		puts(safe);
	*listed = true;
	return true;
}

static struct op_error *fill(int from, const char *source, const char *path, bool public)
{
	struct stat st;
	if (fstat(from, &st) != 0 || !S_ISREG(st.st_mode))
		return op_error_new("%s: not a regular file", source);
	mode_t mode = (st.st_mode & (public ? 0777 : 0700)) | 0600;
	op_autoclose int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (to < 0)
		return op_error_errno(errno, "writing %s", path);
	OP_TRY(op_error_wrap(op_fd_copy(from, to, (uint64_t)st.st_size, source), "%s", path));
	// OProfile's sessions know a binary by its mtime.
	if (futimens(to, (struct timespec[]){ st.st_atim, st.st_mtim }) != 0 ||
	    close(op_steal_fd(&to)) != 0)
		return op_error_errno(errno, "writing %s", path);
	return NULL;
}

struct op_error *archive_copy(struct archive *archive, const char *source, const char *into,
			      const char *name)
{
	if (archive_list(archive, source))
		return NULL;
	op_autofree char *path = op_path_join(into, name);
	op_autofree char *dir = op_path_dir(path);
	op_autofree char *draft = op_format("%s/.oparchive.%d", dir, (int)getpid());
	op_autoclose int from = -1;
	OP_TRY(op_file_open(source, O_RDONLY | O_NONBLOCK, &from));
	bool public = op_path_is_world_readable(source);
	if (into == archive->dir) {
		// @name is where the program ran. A stored copy of it has the right mode, but may
		// lie in a private home folder.
		op_autofree char *original_dir = op_path_dir(name);
		OP_TRY(op_dir_create_mirror(into, original_dir));
		public |= op_path_is_world_readable(name);
	}
	OP_TRY(op_dir_create(dir, 0777));
	struct op_error *err = fill(from, source, draft, public);
	if (!err && rename(draft, path) != 0)
		err = op_error_errno(errno, "writing %s", path);
	if (err)
		unlink(draft);
	return err;
}
