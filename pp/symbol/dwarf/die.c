/*
 * Address ranges are read here because those of a split unit lie partly in the linked file, and
 * libdw joins the two only for a .dwo that it has found and opened by itself.
 */
#include "pp/symbol/dwarf/die.h"

#include <dwarf.h>

#define MAX_ORIGINS 16 // Real chains have two or three.

// Debian 12's libdw looks for these in the file that has the reference.
static bool follow_to_supplement(Dwarf_Attribute *attribute, Dwarf_Die *ret)
{
	Dwarf_Attribute plain = { DW_AT_const_value,
				  attribute->form == DW_FORM_ref_sup4 ? DW_FORM_data4
								      : DW_FORM_data8,
				  attribute->valp, attribute->cu };
	Dwarf *supplement = dwarf_getalt(dwarf_cu_getdwarf(attribute->cu));
	Dwarf_Word offset;
	return supplement && dwarf_formudata(&plain, &offset) == 0 &&
	       dwarf_offdie(supplement, offset, ret);
}

bool op_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;
	if (!dwarf_attr(die, name, &attribute))
		return false;
	if (attribute.form == DW_FORM_ref_sup4 || attribute.form == DW_FORM_ref_sup8
		    ? !follow_to_supplement(&attribute, &target)
		    : !dwarf_formref_die(&attribute, &target))
		return false;
	*ret = target;
	return true;
}

bool op_die_to_origin(Dwarf_Die *die)
{
	return op_die_follow(die, DW_AT_abstract_origin, die) ||
	       op_die_follow(die, DW_AT_specification, die) ||
	       op_die_follow(die, DW_AT_signature, die);
}

bool op_die_to_holder(Dwarf_Die *die, unsigned name)
{
	for (int i = 0; !dwarf_hasattr(die, name); i++)
		if (i == MAX_ORIGINS || !op_die_to_origin(die))
			return false;
	return true;
}

static Dwarf_Attribute *inherited(Dwarf_Die die, unsigned name, Dwarf_Attribute *ret)
{
	return op_die_to_holder(&die, name) ? dwarf_attr(&die, name, ret) : NULL;
}

const char *op_die_string(const Dwarf_Die *die, unsigned name)
{
	return dwarf_formstring(inherited(*die, name, &(Dwarf_Attribute){ 0 }));
}

uint64_t op_die_number(const Dwarf_Die *die, unsigned name)
{
	Dwarf_Word value;
	return dwarf_formudata(inherited(*die, name, &(Dwarf_Attribute){ 0 }), &value) == 0 ? value
											    : 0;
}

const char *op_die_linkage_name(const Dwarf_Die *die)
{
	return op_die_string(die, DW_AT_linkage_name)
		       ?: op_die_string(die, DW_AT_MIPS_linkage_name);
}

static uint64_t indexed_address(const struct op_unit_addresses *unit, uint64_t index)
{
	struct op_cursor c = op_dwarf_file_at(unit->linked, OP_DEBUG_ADDR, unit->addr_base);
	op_cursor_array(&c, index, unit->address_size);
	return op_cursor_uint(&c, unit->address_size);
}

/** An attribute's value as it is stored. Indices of addresses are looked up. */
struct raw_value {
	uint64_t number;
	unsigned form; // DW_FORM_addr for any address; 0 if there is no such attribute.
};

static struct raw_value raw_value(const struct op_unit_addresses *unit, Dwarf_Die *die,
				  unsigned name)
{
	Dwarf_Attribute attribute;
	if (!dwarf_attr(die, name, &attribute))
		return (struct raw_value){ 0 };
	const uint8_t *info = unit->own->sections[OP_DEBUG_INFO].data;
	struct op_cursor c = op_dwarf_file_at(unit->own, OP_DEBUG_INFO,
					      (uintptr_t)attribute.valp - (uintptr_t)info);
	unsigned form = attribute.form;
	switch (form) {
	case DW_FORM_addr:
		return (struct raw_value){ op_cursor_uint(&c, unit->address_size), form };
	case DW_FORM_addrx:
	case DW_FORM_GNU_addr_index:
		return (struct raw_value){ indexed_address(unit, op_cursor_varint(&c)),
					   DW_FORM_addr };
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
		return (struct raw_value){
			indexed_address(unit, op_cursor_uint(&c, form - DW_FORM_addrx1 + 1)),
			DW_FORM_addr
		};
	case DW_FORM_sec_offset:
		return (struct raw_value){ op_cursor_uint(&c, unit->offset_size), form };
	case DW_FORM_rnglistx:
		return (struct raw_value){ op_cursor_varint(&c), form };
	default:
		attribute.code = DW_AT_const_value; // Or libdw checks it against a section.
		Dwarf_Word number = 0;
		bool known = dwarf_formudata(&attribute, &number) == 0;
		return (struct raw_value){ number, known ? form : 0 };
	}
}

