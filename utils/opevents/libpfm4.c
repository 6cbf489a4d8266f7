// Events from libpfm4. It is asked to encode each event and mask, so its quirks stay its own.
#include "utils/opevents/sources.h"

#ifdef OP_HAVE_LIBPFM4

#include <perfmon/pfmlib.h>

#include "libop/base/text.h"
#include "utils/opevents/names.h"

// Intel's load latency event counts only through PEBS.
#define PRECISE_ONLY_MODIFIER "ldlat"

struct reader {
	struct table *table;
	const char *pmu; // libpfm4's name.
	pfm_event_info_t event;
};

static bool encode(const struct reader *r, const char *mask, struct event_code *code)
{
	op_autofree char *spec =
		op_format("%s::%s%s%s", r->pmu, r->event.name, mask ? ":" : "", mask ? mask : "");
	uint64_t words[4] = { 0 };
	pfm_pmu_encode_arg_t arg = { .codes = words,
				     .count = OP_ARRAY_LEN(words),
				     .size = sizeof(arg) };
	if (pfm_get_os_event_encoding(spec, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &arg) != PFM_SUCCESS)
		return false;
	*code = event_code_of_config(r->table->vendor, words[0], arg.count > 1 ? words[1] : 0);
	return true;
}

static bool get_attribute(const struct reader *r, int index, pfm_event_attr_info_t *info)
{
	*info = (pfm_event_attr_info_t){ .size = sizeof(*info) };
	return pfm_get_event_attr_info(r->event.idx, index, PFM_OS_NONE, info) == PFM_SUCCESS;
}

static bool has_attribute(const struct reader *r, const char *name)
{
	pfm_event_attr_info_t info;
	for (int i = 0; get_attribute(r, i, &info); i++)
		if (op_streq(info.name, name))
			return true;
	return false;
}

// An earlier PMU of the same table keeps a name; this one's other meaning of it gets a suffix.
static void add_row(const struct reader *r, struct table_row row)
{
	const struct table_row *known = table_find(r->table, &row);
	if (known && event_code_equal(&known->code, &row.code))
		return;
	if (known) {
		op_autofree char *mask = op_format("%s_%s", row.mask ? row.mask : "on", r->pmu);
		row.mask = table_mask_name(r->table, mask);
		row.is_default = false;
	}
	table_add_row(r->table, row);
}

static void read_event(const struct reader *r)
{
	struct table *table = r->table;
	struct table_row whole = {
		.name = table_name(table, r->event.name, table->vendor->lower_case),
		.summary = table_text(table, r->event.desc),
		.precision = r->event.is_precise ? PRECISE_POSSIBLE : PRECISE_NEVER,
	};
	whole.description = whole.summary;
	bool needs_own_row = encode(r, NULL, &whole.code);
	bool has_latency = has_attribute(r, PRECISE_ONLY_MODIFIER);

	pfm_event_attr_info_t info;
	for (int i = 0; get_attribute(r, i, &info); i++) {
		struct table_row row = whole;
		if (info.type != PFM_ATTR_UMASK || !encode(r, info.name, &row.code))
			continue;
		row.mask = table_mask_name(table, info.name);
		row.description = table_text(table, info.desc);
		row.precision = info.is_precise ? PRECISE_POSSIBLE : PRECISE_NEVER;
		if (has_latency && row.code.config1)
			row.precision = PRECISE_ALWAYS;
		row.is_default = needs_own_row && event_code_equal(&row.code, &whole.code);
		needs_own_row &= !row.is_default;
		add_row(r, row);
	}
	if (needs_own_row)
		add_row(r, whole);
}

static bool find_pmu(const char *name, pfm_pmu_info_t *info)
{
	// A library newer than its header has PMUs past PFM_PMU_MAX.
	for (int pmu = 0; pmu < 2 * PFM_PMU_MAX; pmu++) {
		*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
		if (pfm_get_pmu_info(pmu, info) == PFM_SUCCESS && op_streq(info->name, name))
			return true;
	}
	return false;
}

static void read_pmu(struct table *table, const pfm_pmu_info_t *pmu)
{
	for (int i = pmu->first_event; i >= 0; i = pfm_get_event_next(i)) {
		struct reader r = { table, pmu->name, { .size = sizeof(r.event) } };
		if (pfm_get_event_info(i, PFM_OS_NONE, &r.event) == PFM_SUCCESS)
			read_event(&r);
	}
}

static struct op_error *read_model(char *line, void *tables)
{
	const char *type = op_text_word(&line);
	char *pmus = op_text_word(&line);
	const char *base = op_text_word(&line);
	const char *key = op_text_word(&line);
	const struct vendor *vendor = key ? vendor_of_key(key) : NULL;
	if (!vendor)
		return op_error_new("expected TYPE PMUS BASE PROCESSORS NAME");

	struct table *table = NULL;
	for (const char *name; (name = strsep(&pmus, ","));) {
		pfm_pmu_info_t pmu;
		if (!find_pmu(name, &pmu))
			continue;
		table = tables_get(tables, vendor, type);
		read_pmu(table, &pmu);
	}
	if (!table)
		return NULL;
	table->title = table_text(table, line);
	table->origin = "libpfm4 (MIT licence)";
	if (!op_streq(base, "-"))
		table->base = table_text(table, base);
	table_add_key(table, key);
	return names_correct(table);
}

struct op_error *source_libpfm4(struct tables *tables)
{
	// Otherwise it would encode for the processor that we run on, and no other.
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	unsetenv("LIBPFM_FORCE_PMU");
	unsetenv("LIBPFM_DISABLED_PMUS");
	int status = pfm_initialize();
	if (status != PFM_SUCCESS)
		return op_error_new("starting libpfm4: %s", pfm_strerror(status));
	struct op_error *err = import_file_each("libpfm4", read_model, tables);
	pfm_terminate();
	return err;
}

#else

struct op_error *source_libpfm4(OP_UNUSED struct tables *tables)
{
	return op_error_hint(op_error_new("this opevents was built without libpfm4"),
			     "Install libpfm4-dev (Debian) or libpfm-devel (Fedora) and rebuild.");
}

#endif
