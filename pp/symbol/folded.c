/*
 * Identical code folding: a linker or a compiler keeps one copy of functions that came out alike,
 * and gives its address to all their symbols. A sample there may belong to any of them.
 *
 * In a symbol table that looks just like aliases, which are names for one function and need no
 * mark. What tells them apart is that each folded function has a body in the source, and so a
 * definition in the DWARF. DWARF is slow to read, so it is asked only where cheaper signs fail.
 */
#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "pp/symbol/internal.h"

/** A name as the source has it, and the symbol that it came from. */
struct source_names OP_MAP(const char *, const struct op_raw_symbol *);

// Allocators make these aliases of one another by hand.
static bool is_allocation_operator(const char *name)
{
	return op_text_after(name, "_Znw") || op_text_after(name, "_Zna") ||
	       op_text_after(name, "_Zdl") || op_text_after(name, "_Zda");
}

static bool is_mangled(const char *name)
{
	return (op_text_after(name, "_Z") || op_text_after(name, "_R")) &&
	       !is_allocation_operator(name);
}

/** Without what compilers append, as in "f.constprop.0". Older Rust names have dots of their own.
 */
static char *stem_of(const char *name)
{
	const char *end =
		op_text_after(name, "_ZN") && strstr(name, "17h") ? strstr(name, "17h") : name + 1;
	return op_strndup(name, (size_t)(strchrnul(end, '.') - name));
}

// A constructor's variants, or a Rust function's instances, demangle to one name.
static void list_source_names(struct op_symtab *table, const struct op_raw_symbols *aliases,
			      struct source_names *names)
{
	op_each(alias, aliases) {
		if (!alias->is_function || alias->is_indirect || !alias->size)
			continue;
		op_autofree char *stem = stem_of(alias->name);
		op_autofree char *plain = op_demangle(stem, OP_DEMANGLE_NORMAL);
		const struct op_raw_symbol **first =
			op_map_slot(names, op_pool_intern(&table->names, plain));
		*first = *first ?: alias;
	}
}

// Aliases are usually weak, or spelled like their function: malloc and __libc_malloc.
static bool look_like_aliases(const struct op_raw_symbol *a, const struct op_raw_symbol *b)
{
	return (a->binding == OP_BINDING_WEAK) != (b->binding == OP_BINDING_WEAK) ||
	       a->is_obsolete || b->is_obsolete || a->size != b->size ||
	       (a->name[0] == '_' && strstr(a->name, b->name)) ||
	       (b->name[0] == '_' && strstr(b->name, a->name));
}

static void warn_if_doubtful(struct op_symtab *table, const struct source_names *names)
{
	for (size_t i = 1; i < names->len && !table->warned_of_folding; i++) {
		if (look_like_aliases(names->at[0].value, names->at[i].value))
			continue;
		op_symbolizer_warn(
			table->owner,
			"%s: %s shares its address with %s. Without debug information, "
			"aliases cannot be told from functions that the linker folded, so "
			"such samples may belong to either",
			table->image.name, names->at[0].key, names->at[i].key);
		table->warned_of_folding = true;
	}
}

static void find_folded(struct op_symtab *table, const struct op_symbol *symbol,
			struct op_symbol_names *folded)
{
	const struct op_raw_symbols aliases = op_functions_aliases(&table->functions, symbol);
	op_automap struct source_names names = { 0 };
	list_source_names(table, &aliases, &names);
	if (names.len < 2)
		return;

	// Nobody writes aliases of mangled names, and such programs have the most DWARF to search.
	bool linker_folds = op_objfile_linker_can_fold(table->file) ||
			    (table->debug && op_objfile_linker_can_fold(table->debug));
	bool all_mangled = true;
	op_each(name, &names)
		all_mangled &= is_mangled(name->value->name);
	if (linker_folds && all_mangled) {
		op_each(name, &names)
			op_vec_push(folded, name->value->name);
		return;
	}
	// That leaves what gcc folds within a unit. A system library's debug file is not opened for
	// so little: every profile has samples in glibc's aliases.
	if (!linker_folds && !op_objfile_has_lines(table->file))
		return;
	struct op_dwarf *dwarf = op_symtab_dwarf(table);
	if (!dwarf || !op_dwarf_covers(dwarf, symbol->address)) {
		if (linker_folds)
			warn_if_doubtful(table, &names);
		return;
	}
	op_each(name, &names) {
		op_autofree char *stem = stem_of(name->value->name);
		if (op_dwarf_defines(dwarf, stem, symbol->address, linker_folds))
			op_vec_push(folded, name->value->name);
	}
	if (folded->len < 2)
		folded->len = 0;
}

const struct op_symbol_names *op_symtab_folded(struct op_symtab *table,
					       const struct op_symbol *symbol)
{
	static const struct op_symbol_names none = { 0 };
	if (table->image.kind != OP_IMAGE_FILE || (table->image.flags & OP_IMAGE_LEGACY) ||
	    !op_functions_aliases(&table->functions, symbol).len)
		return &none;
	size_t known = table->folded.len;
	struct op_symbol_names *folded = op_map_slot(&table->folded, symbol->address);
	if (table->folded.len > known)
		find_folded(table, symbol, folded);
	return folded;
}

char *op_symtab_function_name(struct op_symtab *table, const struct op_symbol *symbol,
			      enum op_demangle mode)
{
	const struct op_symbol_names *folded = op_symtab_folded(table, symbol);
	if (!folded->len)
		return op_demangle(symbol->name, mode);
	op_autofree char *first = op_demangle(folded->at[0], mode);
	op_autofree char *second = op_demangle(folded->at[1], mode);
	return folded->len == 2
		       ? op_format("%s [or %s]", first, second)
		       : op_format("%s [or %s, or %zu more]", first, second, folded->len - 2);
}

bool op_symtab_is_named(struct op_symtab *table, const struct op_symbol *symbol, const char *name,
			enum op_demangle mode)
{
	op_each(folded, op_symtab_folded(table, symbol)) {
		op_autofree char *shown = op_demangle(*folded, mode);
		if (op_streq(name, *folded) || op_streq(name, shown))
			return true;
	}
	return op_streq(name, symbol->name);
}
