// Parses perf's own records and feature sections, and describes its events.
#include "libop/perf/perfinfo.h"

#include <elf.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "libop/base/text.h"

#define MAX_EVENTS 4096
#define BUILD_ID_HAS_SIZE (1U << 15)

enum {
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE,
	RECORD_BUILD_ID = 67,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80
};
enum {
	UPDATE_NAME = 2
};
enum {
	FEATURE_TRACING = OP_PERF_FEATURE_TRACING,
	FEATURE_BUILD_IDS,
	FEATURE_HOST,
	FEATURE_RELEASE,
	FEATURE_ARCH = 6,
	FEATURE_CPU_NAME = 8,
	FEATURE_CPU_ID,
	FEATURE_EVENTS = 12,
	FEATURE_PMUS = 16,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK = 29,
	FEATURE_LIMIT,
};

static const struct architecture {
	const char *pattern;
	uint16_t machine;
	bool is_64bit;
} architectures[] = {
	{ "x86_64", EM_X86_64, true }, { "i?86", EM_386, false }, { "aarch64*", EM_AARCH64, true },
	{ "arm64", EM_AARCH64, true }, { "arm*", EM_ARM, false }, { "s390x", EM_S390, true },
	{ "*64*", EM_NONE, true },     { "*", EM_NONE, false },
};

// The flags are C bit-fields, which a big-endian compiler fills from the top bit of each byte.
static bool attr_flag(const uint8_t *flags, unsigned bit, bool big_endian)
{
	return flags && flags[bit / 8] >> (big_endian ? 7 - bit % 8 : bit % 8) & 1;
}

// Fields past the end of a short attr read as 0, which is what they mean.
static void decode_attr(struct op_cursor c, struct perf_event_attr *attr)
{
	attr->type = op_cursor_u32(&c);
	op_cursor_u32(&c);
	attr->config = op_cursor_u64(&c);
	attr->sample_period = op_cursor_u64(&c);
	attr->sample_type = op_cursor_u64(&c);
	attr->read_format = op_cursor_u64(&c);
	const uint8_t *flags = op_cursor_bytes(&c, 8);
	attr->inherit = attr_flag(flags, 1, c.big_endian);
	attr->exclude_user = attr_flag(flags, 4, c.big_endian);
	attr->exclude_kernel = attr_flag(flags, 5, c.big_endian);
	attr->exclude_hv = attr_flag(flags, 6, c.big_endian);
	attr->freq = attr_flag(flags, 10, c.big_endian);
	attr->precise_ip = attr_flag(flags, 15, c.big_endian) << c.big_endian |
			   attr_flag(flags, 16, c.big_endian) << !c.big_endian;
	attr->sample_id_all = attr_flag(flags, 18, c.big_endian);
	attr->exclude_host = attr_flag(flags, 19, c.big_endian);
	attr->exclude_guest = attr_flag(flags, 20, c.big_endian);
	attr->use_clockid = attr_flag(flags, 25, c.big_endian);
	attr->build_id = attr_flag(flags, 34, c.big_endian);
	op_cursor_seek(&c, offsetof(struct perf_event_attr, branch_sample_type));
	attr->branch_sample_type = op_cursor_u64(&c);
	attr->sample_regs_user = op_cursor_u64(&c);
	attr->sample_stack_user = op_cursor_u32(&c);
	attr->clockid = (int32_t)op_cursor_u32(&c);
	attr->sample_regs_intr = op_cursor_u64(&c);
	op_cursor_u32(&c);
	attr->sample_max_stack = op_cursor_u16(&c);
}

bool op_perf_info_add_event(struct op_perf_info *info, struct op_cursor *c)
{
	struct op_cursor ahead = *c;
	op_cursor_u32(&ahead);
	uint32_t size = op_cursor_u32(&ahead);
	struct op_cursor attr = op_cursor_part(c, size ? size : PERF_ATTR_SIZE_VER0);
	if (attr.size < PERF_ATTR_SIZE_VER0 || info->events.len == MAX_EVENTS)
		return false;
	struct op_perf_event *event = op_new(struct op_perf_event);
	event->feed = (struct op_feed){ .big_endian = info->big_endian, .event = OP_NONE };
	decode_attr(attr, &event->feed.attr);
	op_vec_push(&info->events, event);
	return true;
}

