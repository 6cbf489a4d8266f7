// Reading a PMU's folder in sysfs, and putting values in the fields that it describes.
#include "libop/event/pmu.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/open.h"

// The fields where sysfs has no format folder. A vendor's own row comes before the common one.
static const struct {
	enum op_vendor vendor; // OP_VENDOR_OTHER: every vendor.
	const char *pmu; // A shell pattern. NULL: every PMU.
	const char *field, *format;
} usual_formats[] = {
	{ OP_VENDOR_INTEL, "uncore_*", "event", "config:0-7,21" },
	{ OP_VENDOR_INTEL, "uncore_*", "umask", "config:8-15,32-63" },
	{ OP_VENDOR_INTEL, NULL, "event", "config:0-7" },
	{ OP_VENDOR_INTEL, NULL, "umask", "config:8-15,40-47" },
	{ OP_VENDOR_INTEL, NULL, "any", "config:21" },
	{ OP_VENDOR_INTEL, NULL, "eq", "config:36" },
	{ OP_VENDOR_AMD, "amd_df", "umask", "config:8-15,24-27" },
	{ OP_VENDOR_AMD, "amd_df", "event", "config:0-7,32-35,59-60" },
	{ OP_VENDOR_AMD, "amd_l3", "enallslices", "config:46" },
	{ OP_VENDOR_AMD, "amd_l3", "enallcores", "config:47" },
	{ OP_VENDOR_AMD, "amd_l3", "sliceid", "config:48-50" },
	{ OP_VENDOR_AMD, "amd_l3", "threadmask", "config:56-57" },
	{ OP_VENDOR_AMD, "amd_umc", "rdwrmask", "config:8-9" },
	{ OP_VENDOR_AMD, "ibs_fetch", "rand_en", "config:57" },
	{ OP_VENDOR_AMD, "ibs_op", "cnt_ctl", "config:19" },
	{ OP_VENDOR_AMD, NULL, "event", "config:0-7,32-35" },
	{ OP_VENDOR_OTHER, NULL, "event", "config:0-63" },
	{ OP_VENDOR_OTHER, NULL, "umask", "config:8-15" },
	{ OP_VENDOR_OTHER, NULL, "edge", "config:18" },
	{ OP_VENDOR_OTHER, NULL, "inv", "config:23" },
	{ OP_VENDOR_OTHER, NULL, "cmask", "config:24-31" },
};

static const char *const config_words[] = { "config", "config1", "config2" };

char *op_pmu_read(const struct op_pmu *pmu, const char *folder, const char *name)
{
	if (!pmu->dir || !*name || strchr(name, '/'))
		return NULL;
	op_autofree char *path = op_format("%s/%s/%s", pmu->dir, folder, name);
	return op_file_line(path);
}

static struct op_error *load(const char *dir, struct op_pmus *pmus)
{
	op_autofree char *path = op_path_join(dir, "type");
	uint64_t type;
	OP_TRY(op_file_read_u64(path, &type));
	op_vec_push(pmus, { op_strdup(op_path_base(dir)), op_strdup(dir), (uint32_t)type });
	struct op_pmu *pmu = op_vec_last(pmus);

	op_autofree char *cpus = op_pmu_read(pmu, ".", "cpus");
	if (!cpus) {
		cpus = op_pmu_read(pmu, ".", "cpumask");
		pmu->shared = cpus;
	}
	if (cpus && *cpus && !op_parse_ranges(cpus, OP_MAX_CPU_ID, &pmu->cpus))
		return op_error_new("%s: expected a list of CPUs, found '%s'", dir, cpus);
	return NULL;
}

static bool is_wanted(const char *dir, const char *wanted)
{
	const char *name = op_path_base(dir);
	if (wanted && strchr(wanted, '*'))
		return fnmatch(wanted, name, 0) == 0;
	if (wanted) {
		const char *rest = op_text_after(name, wanted);
		uint64_t instance;
		return rest && (!*rest || (*rest == '_' && op_parse_u64(rest + 1, 10, &instance)));
	}
	// A type of core whose CPUs are all offline has an empty list.
	op_autofree char *path = op_path_join(dir, "cpus");
	op_autofree char *cpus = op_file_line(path);
	return op_streq(name, "cpu") || op_streq(name, "cpum_cf") || (cpus && *cpus);
}

struct op_error *op_pmus_find(const struct op_machine *machine, const char *name,
			      struct op_pmus *pmus)
{
	op_autofree char *devices = op_path_join(machine->sys, "bus/event_source/devices");
	op_autostrings struct op_strings names = { 0 };
	if (op_path_is_dir(devices))
		OP_TRY(op_dir_list(devices, &names));
	op_each(found, &names) {
		op_autofree char *dir = op_path_join(devices, *found);
		if (is_wanted(dir, name))
			OP_TRY(load(dir, pmus));
	}
	return NULL;
}

