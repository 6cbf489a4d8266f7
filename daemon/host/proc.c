// Parsers for the files of /proc/PID.
#include "daemon/host/proc.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/runtime/python/capture.h"

#define MAX_FILE_SIZE ((size_t)256 << 20)
#define START_TIME_FIELD 22
#define END_CODE_FIELD 27
#define START_STACK_FIELD 28

char *op_proc_path(const char *root, uint32_t tid, const char *name)
{
	return tid == OP_PROC_SELF ? op_format("%s/proc/self/%s", root, name)
				   : op_format("%s/proc/%u/%s", root, tid, name);
}

char *op_proc_text(const char *root, uint32_t tid, const char *name)
{
	op_autofree char *path = op_proc_path(root, tid, name);
	struct op_buffer text = { 0 };
	op_error_free(op_file_read(path, MAX_FILE_SIZE, &text));
	return op_buffer_steal_text(&text);
}

char *op_proc_link(const char *root, uint32_t tid, const char *name)
{
	op_autofree char *path = op_proc_path(root, tid, name);
	return op_path_readlink(path);
}

// A thread that has exited, but has not been waited for, has no root.
bool op_proc_is_running(const char *root, uint32_t pid)
{
	op_autovec struct op_u32s tids = { 0 };
	op_list_threads(root, pid, &tids);
	op_each(tid, &tids) {
		op_autofree char *folder = op_proc_link(root, *tid, "root");
		if (folder)
			return true;
	}
	return false;
}

int op_proc_open_root(const char *root, uint32_t pid, uint32_t tid)
{
	op_autofree char *path = op_proc_path(root, tid, "root");
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd >= 0 || tid == pid ? fd : op_proc_open_root(root, pid, pid);
}

uint64_t op_proc_mount_namespace(const char *root, uint32_t tid)
{
	op_autofree char *path = op_proc_path(root, tid, "ns/mnt");
	struct stat st;
	return stat(path, &st) == 0 ? st.st_ino : 0;
}