void op_perf_info_add_ids(struct op_perf_info *info, struct op_cursor ids)
{
	while (op_cursor_left(&ids) >= 8)
		*op_map_slot(&info->by_id, op_cursor_u64(&ids)) = *op_vec_last(&info->events);
}

// Text that fills the rest of @c, or ends sooner with a NUL.
static const char *rest_as_text(struct op_perf_info *info, struct op_cursor c)
{
	size_t size = op_cursor_left(&c);
	op_autofree char *text =
		size ? op_strndup((const char *)op_cursor_bytes(&c, size), size) : NULL;
	return text && *text ? op_pool_intern(&info->pool, text) : NULL;
}

static const char *take_string(struct op_perf_info *info, struct op_cursor *c)
{
	return rest_as_text(info, op_cursor_part(c, op_cursor_u32(c)));
}

static void add_build(struct op_perf_info *info, uint16_t misc, struct op_cursor c)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	op_cursor_u32(&c);
	const uint8_t *id = op_cursor_bytes(&c, 24);
	const char *path = rest_as_text(info, c);
	if (!id || !path || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	bool sized = misc & BUILD_ID_HAS_SIZE;
	op_autofree char *hex = op_text_hex(id, sized ? OP_MIN(id[20], 20) : 20);
	if (strspn(hex, "0") < strlen(hex))
		*op_map_slot(&info->builds, path) =
			(struct op_perf_build){ op_pool_intern(&info->pool, hex),
						!sized && !id[19] };
}

static void take_builds(struct op_perf_info *info, struct op_cursor *c)
{
	while (op_cursor_left(c)) {
		op_cursor_u32(c);
		uint16_t misc = op_cursor_u16(c);
		add_build(info, misc,
			  op_cursor_part(c, (uint64_t)op_cursor_u16(c) - OP_RECORD_HEADER_SIZE));
	}
}

static void take_event_names(struct op_perf_info *info, struct op_cursor *c)
{
	uint32_t count = op_cursor_u32(c), attr_size = op_cursor_u32(c);
	for (uint32_t i = 0; i < count && !c->overrun; i++) {
		op_cursor_bytes(c, attr_size);
		uint64_t ids = op_cursor_u32(c);
		const char *name = take_string(info, c);
		struct op_cursor id_list = op_cursor_part(c, 8 * ids);
		struct op_perf_event **event = op_map_find(&info->by_id, op_cursor_u64(&id_list));
		event = event || i >= info->events.len ? event : &info->events.at[i];
		if (event && name)
			(*event)->name = name;
	}
}

static void take_pmus(struct op_perf_info *info, struct op_cursor *c)
{
	for (uint32_t count = op_cursor_u32(c); count-- && !c->overrun;) {
		uint32_t type = op_cursor_u32(c);
		const char *name = take_string(info, c);
		*op_map_slot(&info->pmus, type) = name;
	}
}

// A tracepoint's format starts "name: NAME\nID: NUMBER\n".
static void add_tracepoint(struct op_perf_info *info, const char *system, struct op_cursor format)
{
	const char *whole = rest_as_text(info, format);
	op_autofree char *text = op_strdup(whole ? whole : "");
	char *rest = text;
	const char *words[4];
	for (size_t i = 0; i < OP_ARRAY_LEN(words); i++)
		words[i] = op_text_word(&rest);
	uint64_t id;
	if (!words[3] || !op_parse_u64(words[3], 10, &id))
		return;
	op_autofree char *name = op_format("%s:%s", system, words[1]);
	*op_map_slot(&info->tracepoints, id) = op_pool_intern(&info->pool, name);
}

static void take_tracing(struct op_perf_info *info, struct op_cursor *c)
{
	op_cursor_string(c); // Magic and version,
	op_cursor_bytes(c, 6); // byte order, and the sizes of a long and a page.
	for (int header = 0; header < 2; header++) {
		op_cursor_string(c);
		op_cursor_bytes(c, op_cursor_u64(c));
	}
	for (uint32_t own = op_cursor_u32(c); own-- && !c->overrun;) // ftrace's own events.
		op_cursor_bytes(c, op_cursor_u64(c));
	for (uint32_t systems = op_cursor_u32(c); systems-- && !c->overrun;) {
		const char *system = op_cursor_string(c);
		for (uint32_t events = op_cursor_u32(c); events-- && !c->overrun;)
			add_tracepoint(info, system, op_cursor_part(c, op_cursor_u64(c)));
	}
}

