// Listing, creating, locking and renaming the files of segments.
#include "libop/session/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define DRAFT_NAME "compacting.tmp"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
// O_NONBLOCK, in case a name has become a FIFO's.
#define FILE_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

struct op_error *op_folder_open(const char *path, struct op_folder *ret)
{
	OP_TRY(op_file_open(path, FOLDER_FLAGS, &ret->fd));
	ret->path = op_strdup(path);
	return NULL;
}

// Open the folder @name in @at, making it first if need be. @path is for messages.
static struct op_error *enter(int at, const char *name, const char *path, int *ret)
{
	if (mkdirat(at, name, 0777) != 0 && errno != EEXIST)
		return op_error_errno(errno, "creating %s", path);
	struct stat st;
	bool link = fstatat(at, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(st.st_mode);
	if (link && st.st_uid != 0 && st.st_uid != geteuid())
		return op_error_hint(op_error_new("%s is a link that another user made", path),
				     "Remove it, or choose another session folder.");
	*ret = openat(at, name, FOLDER_FLAGS | (link ? 0 : O_NOFOLLOW));
	return *ret < 0 ? op_error_errno(errno, "%s", path) : NULL;
}

struct op_error *op_folder_create(const char *path, struct op_folder *ret)
{
	op_autofree char *own = op_strdup(path);
	for (size_t len = strlen(own); len > 1 && own[len - 1] == '/';)
		own[--len] = '\0';
	op_autofree char *parent = op_path_dir(own);
	op_autoclose int parent_fd = -1;
	OP_TRY(op_dir_create(parent, 0777));
	OP_TRY(enter(AT_FDCWD, parent, parent, &parent_fd));
	OP_TRY(enter(parent_fd, op_path_base(own), own, &ret->fd));
	if (faccessat(ret->fd, ".", W_OK, AT_EACCESS) != 0)
		return op_error_errno(errno, "writing in %s", own);
	ret->path = op_steal(&own);
	return NULL;
}

struct op_error *op_folder_sync(const struct op_folder *folder)
{
	if (fsync(folder->fd) != 0 && errno != EINVAL)
		return op_error_errno(errno, "writing %s", folder->path);
	return NULL;
}

void op_folder_close(struct op_folder *folder)
{
	op_close(&folder->fd);
	free(op_steal(&folder->path));
}

static char *name_of(uint64_t first, uint64_t last, bool open)
{
	return open ? op_format("%08" PRIu64 ".open", first)
		    : op_format("%08" PRIu64 "-%08" PRIu64 ".seg", first, last);
}

static bool parse_name(const char *name, struct op_segment *segment)
{
	char *rest;
	segment->first = strtoull(name, &rest, 10);
	segment->open = *rest != '-';
	segment->last = segment->open ? segment->first : strtoull(rest + 1, NULL, 10);
	op_autofree char *proper = name_of(segment->first, segment->last, segment->open);
	return op_streq(name, proper) && segment->first <= segment->last &&
	       segment->last < INT64_MAX;
}

// A segment comes before those that it covers.
static int compare_segments(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct op_segment *a = left, *b = right;
	return OP_COMPARE(a->first, b->first) ?: OP_COMPARE(b->last, a->last) ?: a->open - b->open;
}

// Replace @names by the folder's. *@same is whether they already were.
static struct op_error *list_again(const struct op_folder *folder, struct op_strings *names,
				   bool *same)
{
	op_autostrings struct op_strings old = *names;
	*names = (struct op_strings){ 0 };
	OP_TRY(op_dir_list_at(folder->fd, folder->path, names));
	*same = old.len == names->len;
	for (size_t i = 0; *same && i < old.len; i++)
		*same = op_streq(old.at[i], names->at[i]);
	return NULL;
}

// False if one of them has gone.
static bool add_segments(const struct op_folder *folder, const struct op_strings *names,
			 struct op_segments *segments)
{
	op_each(name, names) {
		struct op_segment segment = OP_NO_SEGMENT;
		struct stat st = { .st_mode = S_IFREG }; // Opening it will report other failures.
		if (!parse_name(*name, &segment))
			continue;
		if (fstatat(folder->fd, *name, &st, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
			return false;
		segment.size = (uint64_t)st.st_size;
		segment.path = op_path_join(folder->path, *name);
		op_vec_push(segments, segment);
	}
	return true;
}

struct op_error *op_folder_list(const struct op_folder *folder, struct op_segments *segments)
{
	// A listing may miss a file that is being renamed, so list until two agree.
	op_autostrings struct op_strings names = { 0 };
	bool settled = false;
	for (int tries = 0; !settled; tries++) {
		if (tries == OP_FOLDER_TRIES)
			return op_error_errno(EBUSY, "listing %s", folder->path);
		op_segments_free(segments);
		OP_TRY(list_again(folder, &names, &settled));
		settled = settled && add_segments(folder, &names, segments);
	}
	op_vec_sort(segments, compare_segments, NULL);
	uint64_t uncovered = 0;
	op_each(segment, segments) {
		segment->covered = segment->last < uncovered;
		uncovered = OP_MAX(uncovered, segment->last + 1);
	}
	return NULL;
}

void op_segments_free(struct op_segments *segments)
{
	op_each(segment, segments)
		op_segment_close(segment);
	op_vec_free(segments);
}

struct op_error *op_segment_open(const struct op_folder *folder, struct op_segment *segment)
{
	struct stat st;
	op_close(&segment->fd);
	segment->fd = openat(folder->fd, op_path_base(segment->path), O_RDONLY | FILE_FLAGS);
	if (segment->fd < 0 || fstat(segment->fd, &st) != 0)
		return op_error_errno(errno, "%s", segment->path);
	if (!S_ISREG(st.st_mode))
		return op_error_new("%s: not a regular file", segment->path);
	/*
	 * A replacement never takes the name of a segment with another range, so this is the file
	 * that was listed, or one with the same counts.
	 */
	segment->size = (uint64_t)st.st_size;
	return NULL;
}

static bool is_locked(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };
	return fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

bool op_segment_is_live(const struct op_segment *segment)
{
	// A writer takes its lock before it writes, but after the file appears.
	return segment->open && (!segment->size || is_locked(segment->fd));
}

// Lock @fd, and make sure that it has not lost @name meanwhile. Returns an errno.
static int claim(const struct op_folder *folder, const char *name, int fd)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct stat held, named;
	if (fcntl(fd, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES))
		return EBUSY;
	bool same = fstat(fd, &held) == 0 &&
		    fstatat(folder->fd, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
		    held.st_ino == named.st_ino;
	return same ? 0 : EBUSY;
}

// EBUSY if somebody else has @name.
static struct op_error *create(const struct op_folder *folder, const char *name,
			       struct op_segment *segment)
{
	op_segment_close(segment);
	segment->path = op_path_join(folder->path, name);
	op_autoclose int fd =
		openat(folder->fd, name, O_WRONLY | O_CREAT | O_EXCL | FILE_FLAGS, 0666);
	int failure = fd >= 0 ? claim(folder, name, fd) : errno == EEXIST ? EBUSY : errno;
	if (failure)
		return op_error_errno(failure, "creating %s", segment->path);
	segment->fd = op_steal_fd(&fd);
	return NULL;
}

// Unlink @name if its writer has died.
static void remove_abandoned(const struct op_folder *folder, const char *name, bool only_empty)
{
	op_autoclose int fd = openat(folder->fd, name, O_WRONLY | FILE_FLAGS);
	if (fd >= 0 && claim(folder, name, fd) == 0 && (!only_empty || lseek(fd, 0, SEEK_END) == 0))
		unlinkat(folder->fd, name, 0);
}

static struct op_error *try_begin(const struct op_folder *folder, struct op_segment *ret)
{
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	OP_TRY(op_folder_list(folder, &segments));
	uint64_t number = 1;
	op_each(segment, &segments) {
		number = OP_MAX(number, segment->last + 1);
		if (segment->open && !segment->size)
			remove_abandoned(folder, op_path_base(segment->path), true);
	}
	op_autofree char *name = name_of(number, number, true);
	OP_TRY(create(folder, name, ret));
	ret->first = ret->last = number;

	// Since the listing, others may have used this number and sealed it, or passed it.
	struct op_error *err = op_folder_list(folder, &segments);
	op_each(other, &segments)
		if (!err && other->last >= number && !op_streq(other->path, ret->path))
			err = op_error_errno(EBUSY, "creating %s", ret->path);
	if (err) {
		op_segment_unlink(folder, ret);
		op_close(&ret->fd);
	}
	return err;
}

struct op_error *op_segment_begin(const struct op_folder *folder, struct op_segment *ret)
{
	for (int tries = 0;; tries++) {
		struct op_error *err = try_begin(folder, ret);
		if (!err || op_error_code(err) != EBUSY || tries == OP_FOLDER_TRIES)
			return err;
		op_error_free(err);
	}
}

struct op_error *op_segment_begin_draft(const struct op_folder *folder, struct op_segment *ret)
{
	remove_abandoned(folder, DRAFT_NAME, false);
	return create(folder, DRAFT_NAME, ret);
}

struct op_error *op_segment_publish(const struct op_folder *folder,
				    const struct op_segment *segment)
{
	op_autofree char *name = name_of(segment->first, segment->last, false);
	if (renameat(folder->fd, op_path_base(segment->path), folder->fd, name) != 0)
		return op_error_errno(errno, "sealing %s", segment->path);
	return NULL;
}

struct op_error *op_segment_append(const struct op_folder *folder, struct op_segment *draft)
{
	op_scoped(op_segment_close) struct op_segment reserved = OP_NO_SEGMENT;
	OP_TRY(op_segment_begin(folder, &reserved));
	draft->first = draft->last = reserved.first;
	struct op_error *err = op_segment_publish(folder, draft);
	op_segment_unlink(folder, &reserved);
	return err ?: op_folder_sync(folder);
}

void op_segment_unlink(const struct op_folder *folder, const struct op_segment *segment)
{
	unlinkat(folder->fd, op_path_base(segment->path), 0);
}

void op_segment_close(struct op_segment *segment)
{
	op_close(&segment->fd);
	free(op_steal(&segment->path));
}
