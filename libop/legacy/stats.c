// Reading and writing the counters of lost samples in stats/.
#include "libop/legacy/stats.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

/** The counters of whole samples. Others count frames of a backtrace, or all that was received. */
static const struct {
	const char *name;
	bool unplaced; // The sample arrived, but OProfile could not tell whose it was.
} losses[] = {
	{ "lost_records_by_kernel", false },
	{ "event_lost_overflow", false },
	{ "lost_samplefile", false },
	{ "lost_invalid_domain", true },
	{ "lost_kernel", true },
	{ "lost_no_mapping", true },
	{ "lost_no_app_for_kernel_sample", true },
	{ "lost_no_app_for_user_sample", true },
	{ "lost_invalid_hypervisor_addr", true },
};

static uint64_t read_counter(const char *dir, const char *name, const struct op_warnings *warnings)
{
	op_autofree char *path = op_path_join(dir, name);
	uint64_t value = 0;
	if (op_path_exists(path))
		op_warnings_add_error(warnings, op_file_read_u64(path, &value));
	return value;
}

void op_legacy_stats_read(const char *dir, uint32_t event, struct op_profile *profile,
			  const struct op_warnings *warnings)
{
	op_autofree char *stats = op_path_join(dir, "stats");
	if (!op_path_is_dir(stats))
		return;
	struct op_tally *tally = op_profile_tally(profile, event);
	for (size_t i = 0; i < OP_ARRAY_LEN(losses); i++) {
		uint64_t lost = read_counter(stats, losses[i].name, warnings);
		tally->lost += lost;
		tally->unplaced += losses[i].unplaced ? lost : 0;
	}

	op_autostrings struct op_strings names = { 0 };
	op_warnings_add_error(warnings, op_dir_list(stats, &names));
	op_each(name, &names) {
		op_autofree char *counter = op_path_join(*name, "sample_lost_overflow");
		if (op_text_after(*name, "cpu"))
			tally->lost += read_counter(stats, counter, warnings);
	}

	op_each(row, &profile->events) {
		op_autofree char *mark = op_format("%s/throttled/%s", stats, row->value.event.name);
		row->value.tally.throttles += op_path_exists(mark);
	}
}

static struct op_error *write_text(const char *dir, const char *name, const char *text)
{
	OP_TRY(op_dir_create(dir, 0777));
	op_autofree char *path = op_path_join(dir, name);
	return op_file_replace(path, text, strlen(text), 0666);
}

static struct op_error *write_counter(const char *dir, const char *name, uint64_t value)
{
	op_autofree char *text = op_format("%" PRIu64, value);
	return value ? write_text(dir, name, text) : NULL;
}

struct op_error *op_legacy_stats_write(const char *dir, const struct op_profile *profile)
{
	op_autofree char *stats = op_path_join(dir, "stats");
	op_autofree char *throttled = op_path_join(stats, "throttled");
	struct op_tally sum = { 0 };
	op_each(row, &profile->events) {
		op_tally_add(&sum, &row->value.tally);
		if (row->value.tally.throttles && !strchr(row->value.event.name, '/'))
			OP_TRY(write_text(throttled, row->value.event.name, ""));
	}
	if (!sum.lost && !sum.damaged && !sum.expired)
		return NULL;

	uint64_t total = 0;
	op_each(count, &profile->counts)
		total += count->samples;
	OP_TRY(write_counter(stats, "lost_records_by_kernel", sum.lost - sum.unplaced));
	OP_TRY(write_counter(stats, "lost_no_mapping", sum.unplaced));
	OP_TRY(write_counter(stats, "lost_samplefile", sum.damaged + sum.expired));
	return write_counter(stats, "total_samples", total);
}
