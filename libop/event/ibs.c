// The events that are derived from AMD's IBS samples, by the bits of its registers.
#include "libop/event/ibs.h"

#define BIT(n) (UINT64_C(1) << (n))

// The fetch control register.
#define COMPLETED BIT(50)
#define ICACHE_MISS BIT(51)
#define PHYSICAL BIT(52)
#define PAGE_SHIFT 53
#define PAGE_2M BIT(53)
#define PAGE_1G BIT(54)
#define ITLB1_MISS BIT(55)
#define ITLB2_MISS BIT(56)

// An op's data register.
#define RESYNC BIT(32)
#define RETURN BIT(34)
#define TAKEN BIT(35)
#define MISPREDICTED BIT(36)
#define BRANCH BIT(37)
#define RIP_INVALID BIT(38)

// Its data2.
#define SOURCE UINT64_C(7)
#define REMOTE BIT(4)
#define OWNED BIT(5)

// Its data3.
#define LOAD BIT(0)
#define STORE BIT(1)
#define DTLB1_MISS BIT(2)
#define DTLB2_MISS BIT(3)
#define DTLB1_2M BIT(4)
#define DTLB1_1G BIT(5)
#define DTLB2_2M BIT(6)
#define MISS BIT(7)
#define MISALIGNED BIT(8)
#define LOAD_CONFLICT BIT(9)
#define STORE_CONFLICT BIT(10)
#define FORWARDED BIT(11)
#define CANCELLED BIT(12)
#define COMBINING BIT(13)
#define UNCACHEABLE BIT(14)
#define LOCKED BIT(15)
#define BUFFER_HIT BIT(16)
#define LINEAR BIT(17)
#define DTLB2_1G BIT(19)
#define PREFETCH BIT(21)

// Where a missed load's data came from: family 10h's numbers, and two of our own.
enum source {
	NOWHERE,
	L3,
	CACHE,
	DRAM,
	FAR_CACHE,
	UNKNOWN,
	OTHER = 7
};

// Which register an event tests. The last two also imply a load or store, and a load that missed.
enum part {
	FETCH,
	OP,
	ACCESS,
	NORTHBRIDGE,
	PART_COUNT
};

enum addend {
	ONE,
	BITS_15_0,
	BITS_31_16,
	BITS_47_32
};

struct rule {
	struct op_ibs_event event;
	enum part part;
	uint64_t set, clear; // Bits of the register that must be so.
	enum addend adds;
	unsigned sources; // A bit for each that counts; 0 for any.
};

#define ON_FETCH(code, name, ...)                                             \
	{                                                                     \
		{ "IBS_FETCH_" name, code, OP_IBS_FETCH }, FETCH, __VA_ARGS__ \
	}
#define ON_OP(code, name, ...)                                       \
	{                                                            \
		{ "IBS_OP_" name, code, OP_IBS_OP }, OP, __VA_ARGS__ \
	}
#define ON_ACCESS(code, name, ...)                                       \
	{                                                                \
		{ "IBS_OP_" name, code, OP_IBS_OP }, ACCESS, __VA_ARGS__ \
	}
#define ON_MISS(code, name, ...)                                                 \
	{                                                                        \
		{ "IBS_OP_NB_" name, code, OP_IBS_OP }, NORTHBRIDGE, __VA_ARGS__ \
	}

