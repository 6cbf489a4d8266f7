// Tells containers' roots from the host's and from each other, and holds a few of them.
#include "daemon/host/roots.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "daemon/host/opener.h"
#include "daemon/host/proc.h"

#define MAX_ROOTS 16
#define IDLE_SWEEPS 2

// A mount namespace may have our root folder with other mounts below it. Before Linux 5.8 the two
// cannot be told apart here.
static struct op_root describe(int folder, const char *path)
{
	struct statx st = { 0 };
	statx(folder, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &st);
	uint64_t device = makedev(st.stx_dev_major, st.stx_dev_minor);
	return (struct op_root){ -1, st.stx_mask & STATX_MNT_ID ? st.stx_mnt_id : device,
				 st.stx_ino };
}

static bool is_same(const struct op_root *a, const struct op_root *b)
{
	return a->mount_id == b->mount_id && a->inode == b->inode;
}

struct op_root op_root_open(const char *root, uint32_t pid, uint32_t tid)
{
	op_autoclose int fd = op_proc_open_root(root, pid, tid);
	struct op_root theirs = describe(fd, ""), ours = describe(AT_FDCWD, *root ? root : "/");
	if (fd >= 0 && !is_same(&theirs, &ours))
		theirs.pin = op_pin(fd);
	return theirs;
}

void op_roots_add(struct op_roots *roots, struct op_workers *workers, struct op_root *root)
{
	op_each(known, roots) {
		if (is_same(known, root)) {
			known->idle_sweeps = 0;
			op_workers_close(workers, &root->pin, root->mount);
		}
	}
	if (roots->len >= MAX_ROOTS)
		op_workers_close(workers, &root->pin, root->mount);
	if (root->pin >= 0)
		op_vec_push(roots, *root);
	root->pin = -1;
}

void op_roots_sweep(struct op_roots *roots, struct op_workers *workers, bool all)
{
	for (size_t i = roots->len; i--;) {
		struct op_root *root = &roots->at[i];
		if (++root->idle_sweeps < IDLE_SWEEPS && !all)
			continue;
		op_workers_close(workers, &root->pin, root->mount);
		(void)op_vec_splice(roots, i, 1, 0);
	}
	if (!roots->len)
		op_vec_free(roots);
}
