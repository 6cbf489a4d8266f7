// Who may read a file, by its mode, its access control list and the folders above it.
#include "libop/base/access.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define READ (S_IRGRP | S_IROTH)
#define SEARCH (S_IXGRP | S_IXOTH)

// An access control list, or a group with fewer rights than the rest, can shut somebody out.
static bool allows_everyone(const char *path, mode_t rights)
{
	struct stat st;
	return stat(path, &st) == 0 && (st.st_mode & rights) == rights &&
	       getxattr(path, "system.posix_acl_access", NULL, 0) <= 0;
}

bool op_path_is_world_readable(const char *path)
{
	if (!allows_everyone(path, op_path_is_dir(path) ? READ | SEARCH : READ))
		return false;
	// It is the folders of the real path that count: a link may lead through private ones.
	op_autofree char *folder = op_path_resolve(path);
	for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
		*slash = '\0';
		if (!allows_everyone(folder, SEARCH))
			return false;
	}
	return true;
}

bool op_is_world_readable(int fd, const char *path)
{
	struct stat opened, named;
	return *path == '/' && fstat(fd, &opened) == 0 && stat(path, &named) == 0 &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino &&
	       op_path_is_world_readable(path);
}

struct op_error *op_dir_create_mirror(const char *root, const char *original)
{
	if (op_streq(original, "/") || op_streq(original, "."))
		return op_dir_create(root, 0777);
	op_autofree char *parent = op_path_dir(original);
	OP_TRY(op_dir_create_mirror(root, parent));
	op_autofree char *path = op_path_join(root, original);
	bool private = op_path_exists(original) && !allows_everyone(original, READ | SEARCH);
	return op_dir_create(path, private ? 0700 : 0777);
}