// In the order of their codes.
static const struct rule rules[] = {
	ON_FETCH(0xf000, "ALL", 0),
	ON_FETCH(0xf001, "KILLED", 0, COMPLETED | ICACHE_MISS | PHYSICAL | ITLB1_MISS | ITLB2_MISS),
	ON_FETCH(0xf002, "ATTEMPTED", 0),
	ON_FETCH(0xf003, "COMPLETED", COMPLETED),
	ON_FETCH(0xf004, "ABORTED", 0, COMPLETED),
	ON_FETCH(0xf005, "ITLB_HITS", PHYSICAL, ITLB1_MISS),
	ON_FETCH(0xf006, "L1_ITLB_MISSES_L2_ITLB_HITS", ITLB1_MISS, ITLB2_MISS),
	ON_FETCH(0xf007, "L1_ITLB_MISSES_L2_ITLB_MISSES", ITLB1_MISS | ITLB2_MISS),
	ON_FETCH(0xf008, "ICACHE_MISSES", ICACHE_MISS),
	ON_FETCH(0xf009, "ICACHE_HITS", COMPLETED, ICACHE_MISS),
	ON_FETCH(0xf00a, "4K_PAGE", PHYSICAL, PAGE_2M | PAGE_1G),
	ON_FETCH(0xf00b, "2M_PAGE", PHYSICAL | PAGE_2M, PAGE_1G),
	ON_FETCH(0xf00e, "LATENCY", .adds = BITS_47_32),

	ON_OP(0xf100, "ALL", 0),
	ON_OP(0xf101, "TAG_TO_RETIRE", .adds = BITS_31_16),
	ON_OP(0xf102, "COMP_TO_RET", .adds = BITS_15_0),
	ON_OP(0xf103, "BRANCH_RETIRED", BRANCH),
	ON_OP(0xf104, "MISPREDICTED_BRANCH", BRANCH | MISPREDICTED),
	ON_OP(0xf105, "TAKEN_BRANCH", BRANCH | TAKEN),
	ON_OP(0xf106, "MISPREDICTED_BRANCH_TAKEN", BRANCH | TAKEN | MISPREDICTED),
	ON_OP(0xf107, "RETURNS", BRANCH | RETURN),
	ON_OP(0xf108, "MISPREDICTED_RETURNS", BRANCH | RETURN | MISPREDICTED),
	ON_OP(0xf109, "RESYNC", RESYNC),

	ON_ACCESS(0xf200, "ALL_LOAD_STORE", 0),
	ON_ACCESS(0xf201, "LOAD", LOAD),
	ON_ACCESS(0xf202, "STORE", STORE),
	ON_ACCESS(0xf203, "L1_DTLB_HITS", LINEAR, DTLB1_MISS),
	ON_ACCESS(0xf204, "L1_DTLB_MISS_L2_DTLB_HIT", LINEAR | DTLB1_MISS, DTLB2_MISS),
	ON_ACCESS(0xf205, "L1_L2_DTLB_MISS", LINEAR | DTLB1_MISS | DTLB2_MISS),
	ON_ACCESS(0xf206, "DATA_CACHE_MISS", MISS),
	ON_ACCESS(0xf207, "DATA_HITS", 0, MISS),
	ON_ACCESS(0xf208, "MISALIGNED_DATA_ACC", MISALIGNED),
	ON_ACCESS(0xf209, "BANK_CONF_LOAD", LOAD_CONFLICT),
	ON_ACCESS(0xf20a, "BANK_CONF_STORE", STORE_CONFLICT),
	ON_ACCESS(0xf20b, "FORWARD", LOAD | FORWARDED),
	ON_ACCESS(0xf20c, "CANCELLED", LOAD | CANCELLED),
	ON_ACCESS(0xf20d, "DCUC_MEM_ACC", UNCACHEABLE),
	ON_ACCESS(0xf20e, "DCWC_MEM_ACC", COMBINING),
	ON_ACCESS(0xf20f, "LOCKED", LOCKED),
	ON_ACCESS(0xf210, "MAB_HIT", BUFFER_HIT),
	ON_ACCESS(0xf211, "L1_DTLB_4K", LINEAR, DTLB1_MISS | DTLB1_2M | DTLB1_1G),
	ON_ACCESS(0xf212, "L1_DTLB_2M", LINEAR | DTLB1_2M, DTLB1_MISS),
	ON_ACCESS(0xf213, "L1_DTLB_1G", LINEAR | DTLB1_1G, DTLB1_MISS | DTLB1_2M),
	ON_ACCESS(0xf215, "L2_DTLB_4K", LINEAR | DTLB1_MISS, DTLB2_MISS | DTLB2_2M | DTLB2_1G),
	ON_ACCESS(0xf216, "L2_DTLB_2M", LINEAR | DTLB1_MISS | DTLB2_2M, DTLB2_MISS | DTLB2_1G),
	ON_ACCESS(0xf217, "L2_DTLB_1G", LINEAR | DTLB1_MISS | DTLB2_1G, DTLB2_MISS | DTLB2_2M),
	ON_ACCESS(0xf219, "DC_LOAD_LAT", LOAD | MISS, .adds = BITS_47_32),

	ON_MISS(0xf240, "LOCAL_ONLY", 0, REMOTE),
	ON_MISS(0xf241, "REMOTE_ONLY", REMOTE),
	ON_MISS(0xf242, "LOCAL_L3", 0, REMOTE, .sources = BIT(L3)),
	ON_MISS(0xf243, "LOCAL_CACHE", 0, REMOTE, .sources = BIT(CACHE)),
	ON_MISS(0xf244, "REMOTE_CACHE", REMOTE, .sources = BIT(CACHE) | BIT(FAR_CACHE)),
	ON_MISS(0xf245, "LOCAL_DRAM", 0, REMOTE, .sources = BIT(DRAM)),
	ON_MISS(0xf246, "REMOTE_DRAM", REMOTE, .sources = BIT(DRAM)),
	ON_MISS(0xf247, "LOCAL_OTHER", 0, REMOTE, .sources = BIT(OTHER)),
	ON_MISS(0xf248, "REMOTE_OTHER", REMOTE, .sources = BIT(OTHER)),
	ON_MISS(0xf249, "CACHE_MODIFIED", 0, OWNED, .sources = BIT(CACHE)),
	ON_MISS(0xf24a, "CACHE_OWNED", OWNED, .sources = BIT(CACHE)),
	ON_MISS(0xf24b, "LOCAL_CACHE_LAT", 0, REMOTE, .adds = BITS_47_32),
	ON_MISS(0xf24c, "REMOTE_CACHE_LAT", REMOTE, .adds = BITS_47_32),
};

