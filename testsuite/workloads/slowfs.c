// usage: slowfs FOLDER MOUNT_POINT
// Shows FOLDER, read-only, at MOUNT_POINT. While FOLDER has a file named "stall", no request for a
// file is answered; while it has "slow", each open takes three seconds and removes that file.
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <unistd.h>

static int folder;

static int stall(void)
{
	while (faccessat(folder, "stall", F_OK, 0) == 0)
		usleep(20000);
	return 0;
}

static int get_attributes(const char *path, struct stat *st, struct fuse_file_info *file)
{
	(void)file;
	stall();
	return fstatat(folder, path[1] ? path + 1 : ".", st, 0) ? -errno : 0;
}

static int open_file(const char *path, struct fuse_file_info *file)
{
	stall();
	if (unlinkat(folder, "slow", 0) == 0)
		sleep(3);
	int fd = openat(folder, path + 1, O_RDONLY);
	file->fh = (uint64_t)fd;
	return fd < 0 ? -errno : 0;
}

static int read_file(const char *path, char *out, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	(void)path;
	stall();
	return (int)pread((int)file->fh, out, size, offset);
}

static int flush_file(const char *path, struct fuse_file_info *file)
{
	(void)path;
	(void)file;
	return stall();
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = {
		.getattr = get_attributes,
		.open = open_file,
		.read = read_file,
		.flush = flush_file,
	};
	if (argc != 3)
		return 2;
	folder = open(argv[1], O_RDONLY | O_DIRECTORY);
	char *arguments[] = { argv[0], "-f", "-oattr_timeout=0,entry_timeout=0", argv[2] };
	return fuse_main(4, arguments, &operations, NULL);
}
