// The ways to a mapped file, and the checks that it is still what was mapped.
#include "daemon/host/opener.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/host/proc.h"
#include "libop/base/clock.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/image/root.h"
#include "libop/record/maps.h"

#define IDLE_SWEEPS 2
#define MAX_HELD_ROOTS 16
#define SPARE_DESCRIPTORS 64

struct stamp {
	uint64_t device, inode, size, modified, changed;
};

// The root of a container whose process was alive a moment ago, for its siblings that no longer
// are.
struct held_root {
	int fd;
	uint64_t mount, inode;
	unsigned idle_sweeps;
};

struct op_opener {
	struct OP_MAP(struct stamp, struct op_opened *) files;
	struct OP_VEC(struct held_root) roots; // The first is our own, and stays.
	rlim_t descriptors;
};

struct op_opened *op_opened_ref(struct op_opened *file)
{
	file->refs++;
	return file;
}

void op_opened_unref(struct op_opened *file)
{
	if (!file || atomic_fetch_sub(&file->refs, 1) != 1)
		return;
	op_close(&file->fd);
	if (file->cfi)
		op_cfi_free(file->cfi);
	free(file);
}

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * OP_SECOND + (uint64_t)time.tv_nsec;
}

struct op_cfi *op_opened_cfi(struct op_opened *file)
{
	struct stat now;
	if (!file->cfi_read && fstat(file->fd, &now) == 0 && now.st_size == file->st.st_size &&
	    nanoseconds(now.st_mtim) == nanoseconds(file->st.st_mtim))
		file->cfi = op_cfi_open(file->fd, OP_CFI_BUDGET);
	file->cfi_read = true;
	return file->cfi;
}

// Takes @fd.
static void hold_root(struct op_opener *opener, int fd)
{
	struct statx st = { 0 };
	bool wanted = statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &st) == 0 &&
		      opener->roots.len < MAX_HELD_ROOTS;
	// A mount namespace may have our root folder with other mounts below it. Before Linux 5.8
	// the two cannot be told apart here.
	uint64_t mount = st.stx_mask & STATX_MNT_ID ? st.stx_mnt_id
						    : makedev(st.stx_dev_major, st.stx_dev_minor);
	op_each(root, &opener->roots) {
		if (root->mount == mount && root->inode == st.stx_ino) {
			root->idle_sweeps = 0;
			wanted = false;
		}
	}
	if (wanted)
		op_vec_push(&opener->roots, { fd, mount, st.stx_ino, 0 });
	else
		op_close(&fd);
}

struct op_opener *op_opener_new(void)
{
	struct op_opener *opener = op_new(struct op_opener);
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	opener->descriptors = limit.rlim_cur;
	hold_root(opener, open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
	return opener;
}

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
	uint64_t mapped = map->time + op_clock_now(CLOCK_REALTIME) - op_clock_now(CLOCK_MONOTONIC);
	// Unlinking sets the ctime.
	uint64_t touched = nanoseconds(st->st_nlink ? st->st_ctim : st->st_mtim);
	return !map->time || touched <= mapped || touched > op_clock_now(CLOCK_REALTIME);
}

static struct op_opened *identify(struct op_opener *opener, int *fd, const struct stat *st,
				  const char *path)
{
	struct stamp stamp = { st->st_dev, st->st_ino, st->st_size, nanoseconds(st->st_mtim),
			       nanoseconds(st->st_ctim) };
	struct op_opened **known = op_map_find(&opener->files, stamp);
	if (known)
		return *known;
	struct op_binary binary = { 0 };
	op_auto(op_error) err = op_binary_read(*fd, path, &binary);
	if (err)
		return NULL;
	struct op_opened *file = op_new(struct op_opened);
	bool affordable = (rlim_t)*fd + SPARE_DESCRIPTORS < opener->descriptors;
	*file = (struct op_opened){
		.refs = 1,
		.fd = affordable ? op_steal_fd(fd) : -1,
		.st = *st,
		.identity = binary.identity,
		.machine = binary.machine,
	};
	return *op_map_slot(&opener->files, stamp) = file;
}

// Takes @candidate, which may be -1.
static struct op_opened *accept_if_mapped(struct op_opener *opener, int candidate,
					  const struct op_mmap *map)
{
	op_autoclose int fd = candidate;
	struct stat st;
	if (fd < 0 || fstat(fd, &st) != 0 || (!*map->build_id && !is_same_inode(fd, &st, map)))
		return NULL;
	struct op_opened *file = identify(opener, &fd, &st, map->path);
	if (!file || (*map->build_id && !op_streq(map->build_id, file->identity.build_id)))
		return NULL;
	file->idle_sweeps = 0;
	return op_opened_ref(file);
}

static int open_by_path(int root, const char *path)
{
	int fd = -1;
	if (root >= 0)
		op_error_free(op_open_in_root(root, path, OP_MAX_BINARY_SIZE, &fd));
	return fd;
}

// Follow one of /proc's links, which lead to a file even if it has no name left. Devices are never
// opened.
static int open_by_link(const struct op_mmap *map, const char *name)
{
	op_autofree char *link = op_format("/proc/%u/%s", map->tid, name);
	int fd = -1;
	op_error_free(op_open_in_root(AT_FDCWD, link, OP_MAX_BINARY_SIZE, &fd));
	return fd;
}

struct op_opened *op_opener_open(struct op_opener *opener, const struct op_mmap *map)
{
	op_autofree char *path = op_mapped_path(map->path);
	op_autofree char *range =
		op_format("map_files/%" PRIx64 "-%" PRIx64, map->start, map->start + map->size);
	int root = op_proc_open_root(map->pid, map->tid);
	struct op_opened *file = accept_if_mapped(opener, open_by_path(root, path), map);
	hold_root(opener, root);
	if (!file)
		file = accept_if_mapped(opener, open_by_link(map, range), map);
	if (!file)
		file = accept_if_mapped(opener, open_by_link(map, "exe"), map);
	for (size_t i = opener->roots.len; !file && i--;)
		file = accept_if_mapped(opener, open_by_path(opener->roots.at[i].fd, path), map);
	return file;
}

void op_opener_sweep(struct op_opener *opener)
{
	for (size_t i = opener->files.len; i--;) {
		struct op_opened *file = opener->files.at[i].value;
		if (file->refs == 1 && ++file->idle_sweeps >= IDLE_SWEEPS) {
			op_map_remove(&opener->files, opener->files.at[i].key);
			op_opened_unref(file);
		}
	}
	for (size_t i = opener->roots.len; i-- > 1;) {
		if (++opener->roots.at[i].idle_sweeps >= IDLE_SWEEPS) {
			op_close(&opener->roots.at[i].fd);
			(void)op_vec_splice(&opener->roots, i, 1, 0);
		}
	}
}

void op_opener_free(struct op_opener *opener)
{
	op_each(entry, &opener->files)
		op_opened_unref(entry->value);
	op_map_free(&opener->files);
	op_each(root, &opener->roots)
		op_close(&root->fd);
	op_vec_free(&opener->roots);
	free(opener);
}
