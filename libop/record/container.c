// Finds the id of a container in the names that runtimes give to cgroups.
#include "libop/record/container.h"

#include "libop/base/buffer.h"
#include "libop/base/text.h"

#define ID_LENGTH 64

// Docker, containerd, CRI-O and Podman: ID, or RUNTIME-ID with or without ".scope".
static char *runtime_id(const char *name)
{
	size_t end = strlen(name) - (op_text_ends_with(name, ".scope") ? strlen(".scope") : 0);
	if (end < ID_LENGTH || strstr(name, "conmon")) // conmon watches a container from outside.
		return NULL;
	const char *id = name + end - ID_LENGTH;
	if (strspn(id, "0123456789abcdef") != ID_LENGTH || (id > name && !strchr("-:", id[-1])))
		return NULL;
	return op_strndup(id, ID_LENGTH);
}

// systemd writes a machine's dashes as \x2d.
static char *unescape_unit(const char *name, size_t length)
{
	struct op_buffer out = { 0 };
	for (size_t i = 0; i < length; i++) {
		bool dash = op_text_after(name + i, "\\x2d");
		op_buffer_add(&out, dash ? "-" : name + i, 1);
		i += dash ? 3 : 0;
	}
	return op_buffer_steal_text(&out);
}

static char *machine_name(const char *name)
{
	static const struct {
		const char *prefix, *suffix;
	} units[] = {
		{ "systemd-nspawn@", ".service" },
		{ "machine-", ".scope" },
		{ "lxc.payload.", "" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(units); i++) {
		const char *rest = op_text_after(name, units[i].prefix);
		if (rest && strlen(rest) > strlen(units[i].suffix) &&
		    op_text_ends_with(rest, units[i].suffix) && !op_text_after(rest, "qemu"))
			return unescape_unit(rest, strlen(rest) - strlen(units[i].suffix));
	}
	return NULL;
}

char *op_container_of_cgroup(const char *cgroup)
{
	op_autostrings struct op_strings names = { 0 };
	op_text_split(cgroup, '/', &names);
	char *id = NULL;
	for (size_t i = names.len; i-- && !id;) {
		id = runtime_id(names.at[i]);
		id = id ? id : machine_name(names.at[i]);
	}
	return id;
}
