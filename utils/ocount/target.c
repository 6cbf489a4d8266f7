// From ocount's options to the CPUs or threads that it counts on.
#include "utils/ocount/target.h"

#include "libop/base/child.h"
#include "libop/base/file.h"
#include "libop/base/processes.h"
#include "libop/base/text.h"
#include "libop/event/open.h"

static int compare_ids(const void *a, const void *b, OP_UNUSED void *context)
{
	return OP_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void sort_unique(struct op_u32s *ids)
{
	op_vec_sort(ids, compare_ids, NULL);
	size_t kept = 0;
	op_each(id, ids)
		if (!kept || ids->at[kept - 1] != *id)
			ids->at[kept++] = *id;
	ids->len = kept;
}

struct op_error *target_of_command(const struct op_strings *words, struct target *target)
{
	target->kind = TARGET_COMMAND;
	op_autofree char *path = op_child_find(words->at[0]);
	if (!path)
		return op_error_new(
			"cannot run %s: there is no such program, or it is not executable",
			words->at[0]);
	target->subject = op_text_printable(path, "");
	op_each(word, words)
		op_vec_push(&target->argv, *word);
	op_vec_push(&target->argv, NULL);
	return NULL;
}

struct op_error *target_of_cpus(const char *list, struct target *target)
{
	target->kind = TARGET_CPUS;
	target->subject = op_strdup(list ? "the specified CPU(s)" : "the whole system");
	if (!list)
		return op_cpus_online(&target->ids);
	if (!op_parse_ranges(list, OP_MAX_CPU_ID, &target->ids) || !target->ids.len)
		return op_error_new("--cpu-list=%s: expected CPU numbers, such as 0,2-5", list);
	sort_unique(&target->ids);
	op_autovec struct op_u32s online = { 0 };
	OP_TRY(op_cpus_online(&online));
	op_each(cpu, &target->ids)
		if (!op_u32s_contain(&online, *cpu))
			return op_error_new("--cpu-list=%s: CPU %u is not online", list, *cpu);
	return NULL;
}

static bool any_alive(const struct op_u32s *tids)
{
	op_each(tid, tids) {
		op_autofree char *path = op_format("/proc/%u/status", *tid);
		op_autofree char *status = NULL;
		op_error_free(op_file_read_text(path, 1 << 20, &status));
		if (status && !strstr(status, "\nState:\tZ"))
			return true;
	}
	return false;
}

struct op_error *target_of_tasks(enum target_kind kind, const char *list, struct target *target)
{
	bool whole = kind == TARGET_PROCESSES;
	const char *noun = whole ? "process" : "thread";
	target->kind = kind;
	target->subject = op_format("the specified %s(%s)", noun, whole ? "es" : "s");
	op_autostrings struct op_strings words = { 0 };
	op_text_split(list, ',', &words);
	op_each(word, &words) {
		uint64_t id;
		if (!op_parse_u64(op_text_trim(*word), 10, &id) || !id || id > INT32_MAX)
			return op_error_new("--%s-list=%s: expected ids, separated by commas", noun,
					    list);
		op_autofree char *dir = op_format("/proc/%u", (uint32_t)id);
		if (!op_path_exists(dir))
			return op_error_new("there is no %s %s", noun, *word);
		op_vec_push(whole ? &target->processes : &target->ids, (uint32_t)id);
	}
	op_each(pid, &target->processes)
		op_list_threads("", *pid, &target->ids);
	sort_unique(&target->ids);
	return NULL;
}

bool target_has_ended(const struct target *target)
{
	if (target->kind == TARGET_THREADS)
		return !any_alive(&target->ids);
	op_autovec struct op_u32s tids = { 0 };
	op_each(pid, &target->processes)
		op_list_threads("", *pid, &tids);
	return target->kind == TARGET_PROCESSES && !any_alive(&tids);
}

void target_free(struct target *target)
{
	free(target->subject);
	op_vec_free(&target->ids);
	op_vec_free(&target->processes);
	op_vec_free(&target->argv);
}