static void take_directory(struct op_perf_info *info, struct op_cursor *c OP_UNUSED)
{
	info->is_directory = true;
}

static void take_clock(struct op_perf_info *info, struct op_cursor *c)
{
	op_cursor_bytes(c, 8); // Version and clock.
	uint64_t wall = op_cursor_u64(c), own = op_cursor_u64(c);
	info->wall_offset = c->overrun ? 0 : wall - own;
}

static const struct feature {
	void (*take)(struct op_perf_info *info, struct op_cursor *c);
	size_t string; // Or it is one string, which goes to this member.
} features[FEATURE_LIMIT] = {
	[FEATURE_TRACING] = { take_tracing },
	[FEATURE_BUILD_IDS] = { take_builds },
	[FEATURE_HOST] = { NULL, offsetof(struct op_perf_info, host) },
	[FEATURE_RELEASE] = { NULL, offsetof(struct op_perf_info, release) },
	[FEATURE_ARCH] = { NULL, offsetof(struct op_perf_info, arch) },
	[FEATURE_CPU_NAME] = { NULL, offsetof(struct op_perf_info, cpu_name) },
	[FEATURE_CPU_ID] = { NULL, offsetof(struct op_perf_info, cpu_id) },
	[FEATURE_EVENTS] = { take_event_names },
	[FEATURE_PMUS] = { take_pmus },
	[FEATURE_DIRECTORY] = { take_directory },
	[FEATURE_CLOCK] = { take_clock },
};

bool op_perf_feature_is_used(uint64_t feature)
{
	return feature < FEATURE_LIMIT && (features[feature].take || features[feature].string);
}

void op_perf_info_add_feature(struct op_perf_info *info, uint64_t feature, struct op_cursor c)
{
	if (!op_perf_feature_is_used(feature))
		return;
	if (features[feature].take)
		features[feature].take(info, &c);
	else
		*(const char **)((char *)info + features[feature].string) = take_string(info, &c);
}

bool op_perf_info_add_record(struct op_perf_info *info, uint32_t type, uint16_t misc,
			     struct op_cursor c)
{
	if (type == RECORD_ATTR) {
		if (op_perf_info_add_event(info, &c))
			op_perf_info_add_ids(info, c);
	} else if (type == RECORD_BUILD_ID) {
		add_build(info, misc, c);
	} else if (type == RECORD_EVENT_TYPE) {
		uint64_t config = op_cursor_u64(&c);
		const char *name = rest_as_text(info, c);
		*op_map_slot(&info->names_by_config, config) = name;
	} else if (type == RECORD_EVENT_UPDATE) {
		uint64_t kind = op_cursor_u64(&c);
		struct op_perf_event **event = op_map_find(&info->by_id, op_cursor_u64(&c));
		if (kind == UPDATE_NAME && event)
			(*event)->name = rest_as_text(info, c);
	} else if (type == RECORD_FEATURE) {
		uint64_t feature = op_cursor_u64(&c);
		op_perf_info_add_feature(info, feature, c);
	} else {
		return false;
	}
	return true;
}

// perf's own names, for a recording that has none.
static const char *generic_name(const struct perf_event_attr *attr)
{
	static const char *const names[][10] = {
		[PERF_TYPE_HARDWARE] = { "cycles", "instructions", "cache-references",
					 "cache-misses", "branches", "branch-misses", "bus-cycles",
					 "stalled-cycles-frontend", "stalled-cycles-backend",
					 "ref-cycles" },
		[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults",
					 "context-switches", "cpu-migrations", "minor-faults",
					 "major-faults", "alignment-faults", "emulation-faults",
					 "dummy" },
	};
	uint32_t config = (uint32_t)attr->config; // Hybrid CPUs keep the PMU above it.
	return attr->type < OP_ARRAY_LEN(names) && config < OP_ARRAY_LEN(names[0])
		       ? names[attr->type][config]
		       : NULL;
}

