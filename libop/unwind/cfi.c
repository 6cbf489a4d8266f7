// From a place in a file to its rule, by whichever source has one. tables.c opens the file.
#include "libop/unwind/infer.h"
#include "libop/unwind/tables.h"

#define MAX_CACHED_RULES (1 << 18)
/** Start-up code, the dynamic linker's above all, often has no table. It is never longer. */
#define ENTRY_CODE_BYTES 96
/** In a cache's key. Other keys are a file's serial number, an offset, and a bit for returns. */
#define GENERATED (UINT64_C(1) << 63)

static bool find_fde(const struct op_cfi *cfi, const struct op_indexed_table *indexed,
		     uint64_t address, struct op_fde *fde)
{
	size_t below =
		op_vec_upper_bound(&indexed->keys, start, address - cfi->segments.at[0].address);
	if (!below)
		return false;
	struct op_cursor at = indexed->table.bytes;
	op_cursor_seek(&at, indexed->keys.at[below - 1].position);
	return op_fde_read(&indexed->table, &at, fde) && address - fde->start < fde->size;
}

bool op_cfi_function(const struct op_cfi *cfi, uint64_t address, uint64_t *start)
{
	for (size_t i = 0; cfi && i < OP_ARRAY_LEN(cfi->tables); i++) {
		struct op_fde fde = { 0 };
		if (find_fde(cfi, &cfi->tables[i], address, &fde)) {
			*start = fde.start;
			return true;
		}
	}
	return false;
}

static bool read_rule(const struct op_cfi *cfi, uint64_t address, struct op_cfi_rule *rule)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(cfi->tables); i++) {
		const struct op_indexed_table *indexed = &cfi->tables[i];
		struct op_fde fde = { 0 };
		if (find_fde(cfi, indexed, address, &fde) &&
		    op_fde_rule(&indexed->table, &fde, cfi->abi, address, rule))
			return true;
	}
	return false;
}

static bool find_address(const struct op_cfi *cfi, uint64_t offset, uint64_t *address)
{
	op_each(segment, &cfi->segments) {
		*address = offset - segment->offset + segment->address;
		if (offset - segment->offset < segment->size)
			return true;
	}
	return false;
}

// 0 if no table says.
static uint64_t function_at(const struct op_cfi *cfi, uint64_t offset)
{
	uint64_t address, start;
	struct op_go_function function;
	if (!cfi || !find_address(cfi, offset, &address))
		return 0;
	if (op_go_function_at(&cfi->go, address, &function))
		return function.start;
	return op_cfi_function(cfi, address, &start) ? start : 0;
}

uint64_t op_cfi_offset_in_function(const struct op_cfi *cfi, uint64_t offset)
{
	uint64_t address, start = function_at(cfi, offset);
	return start && find_address(cfi, offset, &address) ? address - start : 0;
}

enum op_cfi_relation op_cfi_relate(const struct op_cfi *cfi, uint64_t a, uint64_t b)
{
	uint64_t start = function_at(cfi, a);
	if (start != function_at(cfi, b))
		return OP_CFI_UNRELATED;
	return start ? OP_CFI_SAME_FUNCTION : OP_CFI_PERHAPS_SAME;
}

static size_t read_untabled(const void *context, uint64_t address, uint8_t *out, size_t size)
{
	const struct op_cfi *cfi = context;
	uint64_t start = address - cfi->segments.at[0].address;
	size_t below = op_vec_upper_bound(&cfi->untabled, start, start);
	if (!below)
		return 0;
	const struct op_indexed_range *range = &cfi->untabled.at[below - 1];
	uint64_t into = start - range->start;
	if (into >= range->size)
		return 0;
	size = OP_MIN(size, range->size - into);
	memcpy(out, cfi->code.at + range->position + into, size);
	return size;
}

static bool is_entry_code(const struct op_cfi *cfi, const struct op_code_reader *reader,
			  uint64_t address)
{
	uint64_t start;
	// The entry of a 32-bit vDSO is an ordinary function, and has a table.
	return cfi->entry && address - cfi->entry < ENTRY_CODE_BYTES &&
	       !op_cfi_function(cfi, cfi->entry, &start) &&
	       op_runs_straight_to(cfi->abi, reader, cfi->entry, address);
}

