/*
 * g++ writes no mangled name for a function of internal linkage: a static one, one in an
 * anonymous namespace, a lambda, or a template of one of those. Its DIE says only "run". The rest
 * is put together from the DIEs around its declaration and from the types of its parameters, and
 * spelled as the demangler would, so that an inlined copy and a called one get the same name.
 */
#include "pp/symbol/dwarf/qualify.h"

#include <dwarf.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "pp/symbol/demangle.h"
#include "pp/symbol/dwarf/die.h"

/** How many DIEs one name may be made from. Damaged references can go round in a circle. */
#define MAX_STEPS 1000

/** Where gcc's name for a type is not the demangler's. */
static const char *const type_spellings[][2] = {
	{ "short int", "short" },
	{ "short unsigned int", "unsigned short" },
	{ "long int", "long" },
	{ "long unsigned int", "unsigned long" },
	{ "long long int", "long long" },
	{ "long long unsigned int", "unsigned long long" },
	{ "__int128 unsigned", "unsigned __int128" },
};

/** What follows the type that a DIE of this kind modifies. */
static const char *const modifiers[] = {
	[DW_TAG_pointer_type] = "*",
	[DW_TAG_reference_type] = "&",
	[DW_TAG_rvalue_reference_type] = "&&",
	[DW_TAG_const_type] = " const",
	[DW_TAG_volatile_type] = " volatile",
	[DW_TAG_restrict_type] = "",
	[DW_TAG_array_type] = " []",
	[DW_TAG_ptr_to_member_type] = " ::*",
	[DW_TAG_typedef] = "",
};

struct speller {
	struct op_qualifier *qualifier;
	struct op_buffer text;
	unsigned steps;
};

