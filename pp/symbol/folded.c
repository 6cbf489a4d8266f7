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

// Beyond this size of compressed .debug_info, inflating it would slow a report of names alone.
#define MAX_COMPRESSED_INFO (2u << 20)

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

static const char *source_name(struct op_symtab *table, const char *name)
{
	op_autofree char *stem = *name ? stem_of(name) : op_strdup("");
	op_autofree char *plain = op_demangle(stem, OP_DEMANGLE_NORMAL);
	return op_pool_intern(&table->names, plain);
}

// A constructor's variants, or a Rust function's instances, demangle to one name.
static void list_source_names(struct op_symtab *table, const struct op_raw_symbols *aliases,
			      struct source_names *names)
{
	op_each(alias, aliases) {
		if (!alias->is_function || alias->is_indirect || !alias->size)
			continue;
		const struct op_raw_symbol **first =
			op_map_slot(names, source_name(table, alias->name));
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
			"%s: %s shares its address with %s. Without full debug information, "
			"aliases cannot be told from functions that the linker folded, so "
			"such samples may belong to either",
			table->image.name, names->at[0].key, names->at[i].key);
		table->warned_of_folding = true;
	}
}

static bool is_reserved(const char *name)
{
	return name[0] == '_' && !is_mangled(name);
}

// With link-time optimisation, a static function may be hidden under a name such as "f.lto_priv.0".
static bool is_static(const struct op_raw_symbol *symbol)
{
	return symbol->binding == OP_BINDING_LOCAL &&
	       (!symbol->was_hidden || strchr(symbol->name, '.'));
}

// gcc gives one address only to functions whose addresses nobody can compare: static ones, and
// some of C++'s. The C library's own aliases have reserved names.
static bool gcc_may_have_folded(const struct source_names *names)
{
	const struct op_raw_symbol *first = NULL;
	op_each(name, names) {
		const struct op_raw_symbol *other = name->value;
		if (is_reserved(other->name))
			continue;
		if (first && !look_like_aliases(first, other) &&
		    (is_static(first) || is_static(other) || is_mangled(other->name)))
			return true;
		first = first ?: other;
	}
	return false;
}

// "clang -gline-tables-only" defines few functions, but each still has its own run of lines.
static void find_by_lines(struct op_dwarf *dwarf, const struct source_names *names,
			  struct op_symbol_names *folded)
{
	const struct op_raw_symbol *first = names->at[0].value;
	if (op_dwarf_count_sequences(dwarf, first->address) < 2)
		return;
	folded->len = 0;
	op_each(name, names)
		if (name->value == first || !look_like_aliases(first, name->value))
			op_vec_push(folded, name->value->name);
}

static void find_among_symbols(struct op_symtab *table, const struct op_symbol *symbol,
			       const struct source_names *names, struct op_symbol_names *folded)
{
	// Nobody writes aliases of mangled names, and such programs have the most DWARF to search.
	bool linker_folds = op_objfile_linker_can_fold(table->file) ||
			    (table->debug && op_objfile_linker_can_fold(table->debug));
	bool all_mangled = true;
	op_each(name, names)
		all_mangled &= is_mangled(name->value->name);
	if (linker_folds && all_mangled) {
		op_each(name, names)
			op_vec_push(folded, name->value->name);
		return;
	}
	// That leaves what gcc folds within a unit. A debug file is opened only on a sign of it:
	// every profile has samples in glibc's aliases.
	if (!linker_folds && !op_objfile_has_lines(table->file) && !gcc_may_have_folded(names))
		return;
	struct op_dwarf *dwarf = op_symtab_dwarf(table);
	if (dwarf && op_dwarf_covers(dwarf, symbol->address)) {
		op_each(name, names) {
			op_autofree char *stem = stem_of(name->value->name);
			if (op_dwarf_defines(dwarf, stem, symbol->address, linker_folds))
				op_vec_push(folded, name->value->name);
		}
		if (linker_folds && folded->len < 2)
			find_by_lines(dwarf, names, folded);
	}
	if (linker_folds && !folded->len)
		warn_if_doubtful(table, names);
	if (folded->len < 2)
		folded->len = 0;
}

static bool is_slow_to_open(const struct op_objfile *object)
{
	GElf_Shdr header;
	bool compressed =
		op_elf_section_named(object->elf, ".debug_info", &header)
			? header.sh_flags & SHF_COMPRESSED
			: op_elf_section_named(object->elf, ".zdebug_info", &header) != NULL;
	return compressed && header.sh_size > MAX_COMPRESSED_INFO;
}

// Every unit that uses an inline function or a template claims the one copy that gold kept.
static bool may_be_in_many_units(const char *name)
{
	return (is_mangled(name) || is_allocation_operator(name)) && !op_text_after(name, "_ZL") &&
	       !strstr(name, "_GLOBAL__N_");
}

// gold drops the symbol of a static function that it folds, but points its DWARF at the kept copy.
static void find_without_symbols(struct op_symtab *table, const struct op_symbol *symbol,
				 struct op_symbol_names *folded)
{
	if (!table->file->linked_by_gold ||
	    is_slow_to_open(op_symtab_debug_path(table) ? table->debug : table->file))
		return;
	struct op_dwarf *dwarf = op_symtab_dwarf(table);
	op_autovec struct op_symbol_names defined = { 0 };
	if (!dwarf ||
	    !op_dwarf_copies(dwarf, symbol->address, !may_be_in_many_units(symbol->name), &defined))
		return;
	if (defined.len < 2) {
		op_vec_push(folded, symbol->name);
		op_vec_push(folded, "another function");
		return;
	}
	const char *own = source_name(table, symbol->name);
	op_automap struct OP_MAP(const char *, bool) seen = { 0 };
	op_each(name, &defined) {
		const char *plain = source_name(table, *name);
		size_t known = seen.len;
		if (op_map_intern(&seen, plain) < known)
			continue;
		if (op_streq(plain, own))
			*op_vec_splice(folded, 0, 0, 1) = symbol->name;
		else
			op_vec_push(folded, *name);
	}
	if (folded->len < 2)
		folded->len = 0;
}

static void find_folded(struct op_symtab *table, const struct op_symbol *symbol,
			struct op_symbol_names *folded)
{
	const struct op_raw_symbols aliases = op_functions_aliases(&table->functions, symbol);
	op_automap struct source_names names = { 0 };
	list_source_names(table, &aliases, &names);
	if (names.len > 1)
		find_among_symbols(table, symbol, &names, folded);
	if (!folded->len)
		find_without_symbols(table, symbol, folded);
}

const struct op_symbol_names *op_symtab_folded(struct op_symtab *table,
					       const struct op_symbol *symbol)
{
	static const struct op_symbol_names none = { 0 };
	if (table->image.kind != OP_IMAGE_FILE || (table->image.flags & OP_IMAGE_LEGACY) ||
	    !op_functions_find(&table->functions, symbol->address))
		return &none;
	if (!table->file->linked_by_gold && !op_functions_aliases(&table->functions, symbol).len)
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
