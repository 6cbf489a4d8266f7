// The layouts of sample and map records, as include/uapi/linux/perf_event.h gives them.
#include "libop/perf/decode.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "libop/base/text.h"
#include "libop/perf/deferred.h"

// Newer than the oldest headers that we build with.
#define BRANCH_COUNTERS (1U << 19)

#define MINOR_BITS 20 // Of a device number.
#define DEFAULT_CHAIN_LIMIT 127 // kernel.perf_event_max_stack, unless it has been changed.

#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

// A sample's field follows those in @before; any other record ends with it and those in @after.
static inline uint64_t peek_field(const struct op_record *record, uint64_t field, uint64_t before,
				  uint64_t after)
{
	const struct op_feed *feed = record->feed;
	struct op_cursor c = op_record_body(record);
	if (!(feed->attr.sample_type & field))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		op_cursor_seek(&c, op_fields_size(feed, before));
	else if (feed->attr.sample_id_all)
		op_cursor_seek(&c, c.size - op_fields_size(feed, field | after));
	else
		return 0;
	return op_cursor_u64(&c);
}

uint64_t op_record_time(const struct op_record *record)
{
	return peek_field(record, PERF_SAMPLE_TIME, BEFORE_TIME, PERF_SAMPLE_ID | AFTER_ID);
}

uint64_t op_record_id(const struct op_record *record)
{
	if (record->feed->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
		return peek_field(record, PERF_SAMPLE_IDENTIFIER, 0, 0);
	return peek_field(record, PERF_SAMPLE_ID, BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
			  AFTER_ID);
}

static struct op_cursor take_words(struct op_cursor *c, uint64_t count)
{
	return op_cursor_part(c, count <= UINT16_MAX ? 8 * count : UINT64_MAX);
}

static struct op_cursor take_read(struct op_cursor *c, uint64_t format)
{
	uint64_t times = __builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	uint64_t each = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | OP_FORMAT_LOST));
	if (!(format & PERF_FORMAT_GROUP)) {
		take_words(c, times + each);
		return (struct op_cursor){ 0 };
	}
	uint64_t members = op_cursor_u64(c);
	take_words(c, times);
	return take_words(c, OP_MIN(members, UINT32_MAX) * each);
}