static bool is_class(int tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

// NOLINTBEGIN(misc-no-recursion): DIEs are a tree.

/** DIEs have no link to their parents. But each lies between its parent and that one's sibling. */
static void list_scopes(struct op_unit_scopes *scopes, Dwarf_Die *parent, uint64_t end,
			unsigned depth)
{
	Dwarf_Die die, next;
	for (bool more = depth < OP_MAX_DIE_DEPTH && dwarf_child(parent, &next) == 0; more;) {
		die = next;
		more = dwarf_siblingof(&die, &next) == 0;
		int tag = dwarf_haschildren(&die) > 0 ? dwarf_tag(&die) : 0;
		bool named = tag == DW_TAG_namespace || tag == DW_TAG_subprogram || is_class(tag);
		if (!named && tag != DW_TAG_lexical_block)
			continue;
		uint64_t own_end = more ? dwarf_dieoffset(&next) : end;
		if (named) {
			op_spans_add(&scopes->spans, dwarf_dieoffset(&die) + 1, own_end,
				     scopes->dies.len);
			op_vec_push(&scopes->dies, die);
		}
		list_scopes(scopes, &die, own_end, depth + 1);
	}
}

static bool find_scope(struct op_qualifier *qualifier, Dwarf_Die *die, Dwarf_Die *ret)
{
	size_t known = qualifier->units.len;
	struct op_unit_scopes *scopes = op_map_slot(&qualifier->units, (uintptr_t)die->cu);
	Dwarf_Die unit;
	if (qualifier->units.len > known && dwarf_diecu(die, &unit, NULL, NULL)) {
		list_scopes(scopes, &unit, UINT64_MAX, 0);
		op_spans_index(&scopes->spans);
	}
	uint32_t index = op_spans_find(&scopes->spans, dwarf_dieoffset(die));
	if (index != OP_NO_ITEM)
		*ret = scopes->dies.at[index];
	return index != OP_NO_ITEM;
}

static Dwarf_Die declaration_of(Dwarf_Die die, unsigned *steps)
{
	while (++*steps < MAX_STEPS && op_die_to_origin(&die))
		;
	return die;
}

static void add(struct speller *speller, const char *text)
{
	if (speller->text.len < OP_MAX_DEMANGLED_SIZE)
		op_buffer_add(&speller->text, text, OP_MIN(strlen(text), OP_MAX_DEMANGLED_SIZE));
}

static void add_qualified(struct speller *speller, Dwarf_Die die);
static void add_parameters(struct speller *speller, Dwarf_Die function);

static void add_type_of(struct speller *speller, Dwarf_Die user, bool is_parameter);

static void add_type(struct speller *speller, Dwarf_Die type, bool is_parameter)
{
	unsigned tag = (unsigned)dwarf_tag(&type);
	Dwarf_Die target;
	bool has_target = op_die_follow(&type, DW_AT_type, &target);
	bool is_qualifier = tag == DW_TAG_const_type || tag == DW_TAG_volatile_type;
	if (tag == DW_TAG_typedef && has_target && is_class(dwarf_tag(&target)) &&
	    !op_die_string(&target, DW_AT_name)) {
		add_qualified(speller, type); // The only name that the class has.
		return;
	}
	if (tag == DW_TAG_pointer_type && has_target &&
	    dwarf_tag(&target) == DW_TAG_subroutine_type) {
		add_type_of(speller, target, false);
		add(speller, " (*)");
		add_parameters(speller, target);
	} else if (tag == DW_TAG_subroutine_type) {
		add_type_of(speller, type, false);
		add(speller, " ");
		add_parameters(speller, type);
	} else if (tag < OP_ARRAY_LEN(modifiers) && modifiers[tag]) {
		// A parameter's own const is no part of the function's type.
		bool dropped = is_parameter && (is_qualifier || !*modifiers[tag]);
		add_type_of(speller, type, dropped);
		add(speller, dropped ? "" : modifiers[tag]);
	} else if (tag == DW_TAG_base_type) {
		const char *name = op_die_string(&type, DW_AT_name) ?: "?";
		for (size_t i = 0; i < OP_ARRAY_LEN(type_spellings); i++)
			if (op_streq(name, type_spellings[i][0]))
				name = type_spellings[i][1];
		add(speller, name);
	} else {
		add_qualified(speller, type);
	}
}

static void add_type_of(struct speller *speller, Dwarf_Die user, bool is_parameter)
{
	Dwarf_Die type;
	if (!op_die_to_holder(&user, DW_AT_type))
		add(speller, "void");
	else if (++speller->steps < MAX_STEPS && op_die_follow(&user, DW_AT_type, &type))
		add_type(speller, type, is_parameter);
	else
		add(speller, "?");
}

// The type of "this" is a pointer to const, and may be const itself.
static bool points_to_const(Dwarf_Die self)
{
	if (!op_die_follow(&self, DW_AT_type, &self) ||
	    (dwarf_tag(&self) == DW_TAG_const_type && !op_die_follow(&self, DW_AT_type, &self)))
		return false;
	return op_die_follow(&self, DW_AT_type, &self) && dwarf_tag(&self) == DW_TAG_const_type;
}

struct parameter_list {
	size_t start; // In the text.
	bool is_const;
};

static void add_parameters_in(struct speller *speller, Dwarf_Die parent,
			      struct parameter_list *list)
{
	Dwarf_Die die;
	for (int end = dwarf_child(&parent, &die); !end && ++speller->steps < MAX_STEPS;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_GNU_formal_parameter_pack) {
			add_parameters_in(speller, die, list);
		} else if (tag == DW_TAG_formal_parameter &&
			   dwarf_hasattr(&die, DW_AT_artificial)) {
			list->is_const |= points_to_const(die);
		} else if (tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters) {
			add(speller, speller->text.len > list->start ? ", " : "");
			if (tag == DW_TAG_formal_parameter)
				add_type_of(speller, die, true);
			else
				add(speller, "...");
		}
	}
}

static void add_parameters(struct speller *speller, Dwarf_Die function)
{
	add(speller, "(");
	struct parameter_list list = { speller->text.len };
	add_parameters_in(speller, function, &list);
	add(speller, list.is_const ? ") const" : ")");
}

static bool is_closure(Dwarf_Die *class)
{
	Dwarf_Die member;
	for (int end = dwarf_child(class, &member); !end; end = dwarf_siblingof(&member, &member))
		if (op_text_after(op_die_string(&member, DW_AT_name) ?: "", "operator()"))
			return true;
	return false;
}