static struct op_cfi_rule untabled_rule(const struct op_cfi *cfi, uint64_t pc, bool is_return)
{
	const struct op_code_reader reader = { read_untabled, cfi, .is_file = true };
	op_each(stubs, &cfi->stubs)
		if (pc - is_return - stubs->address < stubs->size)
			return op_cfi_entry_rule(cfi->abi);
	if (is_entry_code(cfi, &reader, pc - is_return))
		return (struct op_cfi_rule){ .kind = OP_CFI_OUTERMOST };
	return op_infer_rule(cfi->abi, &reader, pc, is_return);
}

/** As after an epilogue. A function that makes a call keeps its own return address elsewhere. */
static bool has_no_frame(const struct op_abi *abi, const struct op_cfi_rule *rule)
{
	struct op_cfi_place cfa = op_cfi_entry_rule(abi).cfa;
	return rule->kind == OP_CFI_CALLED && memcmp(&rule->cfa, &cfa, sizeof(cfa)) == 0;
}

static struct op_cfi_rule make_rule(const struct op_cfi *cfi, uint64_t offset, bool is_return)
{
	struct op_cfi_rule rule = { .kind = OP_CFI_NONE }, next;
	uint64_t pc, start;
	if (!find_address(cfi, offset - is_return, &pc))
		return rule;
	pc += is_return;
	if (op_go_rule(&cfi->go, cfi->abi, pc, is_return, &rule))
		return rule;
	// A call may be a function's last instruction, so a caller is looked up a byte early.
	bool has_table = read_rule(cfi, pc - is_return, &rule);
	if (!has_table)
		rule = untabled_rule(cfi, pc, is_return);
	if (!is_return || !op_cfi_function(cfi, pc, &start) || start != pc)
		return rule;

	// It "returns" to the start of a function: a signal's trampoline, or a coroutine's.
	if (read_rule(cfi, pc, &next) && next.kind == OP_CFI_SIGNAL)
		return next;
	if (has_table ? has_no_frame(cfi->abi, &rule)
		      : rule.kind == OP_CFI_NONE && !rule.follows_call)
		rule = (struct op_cfi_rule){ .kind = OP_CFI_PLANTED };
	return rule;
}

static const struct op_cfi_rule *remember(struct op_cfi_cache *cache, uint64_t key,
					  struct op_cfi_rule rule)
{
	if (cache->len == MAX_CACHED_RULES) // This is also how the rules of freed files go.
		op_map_clear(cache);
	struct op_cfi_rule *slot = op_map_slot(cache, key);
	*slot = rule;
	return slot;
}

static __attribute__((noinline)) const struct op_cfi_rule *
add_rule(struct op_cfi_cache *cache, uint64_t key, const struct op_cfi *cfi)
{
	return remember(cache, key, make_rule(cfi, (uint32_t)(key >> 1), key & 1));
}

const struct op_cfi_rule *op_cfi_rule(struct op_cfi_cache *cache, const struct op_cfi *cfi,
				      uint64_t offset, bool is_return)
{
	static const struct op_cfi_rule none = { .kind = OP_CFI_NONE };
	if (!cfi || offset > UINT32_MAX)
		return &none;
	uint64_t key = ((uint64_t)cfi->serial << 33 | offset << 1 | is_return) & ~GENERATED;
	return op_map_find(cache, key) ?: add_rule(cache, key, cfi);
}

// A version and an address do not fit in a key. Spread over 63 bits, they all but never meet.
static uint64_t spread_key(uint64_t version, uint64_t place)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	return GENERATED | (place + version * golden_ratio);
}

const struct op_cfi_rule *op_cfi_generated_rule(struct op_cfi_cache *cache,
						const struct op_abi *abi,
						const struct op_code_reader *reader,
						uint64_t version, uint64_t pc, bool is_return)
{
	uint64_t key = spread_key(version, pc << 1 | is_return);
	return op_map_find(cache, key)
		       ?: remember(cache, key, op_infer_rule(abi, reader, pc, is_return));
}

const struct op_cfi_rule *op_cfi_find_variant(struct op_cfi_cache *cache, const struct op_cfi *cfi,
					      uint64_t offset)
{
	return op_map_find(cache, spread_key(~(uint64_t)cfi->serial, offset));
}

const struct op_cfi_rule *op_cfi_remember_variant(struct op_cfi_cache *cache,
						  const struct op_cfi *cfi, uint64_t offset,
						  struct op_cfi_rule rule)
{
	return remember(cache, spread_key(~(uint64_t)cfi->serial, offset), rule);
}

struct op_cursor op_cfi_expression(const struct op_cfi *cfi, const struct op_cfi_place *place)
{
	return op_cursor_over(cfi->bytes.at + place->offset, place->length,
			      cfi->tables[0].table.bytes.big_endian);
}
