// Telling the target's samples from those of the other tasks on a CPU.
#include "daemon/source/filter.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libop/base/file.h"
#include "libop/perf/convert.h"

#define MAX_KNOWN_CGROUPS 100000 // Ids are never used again, so old ones are forgotten.

// A cgroup's id is the inode number of its folder.
static void add_subtree(struct op_target_filter *filter, int parent, const char *name)
{
	op_autoclose int dir = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat st;
	if (dir < 0 || fstat(dir, &st) != 0)
		return;
	*op_map_slot(&filter->cgroups, (uint64_t)st.st_ino) = true;
	op_autostrings struct op_strings entries = { 0 };
	op_error_free(op_dir_list_at(dir, name, &entries)); // It may just have been removed.
	op_each(entry, &entries)
		add_subtree(filter, dir, *entry);
}

static bool in_cgroup(struct op_target_filter *filter, uint64_t id)
{
	const bool *known = op_map_find(&filter->cgroups, id);
	if (known)
		return *known;
	if (filter->cgroups.len > MAX_KNOWN_CGROUPS)
		op_map_free(&filter->cgroups);
	add_subtree(filter, filter->context->scope.cgroup, ".");
	return *op_map_slot(&filter->cgroups, id);
}

// Forks and execs are reported only for the target, so the recorder knows no other process.
static bool is_target(struct op_target_filter *filter, const struct op_sample *sample)
{
	const struct op_source_context *context = filter->context;
	return context->scope.cgroup >= 0 ? in_cgroup(filter, sample->cgroup)
					  : op_recorder_knows(context->recorder, sample->pid);
}

void op_target_filter_convert(struct op_target_filter *filter, const struct op_record *record)
{
	struct op_sample sample;
	if (record->type != PERF_RECORD_SAMPLE)
		op_convert(record);
	else if (op_convert_sample(record, &sample) && is_target(filter, &sample))
		op_recorder_sample(filter->context->recorder, &sample);
}

void op_target_filter_free(struct op_target_filter *filter)
{
	op_map_free(&filter->cgroups);
}
