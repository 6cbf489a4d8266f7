// Where stores are, whom they are trusted by, and how they keep to their budget.
#include "libop/image/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/image/store.h"

#define SYSTEM_STORE "/var/cache/reprofile"
#define LOCK_PATIENCE (5 * OP_SECOND)

void op_store_folders(struct op_strings *folders)
{
	const char *chosen = getenv("OPROFILE_CACHE_DIR");
	if (chosen && *chosen)
		op_vec_push(folders, op_strdup(chosen));
	char *system = op_strdup(SYSTEM_STORE);
	char *own = op_path_join(op_path_home(), ".cache/reprofile");
	op_vec_push(folders, geteuid() == 0 ? system : own);
	op_vec_push(folders, geteuid() == 0 ? own : system);
}

static struct op_error *check_folders(int store, const char *path)
{
	static const char *const names[] = { OP_STORE_OBJECTS, OP_STORE_INDEX };
	OP_TRY(op_fd_check_trusted(store, path));
	for (size_t i = 0; i < OP_ARRAY_LEN(names); i++) {
		op_autoclose int fd = openat(store, names[i], O_PATH | O_NOFOLLOW | O_CLOEXEC);
		op_autofree char *folder = op_path_join(path, names[i]);
		if (fd >= 0)
			OP_TRY(op_fd_check_trusted(fd, folder));
	}
	return NULL;
}

struct op_error *op_store_open_trusted(const char *path, int *ret)
{
	op_autoclose int fd = -1;
	OP_TRY(op_file_open(path, O_RDONLY | O_DIRECTORY, &fd));
	struct stat st;
	if (geteuid() == 0 && lstat(path, &st) == 0 && S_ISLNK(st.st_mode) && st.st_uid != 0)
		return op_error_new("image store %s: refused, since it is another user's link",
				    path);
	OP_TRY(op_error_wrap(check_folders(fd, path), "image store"));
	*ret = op_steal_fd(&fd);
	return NULL;
}

void op_store_list(const struct op_store *store, const char *name, struct op_strings *names)
{
	op_autofree char *path = op_fd_path(store->fd, name);
	op_error_free(op_dir_list(path, names));
}

struct copy {
	char *name;
	uint64_t size;
	struct timespec used;
};

static int compare_use(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct copy *a = left, *b = right;
	return OP_COMPARE(a->used.tv_sec, b->used.tv_sec)
		       ?: OP_COMPARE(a->used.tv_nsec, b->used.tv_nsec);
}

static void remove_dangling_links(struct op_store *store, const char *id)
{
	op_autofree char *folder = op_path_join(OP_STORE_INDEX, id);
	op_autostrings struct op_strings names = { 0 };
	op_store_list(store, folder, &names);
	op_each(name, &names) {
		op_autofree char *link = op_path_join(folder, *name);
		if (faccessat(store->fd, link, F_OK, 0) != 0 && errno == ENOENT)
			unlinkat(store->fd, link, 0);
	}
	unlinkat(store->fd, folder, AT_REMOVEDIR); // If that left it empty.
}

// A time further ahead than any lease comes of a clock that was set back.
static bool is_leased(const struct copy *copy)
{
	time_t ahead = copy->used.tv_sec - time(NULL);
	return ahead > 1 && ahead <= OP_STORE_LEASE_SECONDS;
}

// Remove the least recently used copies until at most @keep bytes are left, and say how many are.
static uint64_t evict(struct op_store *store, uint64_t keep)
{
	op_autostrings struct op_strings names = { 0 };
	op_store_list(store, OP_STORE_OBJECTS, &names);
	op_autoclose int objects = openat(store->fd, OP_STORE_OBJECTS, O_PATH | O_CLOEXEC);
	op_autovec struct OP_VEC(struct copy) copies = { 0 };
	uint64_t total = 0;
	op_each(name, &names) {
		struct stat st;
		if (fstatat(objects, *name, &st, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		op_vec_push(&copies, (struct copy){ *name, (uint64_t)st.st_size, st.st_mtim });
		total += (uint64_t)st.st_size;
	}
	if (total <= keep)
		return total;

	op_vec_sort(&copies, compare_use, NULL);
	op_each(copy, &copies)
		if (total > keep && !is_leased(copy) && unlinkat(objects, copy->name, 0) == 0)
			total -= copy->size;
	op_autostrings struct op_strings ids = { 0 };
	op_store_list(store, OP_STORE_INDEX, &ids);
	op_each(id, &ids)
		remove_dangling_links(store, *id);
	return total;
}

// A recorder that was stopped while it held the lock must not stop the others for ever.
static struct op_error *take_lock(const struct op_store *store, int *ret)
{
	op_autoclose int fd =
		openat(store->fd, OP_STORE_USAGE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	uint64_t deadline = op_clock_now(CLOCK_MONOTONIC) + LOCK_PATIENCE;
	while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0) {
		if (fd < 0 || errno != EWOULDBLOCK || op_clock_now(CLOCK_MONOTONIC) > deadline)
			return op_error_errno(errno, "locking %s/" OP_STORE_USAGE, store->path);
		usleep(1000);
	}
	*ret = op_steal_fd(&fd);
	return NULL;
}

// The total is raised before a copy appears, so a crash leaves it too high. That only brings the
// next eviction, which counts afresh, a little earlier.
struct op_error *op_store_reserve(struct op_store *store, uint64_t size, int *lock)
{
	OP_TRY(take_lock(store, lock));
	uint64_t used = 0, room = store->budget - size;
	if (pread(*lock, &used, sizeof(used), 0) != sizeof(used))
		used = evict(store, room);
	else if (used > room) // With some to spare, so that the next file needs no scan.
		used = evict(store, room - room / 16);
	bool fits = used <= room || !size;
	used += fits ? size : 0;
	if (pwrite(*lock, &used, sizeof(used), 0) != sizeof(used))
		return op_error_errno(errno, "writing %s/" OP_STORE_USAGE, store->path);
	if (!fits)
		return op_error_errno(ENOSPC,
				      "programs that are being sampled fill the %" PRIu64
				      " bytes of the image store %s (OPROFILE_CACHE_SIZE)",
				      store->budget, store->path);
	return NULL;
}