// From 1, as proc(5) numbers them. The second is the name, which may hold anything.
static uint64_t stat_field(const char *text, int number)
{
	const char *at = strrchr(text, ')');
	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

uint64_t op_proc_start_time(const char *root, uint32_t pid)
{
	op_autofree char *text = op_proc_text(root, pid, "stat");
	return stat_field(text, START_TIME_FIELD) * (OP_SECOND / sysconf(_SC_CLK_TCK));
}

size_t op_proc_read_memory(uint32_t tid, uint64_t address, void *out, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process.
	const struct iovec from = { (void *)(uintptr_t)address, size }, to = { out, size };
	ssize_t done = process_vm_readv((pid_t)tid, &to, 1, &from, 1, 0);
	return done > 0 ? (size_t)done : 0;
}

uint64_t op_proc_address_space(const char *root, uint32_t pid)
{
	op_autofree char *text = op_proc_text(root, pid, "stat");
	uint64_t start_stack = stat_field(text, START_STACK_FIELD);
	return start_stack ? op_address_space(start_stack, stat_field(text, END_CODE_FIELD)) : 0;
}

static bool read_status(const char *root, uint32_t pid, const char *key, int base, uint64_t *ret)
{
	op_autofree char *text = op_proc_text(root, pid, "status");
	struct op_lines lines = op_lines_of(text);
	for (const char *line; (line = op_lines_next(&lines));)
		if (op_text_after(line, key) && strchr(line, '\t'))
			return op_parse_u64(strrchr(line, '\t') + 1, base, ret);
	return false;
}

bool op_proc_status(const char *root, uint32_t pid, const char *key, uint64_t *ret)
{
	return read_status(root, pid, key, 10, ret);
}

bool op_proc_parse_state(const char *stat, enum op_state *ret)
{
	const char *name_end = strrchr(stat, ')');
	if (!name_end || name_end[1] != ' ' || strchr("ZX", name_end[2]))
		return false;
	char letter = name_end[2];
	*ret = letter == 'R'	      ? OP_STATE_RUNNING
	       : letter == 'D'	      ? OP_STATE_DISK
	       : strchr("Tt", letter) ? OP_STATE_STOPPED
				      : OP_STATE_SLEEPING;
	return true;
}

bool op_proc_thread_state(const char *root, uint32_t tid, uint32_t *pid, enum op_state *state)
{
	// /proc/TID/stat would add up the times of all its process's threads.
	op_autofree char *name = op_format("task/%u/stat", tid);
	op_autofree char *stat = op_proc_text(root, tid, name);
	uint64_t tgid;
	if (!op_proc_parse_state(stat, state) || !op_proc_status(root, tid, "Tgid:", &tgid))
		return false;
	*pid = (uint32_t)tgid;
	return true;
}

bool op_proc_handles_signal(const char *root, uint32_t pid, int signal)
{
	uint64_t caught = 0, blocked = 0, pending = 0;
	read_status(root, pid, "SigCgt:", 16, &caught);
	read_status(root, pid, "SigBlk:", 16, &blocked);
	read_status(root, pid, "ShdPnd:", 16, &pending);
	return (caught | blocked | pending) >> (signal - 1) & 1;
}

void op_proc_descendants(const char *root, const struct op_u32s *ancestors, struct op_u32s *pids)
{
	op_autovec struct op_u32s all = { 0 };
	op_automap struct OP_MAP(uint32_t, uint64_t) parents = { 0 };
	op_list_processes(root, &all);
	op_each(pid, &all)
		op_proc_status(root, *pid, "PPid:", op_map_slot(&parents, *pid));

	op_automap struct OP_MAP(uint32_t, bool) family = { 0 };
	op_each(pid, ancestors)
		(void)op_map_intern(&family, *pid);
	for (size_t known = 0; known < family.len;) { // One generation or more each time.
		known = family.len;
		op_each(process, &parents) {
			if (op_map_find(&family, process->key) ||
			    !op_map_find(&family, (uint32_t)process->value))
				continue;
			(void)op_map_intern(&family, process->key);
			op_vec_push(pids, process->key);
		}
	}
}

static bool take_number(char **rest, const char *separator, int base, uint64_t *ret)
{
	const char *field = strsep(rest, separator);
	return field && op_parse_u64(field, base, ret);
}

// START-END PERMISSIONS OFFSET MAJOR:MINOR INODE   PATH
bool op_proc_parse_mapping(char *line, struct op_mmap *map)
{
	uint64_t end, major, minor;
	*map = (struct op_mmap){ 0 };
	if (!take_number(&line, "-", 16, &map->start) || !take_number(&line, " ", 16, &end) ||
	    end < map->start)
		return false;
	const char *permissions = strsep(&line, " ");
	if (!take_number(&line, " ", 16, &map->offset) || !take_number(&line, ":", 16, &major) ||
	    !take_number(&line, " ", 16, &minor) || !take_number(&line, " ", 10, &map->inode))
		return false;
	map->size = end - map->start;
	map->device = makedev(major, minor);
	map->executable = strchr(permissions, 'x');
	map->shared = strchr(permissions, 's');
	map->path = line ? line + strspn(line, " ") : "";
	for (char *newline = line; newline && (newline = strstr(newline, "\\012"));) {
		*newline++ = '\n';
		memmove(newline, newline + 3, strlen(newline + 3) + 1);
	}
	return true;
}

// /proc gives paths from our root. Records, and so profiles, give them from the process's.
static const char *inside(const char *root, const char *path)
{
	const char *rest = root ? op_text_after(path, root) : NULL;
	return rest && *rest == '/' && strlen(root) > 1 ? rest : path;
}

// Anonymous code between two parts of one file may be its text, moved. Put the file's mapping
// before it, as the recorder would have seen them, so that the two are compared.
static void restore_moved_text(struct op_mmaps *maps)
{
	for (size_t i = 1; i + 1 < maps->len; i++) {
		struct op_mmap file = maps->at[i - 1], code = maps->at[i], next = maps->at[i + 1];
		if (!code.executable || op_mapped_kind(code.path) != OP_MAPPED_ANON ||
		    op_mapped_kind(file.path) != OP_MAPPED_FILE ||
		    !op_streq(file.path, next.path) || file.start + file.size != code.start)
			continue;
		file.offset += file.size;
		file.start = code.start;
		file.size = code.size;
		file.executable = true;
		*op_vec_splice(maps, i++, 0, 1) = file;
	}
}

static bool read_maps(const char *root, uint32_t pid, uint32_t tid,
		      struct op_running_process *process)
{
	op_autofree char *text = op_proc_text(root, tid, "maps");
	if (!*text)
		return false;
	op_autofree char *program = op_proc_link(root, tid, "exe");
	op_autofree char *folder = op_proc_link(root, tid, "root");
	struct op_lines lines = op_lines_of(text);
	op_autovec struct op_mmaps all = { 0 };
	struct op_mmap map;
	for (char *line; (line = op_lines_next(&lines));)
		if (op_proc_parse_mapping(line, &map) && !op_streq(map.path, "[vsyscall]"))
			op_vec_push(&all, map);
	restore_moved_text(&all);
	op_each(code, &all) {
		if (!code->executable)
			continue;
		size_t place = op_streq(code->path, program) ? 0 : process->maps.len;
		code->path = inside(folder, code->path);
		code->pid = pid;
		code->tid = tid;
		*op_vec_splice(&process->maps, place, 0, 1) = *code;
	}
	process->text = op_steal(&text);
	return true;
}

// After `unshare --pid` with no new mount, /proc's numbers are another namespace's.
static bool proc_is_ours(const char *root)
{
	op_autofree char *link = op_format("%s/proc/self", root);
	op_autofree char *self = op_path_readlink(link);
	uint64_t pid;
	return self && op_parse_u64(self, 10, &pid) && pid == (uint64_t)getpid();
}

void op_proc_find_process(const char *root, uint32_t pid, struct op_running_process *ret)
{
	op_autovec struct op_u32s tids = { 0 };
	if (proc_is_ours(root))
		op_list_threads(root, pid, &tids);
	ret->started = tids.len ? op_proc_start_time(root, pid) : 0;
	op_each(tid, &tids) {
		struct op_running_thread *thread = op_vec_extend(&ret->threads, 1);
		op_autofree char *comm = op_proc_text(root, *tid, "comm");
		thread->tid = *tid;
		memcpy(thread->comm, comm, OP_MIN(strlen(comm) - !!*comm, OP_COMM_SIZE - 1));
		if (!ret->text &&
		    read_maps(root, pid, *tid, ret)) // A main thread that has exited has none.
			ret->mount_namespace = op_proc_mount_namespace(root, *tid);
	}
}