// How a range of processors departs from family 10h.
struct generation {
	uint32_t first; // FAMILY << 8 | MODEL; it lasts until the next row's.
	uint64_t unusable[PART_COUNT]; // Bits that are reserved, unreliable or mean something else.
	const uint8_t *sources; // Ours, by the hardware's number.
	bool zen; // Nothing is known about the cache for an uncacheable access.
	bool wide_source; // Bits 7:6 of data2 extend it.
	bool one_page_size; // Bits 5:4 of data3 serve both levels of the TLB.
	bool milan; // Errata 1197, 1293 and 1347.
};

static const uint8_t k10_sources[32] = { [1] = L3, [2] = CACHE, [3] = DRAM, [7] = OTHER };
static const uint8_t zen_sources[32] = { [2] = CACHE, [3] = DRAM, [4] = FAR_CACHE, [7] = OTHER };
static const uint8_t zen4_sources[32] = {
	[1] = L3,    [2] = CACHE, [3] = DRAM,  [5] = FAR_CACHE,
	[6] = OTHER, [7] = OTHER, [8] = OTHER, [12] = OTHER,
};

#define BOBCAT_ACCESS (DTLB1_1G | LOAD_CONFLICT | STORE_CONFLICT | CANCELLED | DTLB2_1G)
#define ZEN_ACCESS (LOAD_CONFLICT | STORE_CONFLICT | FORWARDED | CANCELLED | BUFFER_HIT)

static const struct generation generations[] = {
	{ 0x0000, { 0, RIP_INVALID }, k10_sources },
	{ 0x1200, { 0, 0, 0, REMOTE | OWNED }, k10_sources },
	{ 0x1400, { 0, 0, BOBCAT_ACCESS, REMOTE | OWNED }, k10_sources },
	{ 0x1500, { 0 }, k10_sources },
	{ 0x1700, { 0, RESYNC, ZEN_ACCESS }, zen_sources, .zen = true },
	{ 0x1900, { ICACHE_MISS, RESYNC, ZEN_ACCESS, OWNED }, zen_sources, true, .milan = true },
	{ 0x1910, { 0, RESYNC, ZEN_ACCESS }, zen4_sources, true, .wide_source = true },
	{ 0x1920, { 0, RESYNC, ZEN_ACCESS, OWNED }, zen_sources, true },
	{ 0x1960, { 0, RESYNC, ZEN_ACCESS }, zen4_sources, true, .wide_source = true },
	{ 0x1a00, { 0, RESYNC, ZEN_ACCESS }, zen4_sources, true, true, .one_page_size = true },
};

static const struct generation *generation_of(uint32_t family, uint32_t model)
{
	size_t i = OP_ARRAY_LEN(generations) - 1;
	while (generations[i].first > (family << 8 | model))
		i--;
	return &generations[i];
}

static int compare_code(const void *code, const void *rule)
{
	return OP_COMPARE(*(const uint32_t *)code, ((const struct rule *)rule)->event.code);
}

static const struct rule *rule_of(uint32_t code)
{
	return bsearch(&code, rules, OP_ARRAY_LEN(rules), sizeof(rules[0]), compare_code);
}

const struct op_ibs_event *op_ibs_event_at(size_t index)
{
	return index < OP_ARRAY_LEN(rules) ? &rules[index].event : NULL;
}

static bool applies(const struct rule *rule, const struct generation *cpu)
{
	// A clear bit usually only narrows an event, but these two are all that theirs are about.
	uint64_t needed = rule->set;
	if (rule->clear == ICACHE_MISS || (rule->part == NORTHBRIDGE && rule->clear == OWNED))
		needed |= rule->clear;
	if (needed & cpu->unusable[rule->part])
		return false;
	return rule->sources != BIT(L3) || cpu->sources[1] == L3;
}

