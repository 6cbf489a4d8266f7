// Finding cgroups by path and id, and making and removing the one that a command runs in.
#include "daemon/host/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/host/proc.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

#define COMMAND_PREFIX "reprofile-"
#define MAX_LIST_SIZE ((size_t)64 << 20)

void op_cgroups_find(const char *root, struct op_cgroups *ret)
{
	*ret = (struct op_cgroups){ root };
	op_autofree char *table = op_proc_path(root, OP_PROC_SELF, "mounts");
	FILE *mounts = setmntent(table, "re");
	for (const struct mntent *mount; mounts && !ret->version1 && (mount = getmntent(mounts));) {
		ret->version1 =
			op_streq(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");
		if (ret->version1 || (!ret->folder && op_streq(mount->mnt_type, "cgroup2"))) {
			free(ret->folder);
			ret->folder = op_format("%s%s", root, mount->mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	if (!ret->folder)
		ret->folder = op_format("%s/sys/fs/cgroup", root);
}

static char *folder_of(const struct op_cgroups *cgroups, const char *path)
{
	return op_path_join(cgroups->folder, path);
}

static char *read_list(const char *path)
{
	char *text = NULL;
	op_error_free(op_file_read_text(path, MAX_LIST_SIZE, &text));
	return text ? text : op_strdup("");
}

char *op_cgroup_of(const struct op_cgroups *cgroups, pid_t pid)
{
	op_autofree char *text = op_proc_text(cgroups->root, (uint32_t)pid, "cgroup");
	struct op_lines lines = op_lines_of(text);
	for (char *line; (line = op_lines_next(&lines));) { // NUMBER:CONTROLLERS:PATH
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");
		if (line &&
		    (cgroups->version1 ? strstr(controllers, "perf_event") != NULL : !*controllers))
			return op_strdup(line);
	}
	return NULL;
}

uint64_t op_cgroup_id(const struct op_cgroups *cgroups, const char *path)
{
	op_autofree char *folder = folder_of(cgroups, path);
	struct stat st;
	return stat(folder, &st) == 0 && S_ISDIR(st.st_mode) ? st.st_ino : 0;
}

uint64_t op_cgroup_id_at(int fd)
{
	struct stat st;
	return fstat(fd, &st) == 0 ? st.st_ino : 0;
}

static void list_children(const struct op_cgroups *cgroups, const char *path,
			  struct op_strings *paths)
{
	op_autofree char *folder = folder_of(cgroups, path);
	op_autostrings struct op_strings names = { 0 };
	op_error_free(op_dir_list(folder, &names));
	op_each(name, &names) {
		op_autofree char *child = op_path_join(path, *name);
		if (op_cgroup_id(cgroups, child))
			op_vec_push(paths, op_steal(&child));
	}
}

char *op_cgroup_find(const struct op_cgroups *cgroups, uint64_t id)
{
	op_autostrings struct op_strings paths = { 0 };
	op_vec_push(&paths, op_strdup("/"));
	for (size_t i = 0; i < paths.len; i++) {
		if (op_cgroup_id(cgroups, paths.at[i]) == id)
			return op_strdup(paths.at[i]);
		list_children(cgroups, paths.at[i], &paths);
	}
	return NULL;
}

void op_cgroup_threads(const struct op_cgroups *cgroups, int fd, struct op_u32s *tids)
{
	op_autofree char *folder = op_fd_path(fd, "");
	const struct op_cgroups below = { cgroups->root, folder, cgroups->version1 };
	op_autostrings struct op_strings paths = { 0 };
	op_vec_push(&paths, op_strdup("/"));
	for (size_t i = 0; i < paths.len; i++) {
		op_autofree char *list = op_format("%s%s/%s", folder, paths.at[i],
						   below.version1 ? "tasks" : "cgroup.threads");
		op_autofree char *text = NULL;
		op_error_free(op_file_read_text(list, SIZE_MAX / 2, &text));
		uint64_t tid;
		for (char *rest = text, *word; rest && (word = op_text_word(&rest));)
			if (op_parse_u64(word, 10, &tid) && tid) // 0 is outside our pid namespace.
				op_vec_push(tids, (uint32_t)tid);
		list_children(&below, paths.at[i], &paths);
	}
}

static bool is_cgroup_folder(const char *folder)
{
	struct statfs fs;
	return statfs(folder, &fs) == 0 &&
	       (fs.f_type == CGROUP2_SUPER_MAGIC || fs.f_type == CGROUP_SUPER_MAGIC);
}

struct op_error *op_cgroup_open(const struct op_cgroups *cgroups, const char *name, int *ret)
{
	op_autofree char *folder =
		is_cgroup_folder(name) ? op_strdup(name) : folder_of(cgroups, name);
	struct op_error *err =
		op_error_wrap(op_file_open(folder, O_RDONLY | O_DIRECTORY, ret), "cgroup %s", name);
	return op_error_hint(err,
			     "Give a path as /proc/PID/cgroup shows it, or a cgroup's folder.");
}

static bool move_into(const struct op_cgroups *cgroups, const char *path, const char *pid)
{
	op_autofree char *folder = folder_of(cgroups, path);
	op_autofree char *file = op_path_join(folder, "cgroup.procs");
	op_autoclose int fd = open(file, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && write(fd, pid, strlen(pid)) > 0;
}

// Move the processes at and below @path to @destination, if there is one, and
// remove the cgroups that are then empty. Returns the errno for @path's own.
static int evacuate(const struct op_cgroups *cgroups, const char *path, const char *destination)
{
	op_autostrings struct op_strings children = { 0 };
	list_children(cgroups, path, &children);
	op_each(child, &children)
		evacuate(cgroups, *child, destination);
	op_autofree char *folder = folder_of(cgroups, path);
	op_autofree char *file = op_path_join(folder, "cgroup.procs");
	op_autofree char *pids = destination ? read_list(file) : op_strdup("");
	struct op_lines lines = op_lines_of(pids);
	for (const char *pid; (pid = op_lines_next(&lines));)
		move_into(cgroups, destination, pid);
	return rmdir(folder) == 0 ? 0 : errno;
}

/*
 * In version 2, a new cgroup has no files for limits, and we may not give it any while we are in
 * its parent. The parent's still hold, but programs that size themselves by their own cgroup's,
 * such as older JVMs, would see none.
 */
static bool has_limits(const struct op_cgroups *cgroups, const char *path)
{
	static const char *const files[] = { "cpu.max", "memory.max", "memory.high",
					     "memory.swap.max" };
	op_autofree char *folder = folder_of(cgroups, path);
	for (size_t i = 0; i < OP_ARRAY_LEN(files); i++) {
		op_autofree char *file = op_path_join(folder, files[i]);
		op_autofree char *limit = op_file_line(file);
		if (limit && !op_text_after(limit, "max"))
			return true;
	}
	return false;
}

// Remove the empty cgroups of any operf that was killed before it could.
static void remove_abandoned(const struct op_cgroups *cgroups, const char *parent)
{
	op_autofree char *folder = folder_of(cgroups, parent);
	op_autostrings struct op_strings names = { 0 };
	op_error_free(op_dir_list(folder, &names));
	op_each(name, &names) {
		const char *owner = op_text_after(*name, COMMAND_PREFIX);
		uint64_t pid;
		if (!owner || !op_parse_u64(owner, 10, &pid) || pid > INT32_MAX)
			continue;
		op_autofree char *child = op_path_join(parent, *name);
		if (kill((pid_t)pid, 0) != 0 && errno == ESRCH)
			evacuate(cgroups, child, NULL);
	}
}

bool op_command_cgroup_create(const struct op_cgroups *cgroups, struct op_command_cgroup *cgroup)
{
	op_autofree char *parent = cgroups->root ? op_cgroup_of(cgroups, getpid()) : NULL;
	if (!parent)
		return false;
	remove_abandoned(cgroups, parent);
	if (has_limits(cgroups, parent))
		return false;
	op_autofree char *name = op_format(COMMAND_PREFIX "%d", (int)getpid());
	op_autofree char *path = op_path_join(parent, name);
	op_autofree char *folder = folder_of(cgroups, path);
	if (mkdir(folder, 0755) != 0)
		return false;
	*cgroup = (struct op_command_cgroup){ op_steal(&path), op_steal(&parent) };
	return true;
}

bool op_command_cgroup_enter(const struct op_cgroups *cgroups,
			     const struct op_command_cgroup *cgroup, pid_t pid)
{
	op_autofree char *text = op_format("%d", (int)pid);
	return move_into(cgroups, cgroup->path, text);
}

void op_command_cgroup_remove(const struct op_cgroups *cgroups, struct op_command_cgroup *cgroup)
{
	// Processes may fork, or be halfway through their exit, while we move them.
	for (int attempt = 0; cgroup->path && attempt < 50 &&
			      evacuate(cgroups, cgroup->path, cgroup->parent) == EBUSY;
	     attempt++)
		usleep(attempt * 200);
	free(op_steal(&cgroup->path));
	free(op_steal(&cgroup->parent));
}
