// Reads mount tables, and finds the mount that holds a path.
#include "daemon/host/mounts.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/sysmacros.h>

#include "daemon/host/clock.h"
#include "daemon/host/proc.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

#define LONGEST_REUSE OP_SECOND

static bool is_octal_escape(const char *text)
{
	return *text == '\\' && strspn(text + 1, "01234567") >= 3;
}

static char *unescape(char *path)
{
	char *to = path;
	for (const char *from = path; *from;) {
		bool escaped = is_octal_escape(from);
		*to++ = (char)(escaped ? (from[1] - '0') << 6 | (from[2] - '0') << 3 |
						 (from[3] - '0')
				       : *from);
		from += escaped ? 4 : 1;
	}
	*to = '\0';
	return path;
}

// ID PARENT MAJOR:MINOR ROOT MOUNT-POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS
bool op_mount_point_parse(char *line, struct op_mount_point *ret)
{
	char *words[5];
	for (size_t i = 0; i < OP_ARRAY_LEN(words); i++)
		if (!(words[i] = strsep(&line, " ")) || !line)
			return false;
	const char *type = strstr(line, " - "), *major_text = strsep(&words[2], ":");
	uint64_t major, minor;
	if (!type || !words[2] || !op_parse_u64(major_text, 10, &major) ||
	    !op_parse_u64(words[2], 10, &minor))
		return false;
	bool is_fuse = op_text_after(type, " - fuse") || op_text_after(type, " - virtiofs");
	*ret = (struct op_mount_point){ unescape(words[4]),
					{ makedev(major, minor), true, is_fuse } };
	return true;
}

// Threads see the same table if they have the same namespace and root folder. 0 if @tid has gone.
static uint64_t view_of(const char *root, uint32_t tid)
{
	op_autofree char *folder = op_proc_link(root, tid, "root");
	return folder ? op_proc_mount_namespace(root, tid) << 32 | op_hash_string(folder) : 0;
}

static void read_table(struct op_mounts *mounts, uint32_t tid, uint64_t view)
{
	free(mounts->text);
	mounts->read_at = op_kernel_time();
	mounts->text = op_proc_text(mounts->root, tid, "mountinfo");
	mounts->view = *mounts->text ? view : 0;
	mounts->points.len = 0;
	struct op_lines lines = op_lines_of(mounts->text);
	struct op_mount_point point;
	for (char *line; (line = op_lines_next(&lines));)
		if (op_mount_point_parse(line, &point))
			op_vec_push(&mounts->points, point);
}

static void watch_own_table(struct op_mounts *mounts)
{
	op_autofree char *path = op_proc_path(mounts->root, OP_PROC_SELF, "mountinfo");
	mounts->own_view = view_of(mounts->root, OP_PROC_SELF);
	if (mounts->own_view)
		mounts->own_table = open(path, O_RDONLY | O_CLOEXEC);
}

// A table that was read after a file was mapped has that file's mount.
static bool is_out_of_date(const struct op_mounts *mounts, uint64_t time)
{
	if (mounts->view == mounts->own_view && mounts->own_table >= 0)
		return poll(&(struct pollfd){ mounts->own_table, POLLPRI }, 1, 0) != 0;
	return time > mounts->read_at || op_kernel_time() - mounts->read_at > LONGEST_REUSE;
}

static bool load_table(struct op_mounts *mounts, uint32_t tid, uint64_t time)
{
	if (!mounts->own_view)
		watch_own_table(mounts);
	uint64_t view = tid == OP_PROC_SELF ? mounts->own_view : view_of(mounts->root, tid);
	if (view && (view != mounts->view || is_out_of_date(mounts, time)))
		read_table(mounts, tid, view);
	return view && view == mounts->view;
}

static bool holds(const char *folder, const char *path)
{
	const char *rest = op_text_after(path, folder);
	return rest && (!*rest || *rest == '/' || op_streq(folder, "/"));
}

struct op_mount op_mounts_find(struct op_mounts *mounts, uint32_t tid, const char *path,
			       uint64_t time)
{
	struct op_mount_point best = { "", { .known = true } };
	if (!load_table(mounts, tid, time) && !load_table(mounts, OP_PROC_SELF, time))
		return best.mount;
	op_each(point, &mounts->points) // Of two mounts in one place, the later is on top.
		if (holds(point->path, path) && strlen(point->path) >= strlen(best.path))
			best = *point;
	return best.mount;
}

void op_mounts_free(struct op_mounts *mounts)
{
	if (mounts->own_view)
		op_close(&mounts->own_table);
	free(mounts->text);
	op_vec_free(&mounts->points);
}