bool op_ibs_is_valid(uint32_t code, uint32_t family, uint32_t model)
{
	const struct rule *rule = rule_of(code);
	return rule && applies(rule, generation_of(family, model));
}

static void decode_fetch(struct op_cursor *raw, const struct generation *cpu,
			 struct op_ibs_sample *sample)
{
	sample->control = op_cursor_u64(raw) & ~cpu->unusable[FETCH];
	uint64_t address = op_cursor_u64(raw);
	sample->valid = !raw->overrun && (address || !cpu->milan);
	if (cpu->milan) {
		static const uint64_t sizes[] = { 0, PAGE_2M | PAGE_1G /* 16K */, PAGE_2M,
						  PAGE_1G };
		uint64_t size = sizes[sample->control >> PAGE_SHIFT & 3];
		sample->control = (sample->control & ~(PAGE_2M | PAGE_1G)) | size;
	}
}

static uint64_t usual_data2(uint64_t data2, uint64_t data3, const struct generation *cpu)
{
	uint64_t number = (data2 & SOURCE) | (cpu->wide_source ? data2 >> 3 & 0x18 : 0);
	if (!number || (cpu->milan && data3 & (BUFFER_HIT | PREFETCH)))
		return 0;
	uint64_t source = cpu->sources[number] ? cpu->sources[number] : UNKNOWN;
	return source | (source == FAR_CACHE ? REMOTE : 0) |
	       (data2 & (REMOTE | OWNED) & ~cpu->unusable[NORTHBRIDGE]);
}

static void decode_op(struct op_cursor *raw, const struct generation *cpu,
		      struct op_ibs_sample *sample)
{
	sample->control = op_cursor_u64(raw);
	op_cursor_u64(raw); // The instruction's address, which the record has too.
	sample->data = op_cursor_u64(raw) & ~cpu->unusable[OP];
	uint64_t data2 = op_cursor_u64(raw), data3 = op_cursor_u64(raw);
	sample->data2 = usual_data2(data2, data3, cpu);
	if (cpu->one_page_size)
		data3 = (data3 & ~(DTLB2_2M | DTLB2_1G)) | (data3 & DTLB1_2M ? DTLB2_2M : 0) |
			(data3 & DTLB1_1G ? DTLB2_1G : 0);
	sample->data3 = data3 & ~cpu->unusable[ACCESS];
	sample->valid = !raw->overrun && !(sample->data & RIP_INVALID);
}

struct op_ibs_sample op_ibs_decode(enum op_ibs_unit unit, struct op_cursor raw, uint32_t family,
				   uint32_t model)
{
	struct op_ibs_sample sample = { .family = family, .model = model, .unit = unit };
	op_cursor_u32(&raw); // The capabilities, which only add registers at the end.
	(unit == OP_IBS_FETCH ? decode_fetch : decode_op)(&raw, generation_of(family, model),
							  &sample);
	return sample;
}

// What must hold of data3 before a rule's own bits are looked at.
static bool access_qualifies(const struct rule *rule, const struct op_ibs_sample *sample,
			     const struct generation *cpu)
{
	bool about_cache = rule->part == NORTHBRIDGE || (rule->set | rule->clear) & MISS;
	if (about_cache && cpu->zen && sample->data3 & UNCACHEABLE)
		return false;
	if (rule->part == ACCESS)
		return sample->data3 & (LOAD | STORE);
	uint64_t source = sample->data2 & SOURCE;
	return (sample->data3 & (LOAD | MISS)) == (LOAD | MISS) && source != NOWHERE &&
	       (!rule->sources || rule->sources & BIT(source));
}

uint64_t op_ibs_value(const struct op_ibs_sample *sample, uint32_t code)
{
	const struct rule *rule = rule_of(code);
	const struct generation *cpu = generation_of(sample->family, sample->model);
	if (!sample->valid || !rule || rule->event.unit != sample->unit || !applies(rule, cpu))
		return 0;
	if (rule->part >= ACCESS && !access_qualifies(rule, sample, cpu))
		return 0;
	const uint64_t registers[] = { sample->control, sample->data, sample->data3,
				       sample->data2 };
	if ((registers[rule->part] & (rule->set | rule->clear)) != rule->set)
		return 0;
	uint64_t latencies = registers[rule->part == NORTHBRIDGE ? ACCESS : rule->part];
	return rule->adds == ONE ? 1 : latencies >> (16 * (rule->adds - BITS_15_0)) & 0xffff;
}
