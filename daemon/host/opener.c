// The ways to a mapped file, and the checks that it is still what was mapped.
#include "daemon/host/opener.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "daemon/host/clock.h"
#include "daemon/host/proc.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/root.h"

#define SPARE_DESCRIPTORS 64 // For the jobs that are running, the session and the store.

// Without a build-id, the inode must be the same, and untouched since it was mapped.
static bool is_same_inode(int fd, const struct stat *st, const struct op_mmap *map)
{
	struct statfs fs;
	if (st->st_ino != map->inode)
		return false;
	// These two show stat() another device than the one that the kernel reports for a mapping.
	if (st->st_dev != map->device &&
	    (fstatfs(fd, &fs) != 0 ||
	     (fs.f_type != OVERLAYFS_SUPER_MAGIC && (uint32_t)fs.f_type != BTRFS_SUPER_MAGIC)))
		return false;
	uint64_t mapped = map->time + op_wall_offset();
	// Unlinking sets the ctime.
	uint64_t touched = op_timespec_ns(st->st_nlink ? st->st_ctim : st->st_mtim);
	return !map->time || touched <= mapped || touched > op_clock_now(CLOCK_REALTIME);
}

/** One attempt to open the file behind a mapping, by any number of ways. */
struct search {
	const struct op_mmap *map;
	struct op_found found;
	int fd;
};

static bool is_mapped_file(struct search *search)
{
	struct op_found *found = &search->found;
	const struct op_mmap *map = search->map;
	if (fstat(search->fd, &found->st) != 0)
		return false;
	if (!*map->build_id)
		return is_same_inode(search->fd, &found->st, map);
	found->binary = (struct op_binary){ 0 };
	op_auto(op_error) err = op_binary_read(search->fd, map->path, &found->binary);
	return !err && op_streq(map->build_id, found->binary.identity.build_id);
}

// Unless the file has been found already. Devices and FIFOs are never opened.
static void try_path(struct search *search, int folder, const char *path)
{
	if (search->fd >= 0 || folder == -1)
		return;
	op_auto(op_error) err = op_open_in_root(folder, path, OP_MAX_BINARY_SIZE, &search->fd);
	if (op_error_code(err) == EMFILE)
		search->found.error = EMFILE;
	if (!err && !is_mapped_file(search))
		op_close(&search->fd);
}

// Takes @folder, which is -1 with errno set if it could not be opened.
static void try_root(struct search *search, int folder)
{
	if (folder < 0 && errno == EMFILE)
		search->found.error = EMFILE;
	try_path(search, folder, search->map->path);
	op_close(&folder);
}

// /proc's links lead to a file even if it has no name left.
static void try_link(struct search *search, const char *root, const char *name)
{
	op_autofree char *link = op_proc_path(root, search->map->tid, name);
	try_path(search, AT_FDCWD, link);
}

static struct search try_all(const char *root, const struct op_mmap *map)
{
	struct search search = { map, { ENOENT, -1 }, -1 };
	op_autofree char *range =
		op_format("map_files/%" PRIx64 "-%" PRIx64, map->start, map->start + map->size);
	try_root(&search, op_proc_open_root(root, map->pid, map->tid));
	try_link(&search, root, range);
	try_link(&search, root, "exe");
	if (search.fd < 0)
		try_root(&search, open(*root ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC));
	return search;
}

static struct op_found conclude(struct search search)
{
	op_autoclose int fd = search.fd;
	if (fd < 0)
		return search.found;
	search.found.error = 0;
	search.found.pin = op_pin(fd);
	if (!*search.map->build_id && !search.map->shared)
		search.found.member = op_member_find(fd, search.map->offset);
	return search.found;
}

struct op_found op_find_mapped(const char *root, const struct op_mmap *map)
{
	return conclude(try_all(root, map));
}

struct op_found op_find_mapped_in(int folder, const struct op_mmap *map)
{
	struct search search = { map, { ENOENT, -1 }, -1 };
	try_path(&search, folder, map->path);
	return conclude(search);
}

bool op_found_is_intact(const struct op_found *found, int fd)
{
	struct stat now;
	return fstat(fd, &now) == 0 && now.st_ino == found->st.st_ino &&
	       now.st_size == found->st.st_size &&
	       op_timespec_ns(now.st_mtim) == op_timespec_ns(found->st.st_mtim);
}

int op_found_open(const char *root, const struct op_mmap *map, const struct op_found *found)
{
	struct search search = { .fd = found->pin >= 0 ? op_open_pinned(found->pin) : -1 };
	search.found.error = errno;
	if (found->pin < 0)
		search = try_all(root, map);
	if (search.fd >= 0 && !op_found_is_intact(found, search.fd)) {
		op_close(&search.fd);
		search.found.error = ESTALE;
	}
	errno = search.found.error;
	return search.fd;
}

static int reopen(int fd, int flags)
{
	op_autofree char *path = op_fd_path(fd, "");
	return open(path, flags | O_CLOEXEC);
}

// A new descriptor has the lowest free number, so that tells how many are in use.
int op_pin(int fd)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	int pin = reopen(fd, O_PATH);
	if ((rlim_t)pin + SPARE_DESCRIPTORS >= limit.rlim_cur)
		op_close(&pin);
	return pin;
}

int op_open_pinned(int pin)
{
	return reopen(pin, O_RDONLY | O_NONBLOCK); // The owner's lease must not hold us up.
}