bool op_die_offset(const struct op_unit_addresses *unit, Dwarf_Die *die, unsigned name,
		   uint64_t *ret)
{
	struct raw_value value = raw_value(unit, die, name);
	*ret = value.number;
	return value.form;
}

struct op_unit_addresses op_unit_addresses_of(const struct op_dwarf_file *file, Dwarf_Die *die)
{
	struct op_unit_addresses unit = { file, file };
	dwarf_cu_info(die->cu, &unit.version, NULL, NULL, NULL, NULL, &unit.address_size,
		      &unit.offset_size);
	unit.address_size = unit.address_size == 4 ? 4 : 8;
	unit.offset_size = unit.offset_size == 8 ? 8 : 4;
	unit.addr_base =
		raw_value(&unit, die, unit.version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base)
			.number;
	unit.rnglists_base = raw_value(&unit, die, DW_AT_rnglists_base).number;
	unit.base = raw_value(&unit, die, DW_AT_low_pc).number;
	return unit;
}

struct op_unit_addresses op_unit_addresses_split(struct op_unit_addresses unit, Dwarf_Die *skeleton,
						 const struct op_dwarf_file *split)
{
	unit.ranges_base = raw_value(&unit, skeleton, DW_AT_GNU_ranges_base).number;
	unit.rnglists_base = unit.offset_size == 8 ? 20 : 12; // Just after the section's header.
	unit.own = split;
	return unit;
}

static void add_range(struct op_code_ranges *ranges, uint64_t start, uint64_t end)
{
	if (start < end)
		op_vec_push(ranges, { start, end });
}

// DWARF 2 to 4: pairs of offsets, up to one of zeros. All ones announces a new base.
static void read_pairs(const struct op_unit_addresses *unit, uint64_t offset,
		       struct op_code_ranges *ranges)
{
	struct op_cursor c =
		op_dwarf_file_at(unit->linked, OP_DEBUG_RANGES, unit->ranges_base + offset);
	for (uint64_t base = unit->base;;) {
		uint64_t start = op_cursor_uint(&c, unit->address_size);
		uint64_t end = op_cursor_uint(&c, unit->address_size);
		if (!start && !end)
			return;
		if (start == UINT64_MAX >> (64 - 8 * unit->address_size))
			base = end;
		else
			add_range(ranges, base + start, base + end);
	}
}

static uint64_t read_address(const struct op_unit_addresses *unit, struct op_cursor *c,
			     bool indexed)
{
	return indexed ? indexed_address(unit, op_cursor_varint(c))
		       : op_cursor_uint(c, unit->address_size);
}

// DWARF 5: entries that each start with their kind.
static void read_entries(const struct op_unit_addresses *unit, uint64_t offset,
			 struct op_code_ranges *ranges)
{
	struct op_cursor c = op_dwarf_file_at(unit->own, OP_DEBUG_RNGLISTS, offset);
	bool discarded = false;
	for (uint64_t base = unit->base;;) {
		uint8_t kind = op_cursor_u8(&c);
		bool indexed = kind < DW_RLE_offset_pair;
		if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length)
			return;
		uint64_t start = kind == DW_RLE_offset_pair ? base + op_cursor_varint(&c)
							    : read_address(unit, &c, indexed);
		if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
			base = start;
			discarded = base == 0;
		} else if (kind == DW_RLE_offset_pair) {
			add_range(ranges, discarded ? 0 : start, base + op_cursor_varint(&c));
		} else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length) {
			add_range(ranges, start, start + op_cursor_varint(&c));
		} else {
			add_range(ranges, start, read_address(unit, &c, indexed));
		}
	}
}

static uint64_t list_offset(const struct op_unit_addresses *unit, struct raw_value list)
{
	if (list.form != DW_FORM_rnglistx)
		return list.number;
	struct op_cursor c = op_dwarf_file_at(unit->own, OP_DEBUG_RNGLISTS, unit->rnglists_base);
	op_cursor_array(&c, list.number, unit->offset_size);
	uint64_t offset = unit->rnglists_base + op_cursor_uint(&c, unit->offset_size);
	return c.overrun ? UINT64_MAX : offset;
}

void op_die_ranges(const struct op_unit_addresses *unit, Dwarf_Die *die,
		   struct op_code_ranges *ranges)
{
	ranges->len = 0;
	if (dwarf_hasattr(die, DW_AT_high_pc)) {
		struct raw_value low = raw_value(unit, die, DW_AT_low_pc);
		struct raw_value high = raw_value(unit, die, DW_AT_high_pc);
		if (low.form == DW_FORM_addr)
			add_range(ranges, low.number,
				  high.number + (high.form == DW_FORM_addr ? 0 : low.number));
	} else if (dwarf_hasattr(die, DW_AT_ranges)) {
		struct raw_value list = raw_value(unit, die, DW_AT_ranges);
		if (list.form && unit->version >= 5)
			read_entries(unit, list_offset(unit, list), ranges);
		else if (list.form)
			read_pairs(unit, list.number, ranges);
	}
}
