// Reads the numbered folders of /proc.
#include "libop/base/processes.h"

#include "libop/base/file.h"
#include "libop/base/text.h"

static void list_numbers(const char *dir, struct op_u32s *ids)
{
	op_autostrings struct op_strings names = { 0 };
	op_error_free(op_dir_list(dir, &names));
	uint64_t id;
	op_each(name, &names)
		if (op_parse_u64(*name, 10, &id))
			op_vec_push(ids, (uint32_t)id);
}

void op_list_processes(const char *root, struct op_u32s *pids)
{
	op_autofree char *dir = op_format("%s/proc", root);
	list_numbers(dir, pids);
}

void op_list_threads(const char *root, uint32_t pid, struct op_u32s *tids)
{
	op_autofree char *dir = op_format("%s/proc/%u/task", root, pid);
	list_numbers(dir, tids);
}