void op_pmus_assume(struct op_pmus *pmus, const char *name, enum op_vendor vendor)
{
	op_vec_push(pmus, { op_strdup(name), .type = PERF_TYPE_RAW, .vendor = vendor });
}

void op_pmus_free(struct op_pmus *pmus)
{
	op_each(pmu, pmus) {
		free(pmu->name);
		free(pmu->dir);
		op_vec_free(&pmu->cpus);
	}
	op_vec_free(pmus);
}

void op_pmu_list_events(const struct op_pmu *pmu, struct op_strings *names)
{
	if (!pmu->dir)
		return;
	op_autofree char *dir = op_path_join(pmu->dir, "events");
	op_autostrings struct op_strings files = { 0 };
	op_error_free(op_dir_list(dir, &files)); // Most have no such folder.
	op_each(file, &files)
		if (!strchr(*file, '.') && !op_strings_contain(names, *file)) // Not NAME.scale.
			op_vec_push(names, op_strdup(*file));
}

static char *format_of(const struct op_pmu *pmu, const char *field)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(config_words); i++)
		if (op_streq(field, config_words[i]))
			return op_format("%s:0-63", field);
	op_autofree char *dir = pmu->dir ? op_path_join(pmu->dir, "format") : NULL;
	if (dir && (op_path_is_dir(dir) || op_text_after(pmu->name, "ibs_")))
		return op_pmu_read(pmu, "format", field); // What IBS lacks, it does not list.
	for (size_t i = 0; i < OP_ARRAY_LEN(usual_formats); i++) {
		__auto_type row = &usual_formats[i];
		if ((!row->vendor || row->vendor == pmu->vendor) &&
		    (!row->pmu || fnmatch(row->pmu, pmu->name, 0) == 0) &&
		    op_streq(row->field, field))
			return op_strdup(row->format);
	}
	return NULL;
}

// "config1:0-7,32-35" gives 1 and the bits. A format that we cannot follow gives no bits.
static size_t parse_format(const struct op_pmu *pmu, const char *field, struct op_u32s *bits)
{
	op_autofree char *format = format_of(pmu, field);
	char *ranges = format;
	const char *word = strsep(&ranges, ":");
	for (size_t i = 0; ranges && i < OP_ARRAY_LEN(config_words); i++)
		if (op_streq(word, config_words[i]) && op_parse_ranges(ranges, 63, bits))
			return i;
	bits->len = 0;
	return 0;
}

unsigned op_pmu_field_width(const struct op_pmu *pmu, const char *name)
{
	op_autovec struct op_u32s bits = { 0 };
	parse_format(pmu, name, &bits);
	return (unsigned)bits.len;
}

struct op_error *op_pmu_set(const struct op_pmu *pmu, const char *name, uint64_t value,
			    struct perf_event_attr *attr)
{
	if (!value)
		return NULL;
	op_autovec struct op_u32s bits = { 0 };
	__u64 *words[] = { &attr->config, &attr->config1, &attr->config2 };
	__u64 *word = words[parse_format(pmu, name, &bits)];
	if (!bits.len)
		return op_error_new("PMU %s has no field '%s'", pmu->name, name);
	if (bits.len < 64 && value >> bits.len)
		return op_error_new("0x%" PRIx64
				    " does not fit the %zu bits of PMU %s's field '%s'",
				    value, bits.len, pmu->name, name);
	op_each(bit, &bits) {
		*word |= (value & 1) << *bit;
		value >>= 1;
	}
	return NULL;
}

static void clear(const struct op_pmu *pmu, const char *name, struct perf_event_attr *attr)
{
	op_autovec struct op_u32s bits = { 0 };
	__u64 *words[] = { &attr->config, &attr->config1, &attr->config2 };
	__u64 *word = words[parse_format(pmu, name, &bits)];
	op_each(bit, &bits)
		*word &= ~(UINT64_C(1) << *bit);
}

static struct op_error *set_terms(const struct op_pmu *pmu, const char *terms, bool replace,
				  struct perf_event_attr *attr)
{
	op_autofree char *copy = op_strdup(terms);
	for (char *rest = copy; rest;) {
		char *number = strsep(&rest, ",");
		const char *name = strsep(&number, "=");
		uint64_t value = 1;
		if (number && !op_parse_u64(number, 0, &value))
			return op_error_new("field '%s' needs a number, not '%s'", name, number);
		if (replace)
			clear(pmu, name, attr);
		if (!op_streq(name, "period")) // A suggestion; the count has been given.
			OP_TRY(op_pmu_set(pmu, name, value, attr));
	}
	return NULL;
}

struct op_error *op_pmu_set_terms(const struct op_pmu *pmu, const char *terms,
				  struct perf_event_attr *attr)
{
	return set_terms(pmu, terms, false, attr);
}

struct op_error *op_pmu_replace_terms(const struct op_pmu *pmu, const char *terms,
				      struct perf_event_attr *attr)
{
	return set_terms(pmu, terms, true, attr);
}