// The demangler numbers a function's lambdas, which DWARF does not. Their places tell them apart.
static void add_unnamed(struct speller *speller, Dwarf_Die die)
{
	if (dwarf_tag(&die) == DW_TAG_namespace) {
		add(speller, "(anonymous namespace)");
		return;
	}
	add(speller, is_closure(&die) ? "{lambda" : "{unnamed type");
	Dwarf_Die placed = die;
	for (int end = dwarf_hasattr(&die, DW_AT_decl_line) ? 0 : dwarf_child(&die, &placed);
	     !end && !dwarf_hasattr(&placed, DW_AT_decl_line);)
		end = dwarf_siblingof(&placed, &placed);
	unsigned line = (unsigned)op_die_number(&placed, DW_AT_decl_line);
	if (line)
		op_buffer_printf(&speller->text, " at %u:%u", line,
				 (unsigned)op_die_number(&placed, DW_AT_decl_column));
	add(speller, "}");
}

static void add_qualified(struct speller *speller, Dwarf_Die die)
{
	bool is_function = dwarf_tag(&die) == DW_TAG_subprogram;
	const char *mangled = is_function ? op_die_linkage_name(&die) : NULL;
	if (mangled) {
		op_autofree char *whole = op_demangle(mangled, OP_DEMANGLE_NORMAL);
		add(speller, whole);
		return;
	}
	const char *name = op_die_string(&die, DW_AT_name);
	die = declaration_of(die, &speller->steps);
	Dwarf_Die scope;
	bool has_scope = speller->steps < MAX_STEPS && find_scope(speller->qualifier, &die, &scope);
	// Only extern "C" functions and main() are external and yet have no mangled name.
	bool is_c = is_function && dwarf_hasattr(&die, DW_AT_external) &&
		    (!has_scope || dwarf_tag(&scope) == DW_TAG_namespace);
	if (has_scope && !is_c) {
		add_qualified(speller, scope);
		add(speller, "::");
	}
	if (name)
		add(speller, name);
	else
		add_unnamed(speller, die);
	if (is_function && !is_c)
		add_parameters(speller, die);
}

// NOLINTEND(misc-no-recursion)

/** The language of the nearest unit that states one: those that dwz makes do not. */
static bool is_cxx(const Dwarf_Die *die)
{
	Dwarf_Die at = *die, unit;
	uint64_t language = 0;
	unsigned steps = 0;
	do {
		if (dwarf_diecu(&at, &unit, NULL, NULL))
			language = op_die_number(&unit, DW_AT_language) ?: language;
	} while (++steps < MAX_STEPS && op_die_to_origin(&at));
	enum {
		CXX_17 = 0x2a,
		CXX_20 = 0x2b,
		CXX_23 = 0x3a
	}; // Newer than Debian 12's dwarf.h.
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == CXX_17 || language == CXX_20 || language == CXX_23;
}

const char *op_qualifier_name(struct op_qualifier *qualifier, const Dwarf_Die *die)
{
	const char *name = op_die_linkage_name(die);
	if (name)
		return name;
	name = op_die_string(die, DW_AT_name);
	if (!name || !is_cxx(die))
		return name;
	struct speller speller = { qualifier };
	Dwarf_Die declaration = declaration_of(*die, &speller.steps);
	const char **whole = op_map_slot(&qualifier->names, (uintptr_t)declaration.addr);
	if (!*whole) {
		add_qualified(&speller, declaration);
		*whole = op_pool_intern(&qualifier->pool, op_buffer_text(&speller.text));
		op_vec_free(&speller.text);
	}
	return *whole;
}

void op_qualifier_free(struct op_qualifier *qualifier)
{
	op_each(unit, &qualifier->units) {
		op_vec_free(&unit->value.dies);
		op_vec_free(&unit->value.spans);
	}
	op_map_free(&qualifier->units);
	op_map_free(&qualifier->names);
	op_pool_free(&qualifier->pool);
}
