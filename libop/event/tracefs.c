// Reaching tracefs without changing any mount table, and reading its descriptions.
#include "libop/event/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define FORMAT_LIMIT (1 << 20)

static const char *const mount_points[] = { "kernel/tracing", "kernel/debug/tracing" };

static int open_detached_mount(void)
{
	op_autoclose int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
		return -1;
	op_autoclose int root =
		(int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	return root < 0 ? -1 : openat(root, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

struct op_error *op_tracefs_open(const char *sys, int *ret)
{
	op_autofree char *usual = op_path_join(sys, mount_points[0]);
	int errnum = 0;
	for (size_t i = 0; i < OP_ARRAY_LEN(mount_points); i++) {
		op_autofree char *path = op_format("%s/%s/events", sys, mount_points[i]);
		if ((*ret = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0)
			return NULL;
		errnum = errnum ? errnum : errno;
	}
	if ((*ret = open_detached_mount()) >= 0)
		return NULL;
	if (errnum == EACCES)
		return op_error_hint(
			op_error_errno(errnum, "cannot read %s", usual),
			"Tracepoints need root, or a tracefs that this user may read.");
	return op_error_hint(op_error_new("tracefs is not mounted on %s", usual),
			     "Tracepoints need it: run as root, or mount it there.");
}

static bool is_file_name(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}

static struct op_error *read_description(int events, const char *name, const char *file, char **ret)
{
	op_autofree char *subsystem = op_strdup(name);
	char *rest = subsystem;
	strsep(&rest, ":");
	int errnum = ENOENT;
	if (rest && is_file_name(subsystem) && is_file_name(rest)) {
		op_autofree char *path = op_format("%s/%s/%s", subsystem, rest, file);
		op_autoclose int fd = openat(events, path, O_RDONLY | O_CLOEXEC);
		if (fd >= 0)
			return op_fd_read_text(fd, path, FORMAT_LIMIT, ret);
		errnum = errno == ENOTDIR ? ENOENT : errno;
	}
	return op_error_errno(errnum, "tracepoint %s", name);
}

struct op_error *op_tracepoint_id(int events, const char *name, uint64_t *ret)
{
	op_autofree char *text = NULL;
	OP_TRY(read_description(events, name, "id", &text));
	if (!op_parse_u64(op_text_trim(text), 10, ret))
		return op_error_new("tracepoint %s: expected an id, found '%s'", name, text);
	return NULL;
}

// Each field has a line such as "field:char comm[16]; offset:8; size:16; signed:0;".
struct op_error *op_tracepoint_field(int events, const char *name, const char *field,
				     uint32_t *offset, uint32_t *size)
{
	op_autofree char *text = NULL;
	OP_TRY(read_description(events, name, "format", &text));
	struct op_lines lines = op_lines_of(text);
	for (char *line; (line = op_lines_next(&lines));) {
		char *declaration = strsep(&line, ";");
		const char *at = line ? strstr(line, "offset:") : NULL;
		const char *bytes = line ? strstr(line, "size:") : NULL;
		char *declared = strrchr(declaration, ' ');
		if (!at || !bytes || !declared++ || !op_streq(strsep(&declared, "["), field))
			continue;
		*offset = (uint32_t)strtoul(strchr(at, ':') + 1, NULL, 10);
		*size = (uint32_t)strtoul(strchr(bytes, ':') + 1, NULL, 10);
		return NULL;
	}
	return op_error_new("tracepoint %s has no field '%s'", name, field);
}

void op_tracepoints_list(int events, const char *subsystem, struct op_strings *names)
{
	op_autoclose int dir = is_file_name(subsystem) ? openat(events, subsystem,
								O_RDONLY | O_DIRECTORY | O_CLOEXEC)
						       : -1;
	op_autostrings struct op_strings files = { 0 };
	if (dir >= 0)
		op_error_free(op_dir_list_at(dir, subsystem, &files));
	op_each(file, &files) {
		op_autofree char *id = op_format("%s/id", *file);
		if (faccessat(dir, id, F_OK, 0) == 0) // Not "enable" or "filter".
			op_vec_push(names, op_format("%s:%s", subsystem, *file));
	}
}