static struct op_cursor take_branches(struct op_cursor *c, uint64_t type)
{
	uint64_t count = op_cursor_u64(c);
	take_words(c, (type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0);
	struct op_cursor branches = take_words(c, OP_MIN(count, UINT32_MAX) * (OP_BRANCH_SIZE / 8));
	take_words(c, type & BRANCH_COUNTERS ? count : 0);
	return branches;
}

static struct op_cursor take_registers(struct op_cursor *c, uint64_t mask, uint32_t *abi)
{
	*abi = (uint32_t)op_cursor_u64(c);
	return take_words(c, *abi ? __builtin_popcountll(mask) : 0);
}

static struct op_cursor take_stack(struct op_cursor *c)
{
	struct op_cursor stack = op_cursor_part(c, op_cursor_u64(c));
	uint64_t used = stack.size ? op_cursor_u64(c) : 0;
	stack.size = OP_MIN(stack.size, used);
	return stack;
}

// A call chain has a part for each context, such as the kernel, after a marker that names it.
static void split_chain(struct op_cursor chain, size_t limit, struct op_sample *sample,
			uint64_t *cookie)
{
	struct op_cursor *part = NULL;
	size_t addresses = 0;
	while (op_cursor_left(&chain)) {
		uint64_t entry = op_cursor_u64(&chain);
		if (entry < (uint64_t)PERF_CONTEXT_MAX) {
			addresses++;
			if (part)
				part->size += 8;
			continue;
		}
		if (entry == OP_CONTEXT_USER_DEFERRED)
			*cookie = op_cursor_u64(&chain);
		part = entry == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain
		       : entry == (uint64_t)PERF_CONTEXT_USER ? &sample->user_chain
							      : NULL;
		if (part)
			*part = op_cursor_part(&chain, 0);
	}
	sample->chain_cut = addresses >= limit;
}

// The fields of varying length, which a flat profile's samples do not have.
static void decode_variable(struct op_cursor *c, const struct op_feed *feed,
			    struct op_sample *sample, struct op_sample_extras *extras)
{
	const struct perf_event_attr *attr = &feed->attr;
	uint64_t type = attr->sample_type;
	if (type & PERF_SAMPLE_READ)
		extras->read = take_read(c, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		split_chain(take_words(c, op_cursor_u64(c)),
			    attr->sample_max_stack ? attr->sample_max_stack : DEFAULT_CHAIN_LIMIT,
			    sample, &extras->cookie);
	if (type & PERF_SAMPLE_RAW)
		extras->raw = op_cursor_part(c, op_cursor_u32(c));
	if (op_has_branch_calls(attr))
		extras->calls = take_branches(c, attr->branch_sample_type);
	else if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(c, attr->branch_sample_type);
	uint32_t abi = PERF_SAMPLE_REGS_ABI_NONE;
	struct op_cursor registers = { 0 };
	if (type & PERF_SAMPLE_REGS_USER)
		registers = take_registers(c, attr->sample_regs_user, &abi);
	if (type & PERF_SAMPLE_STACK_USER) { // Without it, the registers are of no use.
		sample->is_32bit = abi == PERF_SAMPLE_REGS_ABI_32;
		sample->register_mask = attr->sample_regs_user;
		sample->registers = registers;
		sample->stack = take_stack(c);
	}
	take_words(c, (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)) != 0);
	op_cursor_bytes(c, op_fields_size(feed, PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	if (type & PERF_SAMPLE_REGS_INTR)
		take_registers(c, attr->sample_regs_intr, &(uint32_t){ 0 });
	op_cursor_bytes(c, op_fields_size(feed, PERF_SAMPLE_PHYS_ADDR));
}

bool op_sample_decode(const struct op_record *record, struct op_sample *sample,
		      struct op_sample_extras *extras)
{
	static const enum op_mode modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = OP_MODE_KERNEL,
		[PERF_RECORD_MISC_HYPERVISOR] = OP_MODE_HYPERVISOR,
		[PERF_RECORD_MISC_GUEST_KERNEL] = OP_MODE_GUEST_KERNEL,
		[PERF_RECORD_MISC_GUEST_USER] = OP_MODE_GUEST_USER,
	};
	const uint64_t fixed = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
			       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_CGROUP;
	const struct op_feed *feed = record->feed;
	uint64_t type = feed->attr.sample_type;

	// Compilers would clear such large structs with "rep stos", which is slow to start.
	explicit_bzero(sample, sizeof(*sample));
	extras->read = extras->raw = extras->calls = (struct op_cursor){ 0 };
	extras->cookie = 0;
	struct op_cursor c = op_record_body(record);
	sample->mode = modes[record->misc & PERF_RECORD_MISC_CPUMODE_MASK];
	op_cursor_bytes(&c, op_fields_size(feed, PERF_SAMPLE_IDENTIFIER));
	sample->ip = type & PERF_SAMPLE_IP ? op_cursor_u64(&c) : 0;
	sample->pid = type & PERF_SAMPLE_TID ? op_cursor_u32(&c) : OP_NONE;
	sample->tid = type & PERF_SAMPLE_TID ? op_cursor_u32(&c) : OP_NONE;
	sample->time = type & PERF_SAMPLE_TIME ? op_cursor_u64(&c) : 0;
	op_cursor_bytes(&c, op_fields_size(feed, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
							 PERF_SAMPLE_STREAM_ID));
	sample->cpu = record->cpu;
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = op_cursor_u32(&c);
		op_cursor_u32(&c);
	}
	sample->weight = type & PERF_SAMPLE_PERIOD ? op_cursor_u64(&c) : feed->attr.sample_period;
	if (type & ~fixed) {
		struct op_cursor rest =
			c; // A copy, so that the cursor above can stay in registers.
		decode_variable(&rest, feed, sample, extras);
		c = rest;
	}
	sample->cgroup = type & PERF_SAMPLE_CGROUP ? op_cursor_u64(&c) : 0;
	return !c.overrun;
}

/*
 * Before Linux 6.1.195 and 6.12.122, the flag was also set for events that had not asked for
 * build-ids, if another recorder had, and their records still held a device and an inode. perf
 * inject adds true ones unasked, but the start of a build-id is hardly ever a device's minor
 * number.
 */
static bool holds_build_id(const struct op_record *record, struct op_cursor field)
{
	if (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return false;
	op_cursor_u32(&field);
	return record->feed->attr.build_id || op_cursor_u32(&field) >> MINOR_BITS;
}

static void decode_file_identity(struct op_cursor *c, bool has_build_id, struct op_mmap *map)
{
	struct op_cursor field = op_cursor_part(c, 24);
	if (has_build_id) {
		uint8_t length = op_cursor_u8(&field);
		op_cursor_bytes(&field, 3);
		const uint8_t *id = op_cursor_bytes(&field, length);
		op_autofree char *hex = op_text_hex(id, id ? length : 0);
		memcpy(map->build_id, hex, strlen(hex) + 1);
	} else {
		uint32_t major = op_cursor_u32(&field), minor = op_cursor_u32(&field);
		map->device = makedev(major, minor);
		map->inode = op_cursor_u64(&field);
		map->generation = op_cursor_u64(&field);
	}
}

bool op_off_cpu_decode(struct op_cursor raw, struct op_sample *sample)
{
	sample->pid = op_cursor_u32(&raw);
	sample->tid = op_cursor_u32(&raw);
	sample->weight = op_cursor_u64(&raw);
	split_chain(take_words(&raw, op_cursor_u64(&raw)), DEFAULT_CHAIN_LIMIT, sample,
		    &(uint64_t){ 0 });
	sample->cgroup = op_cursor_u64(&raw);
	return !raw.overrun;
}

bool op_mmap_decode(const struct op_record *record, struct op_mmap *map)
{
	struct op_cursor c = op_record_body(record);
	*map = (struct op_mmap){ .time = record->time,
				 .executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA) };
	map->pid = op_cursor_u32(&c);
	map->tid = op_cursor_u32(&c);
	map->start = op_cursor_u64(&c);
	map->size = op_cursor_u64(&c);
	map->offset = op_cursor_u64(&c);
	if (record->type == PERF_RECORD_MMAP2) {
		decode_file_identity(&c, holds_build_id(record, c), map);
		// Some 3.10 kernels wrote no protection and flags: then this is already the path.
		struct op_cursor ahead = c;
		if (op_cursor_u32(&ahead) <= (PROT_READ | PROT_WRITE | PROT_EXEC)) {
			map->shared = op_cursor_u32(&ahead) & MAP_SHARED;
			op_cursor_bytes(&c, 8);
		}
	}
	map->path = op_cursor_string(&c);
	map->size = OP_MIN(map->size, UINT64_MAX - map->start);
	return !c.overrun;
}
