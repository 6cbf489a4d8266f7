// From a file offset to its rule. tables.c opens the file.
#include "libop/unwind/tables.h"

#define MAX_CACHED_RULES (1 << 18)
/** Start-up code, the dynamic linker's above all, often has no rules. It is never longer. */
#define ENTRY_CODE_BYTES 96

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

struct op_cfi_rule op_cfi_entry_rule(const struct op_abi *abi)
{
	struct op_cfi_rule rule = {
		.kind = OP_CFI_CALLED,
		.cfa = { .how = OP_CFI_SUM, .reg = abi->sp },
		.return_address = { .how = OP_CFI_SUM, .reg = abi->link },
		.fp = { .how = OP_CFI_SAME },
		.base = { .how = OP_CFI_SAME },
	};
	if (abi->link == OP_NO_REGISTER) {
		rule.cfa.offset = abi->word;
		rule.return_address.reg = abi->sp;
		rule.return_address.in_memory = true;
	}
	return rule;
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

static struct op_cfi_rule make_rule(const struct op_cfi *cfi, uint64_t offset)
{
	struct op_cfi_rule rule = { .kind = OP_CFI_NONE };
	uint64_t address;
	if (!find_address(cfi, offset, &address) || read_rule(cfi, address, &rule))
		return rule;
	// Callers are looked up a byte early, which not every trampoline's rules allow for.
	struct op_cfi_rule other = { .kind = OP_CFI_NONE };
	if (read_rule(cfi, address + 1, &other) && other.kind == OP_CFI_SIGNAL)
		return other;
	op_each(stubs, &cfi->stubs)
		if (address - stubs->address < stubs->size)
			return op_cfi_entry_rule(cfi->abi);
	// The entry of a 32-bit vDSO is an ordinary function, and has rules.
	if (cfi->entry && address - cfi->entry < ENTRY_CODE_BYTES &&
	    !read_rule(cfi, cfi->entry, &other))
		rule.kind = OP_CFI_OUTERMOST;
	return rule;
}

const struct op_cfi_rule *op_cfi_rule(struct op_cfi_cache *cache, const struct op_cfi *cfi,
				      uint64_t offset)
{
	static const struct op_cfi_rule none = { .kind = OP_CFI_NONE };
	if (!cfi || offset > UINT32_MAX)
		return &none;
	uint64_t key = (uint64_t)cfi->serial << 32 | offset;
	struct op_cfi_rule *rule = op_map_find(cache, key);
	if (rule)
		return rule;
	if (cache->len == MAX_CACHED_RULES) // This is also how the rules of freed files go.
		op_map_clear(cache);
	rule = op_map_slot(cache, key);
	*rule = make_rule(cfi, offset);
	return rule;
}

struct op_cursor op_cfi_expression(const struct op_cfi *cfi, const struct op_cfi_place *place)
{
	return op_cursor_over(cfi->bytes.at + place->offset, place->length,
			      cfi->tables[0].table.bytes.big_endian);
}