// The letters after the colon, by perf's rule: a side is named only where the choice is not the
// usual one.
static const char *with_modifiers(struct op_perf_info *info, const char *name,
				  const struct perf_event_attr *attr)
{
	bool narrowed = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	bool sides = attr->exclude_host || attr->exclude_guest == (narrowed || attr->precise_ip);
	op_autofree char *full = op_format(
		"%s:%s%s%s%.*s%s%s", name, narrowed && !attr->exclude_kernel ? "k" : "",
		narrowed && !attr->exclude_user ? "u" : "",
		narrowed && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
		sides && !attr->exclude_host ? "H" : "", sides && !attr->exclude_guest ? "G" : "");
	return op_text_ends_with(full, ":") ? name : op_pool_intern(&info->pool, full);
}

static const char *name_of(struct op_perf_info *info, const struct op_perf_event *event)
{
	const struct perf_event_attr *attr = &event->feed.attr;
	if (event->name)
		return event->name;
	// The old table goes by config alone, and so takes a software event for the hardware one of
	// that number.
	const char **old = attr->type == PERF_TYPE_SOFTWARE
				   ? NULL
				   : op_map_find(&info->names_by_config, attr->config);
	if (old && *old)
		return *old;
	const char **tracepoint = op_map_find(&info->tracepoints, attr->config);
	if (attr->type == PERF_TYPE_TRACEPOINT && tracepoint)
		return *tracepoint;
	const char **pmu = op_map_find(&info->pmus, attr->type);
	op_autofree char *made =
		attr->type == PERF_TYPE_RAW || !pmu || !*pmu
			? op_format("r%" PRIx64, (uint64_t)attr->config)
			: op_format("%s/config=%#" PRIx64 "/", *pmu, (uint64_t)attr->config);
	return generic_name(attr) ? with_modifiers(info, generic_name(attr), attr)
				  : op_pool_intern(&info->pool, made);
}

struct op_event op_perf_info_describe(struct op_perf_info *info, const struct op_perf_event *event)
{
	const struct perf_event_attr *attr = &event->feed.attr;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
	    event->name && op_text_after(event->name, "offcpu-time"))
		return (struct op_event){ .name = event->name,
					  .count = 1,
					  .code = (uint32_t)attr->config,
					  .description = "recorded by perf",
					  .flags = OP_EVENT_USER | OP_EVENT_WEIGHTED |
						   OP_EVENT_WALL };
	bool clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
	// A group's member has no period of its own.
	bool weighed = attr->freq || !attr->sample_period;
	return (struct op_event){
		.name = name_of(info, event),
		.count = attr->sample_period,
		.code = (uint32_t)attr->config,
		.description = "recorded by perf",
		.flags = (attr->exclude_kernel ? 0 : OP_EVENT_KERNEL) |
			 (attr->exclude_user ? 0 : OP_EVENT_USER) |
			 (weighed ? OP_EVENT_FREQUENCY : 0) | (clock ? OP_EVENT_CLOCK : 0),
	};
}

enum op_ibs_unit op_perf_info_ibs_unit(const struct op_perf_info *info,
				       const struct op_perf_event *event)
{
	const char **pmu = op_map_find(&info->pmus, event->feed.attr.type);
	const char *name = pmu && *pmu ? *pmu : event->name;
	if (!name || !(event->feed.attr.sample_type & PERF_SAMPLE_RAW))
		return OP_IBS_NONE;
	return op_text_after(name, "ibs_op")	  ? OP_IBS_OP
	       : op_text_after(name, "ibs_fetch") ? OP_IBS_FETCH
						  : OP_IBS_NONE;
}

// The recordings that do not say are old pipes and made-up ones; x86-64 is the best guess.
static const struct architecture *architecture_of(const struct op_perf_info *info)
{
	const struct architecture *found = architectures;
	while (info->arch && fnmatch(found->pattern, info->arch, 0) != 0 &&
	       !op_streq(found->pattern, "*"))
		found++;
	return found;
}

uint16_t op_perf_info_machine(const struct op_perf_info *info)
{
	return architecture_of(info)->machine;
}

bool op_perf_info_is_64bit(const struct op_perf_info *info)
{
	return architecture_of(info)->is_64bit;
}

void op_perf_info_free(struct op_perf_info *info)
{
	op_each(event, &info->events) {
		op_vec_free(&(*event)->feed.derived);
		free(*event);
	}
	op_vec_free(&info->events);
	op_map_free(&info->by_id);
	op_map_free(&info->names_by_config);
	op_map_free(&info->pmus);
	op_map_free(&info->tracepoints);
	op_map_free(&info->builds);
	op_pool_free(&info->pool);
}
