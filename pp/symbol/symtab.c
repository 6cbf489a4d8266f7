// One image's names and lines. Each source is read when a question first needs it.
#include "libop/base/text.h"
#include "libop/unwind/cfi.h"
#include "pp/symbol/internal.h"

bool op_symtab_open(struct op_symtab *table, const char *path)
{
	op_auto(op_error) err = op_objfile_open(path, &table->file);
	if (err)
		op_symbolizer_warn(table->owner, "%s; its samples have no names",
				   op_error_message(err));
	return !err;
}

void op_symtab_close(struct op_symtab *table)
{
	op_functions_free(&table->functions);
	op_objfile_free(op_steal(&table->unpacked));
	op_objfile_free(op_steal(&table->debug));
	op_objfile_free(op_steal(&table->file));
}

void op_symtab_free(struct op_symtab *table)
{
	op_dwarf_free(table->dwarf);
	op_cfi_free(table->cfi);
	op_go_symbols_free(table->go);
	op_symtab_close(table);
	op_functions_free(&table->plt);
	op_functions_free(&table->labels);
	op_vec_free(&table->line_labels);
	op_vec_free(&table->line_guide.firsts);
	op_carried_free(&table->carried);
	op_strings_free(&table->held);
	op_each(names, &table->folded)
		op_vec_free(&names->value);
	op_map_free(&table->folded);
	op_each(symbol, &table->listed)
		free(symbol->value);
	op_map_free(&table->listed);
	op_pool_free(&table->names);
	free(table);
}

struct op_wanted op_image_wanted(const struct op_image *image, const char *path)
{
	return (struct op_wanted){ .path = path && path[0] == '/' ? path : image->name,
				   .build_id = image->build_id,
				   .digest = image->digest,
				   .padded_id = image->flags & OP_IMAGE_PADDED_ID };
}

static struct op_objfile *file_of(struct op_symtab *table)
{
	void (*find_file)(struct op_symtab *) = op_steal(&table->find_file);
	if (find_file)
		find_file(table);
	return table->file;
}

static struct op_objfile *debug_file_of(struct op_symtab *table)
{
	struct op_objfile *file = file_of(table);
	if (!file || table->debug_sought ||
	    (op_objfile_has_full_table(file) && op_objfile_has_lines(file)))
		return table->debug;
	table->debug_sought = true;

	const struct op_image *image = &table->image;
	struct op_wanted wanted = op_image_wanted(
		&table->image, image->kind == OP_IMAGE_FILE ? image->name : image->alias);
	wanted.build_id = file->build_id;
	wanted.padded_id = false;
	op_autofree char *path = op_finder_debug_file(table->owner->finder, &wanted, file->path);
	op_auto(op_error) err = path ? op_objfile_open(path, &table->debug) : NULL;
	if (err)
		op_symbolizer_warn(table->owner, "%s", op_error_message(err));
	return table->debug;
}

// "strip --discard-all" leaves a table, but no static function in it.
static bool has_locals(const struct op_raw_symbols *raw)
{
	op_each(symbol, raw)
		if (symbol->binding == OP_BINDING_LOCAL)
			return true;
	return false;
}

static void read_debug_symbols(struct op_symtab *table, struct op_raw_symbols *raw)
{
	size_t first = raw->len;
	op_symbols_read(table->debug, SHT_SYMTAB, &table->names, raw);
	uint64_t bias = op_objfile_bias(table->file, table->debug);
	for (size_t i = first; i < raw->len; i++) {
		raw->at[i].address -= bias;
		raw->at[i].section_end -= bias;
	}
}

// A debug file may have few symbols or none, so it adds to what the binary has and hides nothing.
static void read_symbols(struct op_symtab *table, bool legacy, struct op_raw_symbols *raw)
{
	op_symbols_read(table->file, SHT_SYMTAB, &table->names, raw);
	if (has_locals(raw) && !legacy)
		return;
	if (debug_file_of(table))
		read_debug_symbols(table, raw);
	if (legacy)
		return;
	op_symbols_read(table->file, SHT_DYNSYM, &table->names, raw);
	if (!table->debug || !op_objfile_has_lines(table->debug) || !has_locals(raw))
		table->unpacked = op_objfile_unpack_symbols(table->file);
	if (table->unpacked)
		op_symbols_read(table->unpacked, SHT_SYMTAB, &table->names, raw);
}

const struct op_functions *op_symtab_functions(struct op_symtab *table)
{
	if (file_of(table) && !table->functions_read) {
		bool legacy = table->image.flags & OP_IMAGE_LEGACY;
		op_autovec struct op_raw_symbols raw = { 0 };
		read_symbols(table, legacy, &raw);
		op_functions_choose(&table->functions, &raw,
				    legacy ? OP_RULES_LEGACY : OP_RULES_SIZED);
		table->functions_read = true;
	}
	return &table->functions;
}

struct label_key {
	uint64_t address;
	uint64_t name; // The interned string's address.
};

static uint64_t address_in_file(const struct op_symtab *table, uint64_t offset)
{
	uint64_t address = offset + table->bias;
	if (table->by_segment && table->file)
		op_objfile_address(table->file, offset, &address);
	return address;
}

void op_symtab_add_labels(struct op_symtab *table, const struct op_u32s *labels)
{
	// Merged profiles may give one function several sizes: it must stay one function.
	op_automap struct OP_MAP(struct label_key, bool) seen = { 0 };
	op_each(index, labels) {
		const struct op_label *label = &table->owner->profile->labels.at[*index].key;
		if (label->kind != OP_LABEL_RECORDED)
			continue;
		uint64_t start = address_in_file(table, label->offset);
		uint64_t end = op_span_end(start, label->size);
		if (label->file)
			op_spans_add(&table->line_labels, start, end, *index);
		if (!label->name)
			continue;
		uint32_t id =
			op_map_intern(&seen, (struct label_key){ start, (uintptr_t)label->name });
		if (id == table->labels.symbols.len)
			op_vec_push(&table->labels.symbols,
				    (struct op_symbol){ label->name, start });
		struct op_symbol *symbol = &table->labels.symbols.at[id];
		symbol->size = OP_MAX(symbol->size, end - start);
		op_spans_add(&table->labels.spans, start, end, id);
	}
	op_spans_index(&table->labels.spans);
	op_span_guide_build(&table->labels.guide, &table->labels.spans);
	op_spans_index(&table->line_labels);
	op_span_guide_build(&table->line_guide, &table->line_labels);
}

static struct op_go_symbols *go_of(struct op_symtab *table)
{
	if (!table->go_read && file_of(table) && !(table->image.flags & OP_IMAGE_LEGACY))
		table->go = op_go_symbols_open(
			(struct op_bytes){ table->file->data, table->file->size });
	table->go_read = true;
	return table->go;
}

const char *op_symtab_path(struct op_symtab *table)
{
	return file_of(table) ? table->file->path : NULL;
}

const char *op_symtab_debug_path(struct op_symtab *table)
{
	return debug_file_of(table) ? table->debug->path : NULL;
}

uint64_t op_symtab_address(struct op_symtab *table, uint64_t offset)
{
	const uint64_t *carried = op_map_find(&table->carried.addresses, offset);
	if (carried)
		return *carried;
	while (table->held.len) {
		op_autofree char *warning = table->held.at[--table->held.len];
		op_symbolizer_warn(table->owner, "%s", warning);
	}
	return address_in_file(table, offset);
}

static const struct op_carried_place *carried_at(const struct op_symtab *table, uint64_t address)
{
	return op_map_find(&table->carried.places, address);
}

// The kernel spells a module's name with '_' where its file has '-'.
static bool is_module_named(const struct op_image *image, const char *module)
{
	const char *name = image->name + (image->name[0] == '[');
	while (*module && (*name == *module || (*name == '-' && *module == '_')))
		name++, module++;
	return !*module && (*name == ']' || !*name);
}

// Modules move apart from the kernel: another boot's list has other code at their addresses.
static bool belongs(const struct op_symtab *table, const struct op_ksymbol *symbol)
{
	if (table->image.kind == OP_IMAGE_MODULE)
		return symbol->module && (op_streq(symbol->module, "bpf") ||
					  is_module_named(&table->image, symbol->module));
	return !symbol->module || table->image.kind != OP_IMAGE_KERNEL ||
	       table->bias + table->list_bias == table->image.start;
}

static const struct op_symbol *find_listed(struct op_symtab *table, uint64_t address)
{
	struct op_ksymbol found;
	if (!table->list || !op_kallsyms_find(table->list, address + table->list_bias, &found) ||
	    !belongs(table, &found))
		return NULL;
	struct op_symbol **symbol = op_map_slot(&table->listed, found.start);
	if (!*symbol) {
		*symbol = op_new(struct op_symbol);
		**symbol = (struct op_symbol){ found.name, found.start - table->list_bias,
					       found.size };
	}
	return *symbol;
}

// Naming stubs means reading every relocation, so it waits until one is hit.
static const struct op_symbol *find_stub(struct op_symtab *table, uint64_t address)
{
	const struct op_section *code =
		table->file ? op_objfile_code_at(table->file, address) : NULL;
	if (!code || !op_objfile_may_hold_stubs(table->file, code))
		return NULL;
	if ((table->image.flags & OP_IMAGE_LEGACY) && !table->functions.symbols.len)
		return NULL; // OProfile shows a stripped file as one row.
	if (!table->plt_read)
		op_functions_of_plt(&table->plt, table->file, &table->functions, &table->names);
	table->plt_read = true;
	return op_functions_find(&table->plt, address);
}

const struct op_symbol *op_symtab_find(struct op_symtab *table, uint64_t address)
{
	const struct op_symbol *carried = op_carried_function(&table->carried, address);
	if (carried && carried->name)
		return carried;
	if (carried_at(table, address))
		return NULL;
	return op_functions_find(&table->labels, address)
		       ?: find_listed(table, address)
		       ?: op_functions_find(op_symtab_functions(table), address)
		       ?: op_go_symbols_find(go_of(table), address)
		       ?: find_stub(table, address);
}

bool op_symtab_unwind_start(struct op_symtab *table, uint64_t address, uint64_t *start)
{
	if (carried_at(table, address)) {
		const struct op_symbol *carried = op_carried_function(&table->carried, address);
		*start = carried ? carried->address : 0;
		return carried;
	}
	if (!table->cfi_read && file_of(table))
		table->cfi = op_cfi_parse(table->file->data, table->file->size);
	table->cfi_read = true;
	return op_cfi_function(table->cfi, address, start);
}

static const struct op_symbol *find_function(void *table, uint64_t address)
{
	return op_functions_find(op_symtab_functions(table), address);
}

static void open_dwarf(struct op_symtab *table, struct op_objfile *object)
{
	if (!object || !op_objfile_has_lines(object))
		return;
	const struct op_dwarf_source source = {
		.object = object,
		.bias = op_objfile_bias(table->file, object),
		.recorded_path = table->image.kind == OP_IMAGE_FILE ? table->image.name : NULL,
		.finder = table->owner->finder,
		.find_symbol = find_function,
		.context = table,
	};
	op_auto(op_error) err = op_dwarf_open(&source, &table->dwarf);
	if (err)
		op_symbolizer_warn(table->owner, "%s; it gives no lines or inlined calls",
				   op_error_message(err));
}

struct op_dwarf *op_symtab_dwarf(struct op_symtab *table)
{
	if (!table->dwarf_opened) {
		open_dwarf(table, file_of(table));
		if (!table->dwarf)
			open_dwarf(table, debug_file_of(table));
		table->dwarf_opened = true;
	}
	return table->dwarf;
}

uint32_t op_symtab_first_line(struct op_symtab *table, uint64_t address)
{
	return op_symtab_dwarf(table) ? op_dwarf_first_line(table->dwarf, address) : 0;
}

// A name can say that it is one of several. A line has no room for that.
static void warn_of_folded_lines(struct op_symtab *table, uint64_t address)
{
	if (table->warned_of_folding || table->image.kind != OP_IMAGE_FILE)
		return;
	const struct op_symbol *symbol = find_function(table, address);
	if (!symbol || !op_symtab_folded(table, symbol)->len)
		return;
	op_autofree char *name = op_symtab_function_name(table, symbol, OP_DEMANGLE_NORMAL);
	op_symbolizer_warn(
		table->owner,
		"%s: identical functions were folded into one, such as %.200s; the lines "
		"shown for them may be those of another",
		table->image.name, name);
	table->warned_of_folding = true;
}

struct op_location op_symtab_locate(struct op_symtab *table, uint64_t address)
{
	const struct op_carried_place *carried = carried_at(table, address);
	if (carried)
		return carried->location;
	uint32_t index = op_spans_find_guided(&table->line_labels, &table->line_guide, address);
	if (index != OP_NO_ITEM) {
		const struct op_label *label = &table->owner->profile->labels.at[index].key;
		return (struct op_location){ label->file, label->line };
	}
	struct op_location in_go = op_go_symbols_locate(go_of(table), address);
	if (in_go.file)
		return in_go;
	if (!op_symtab_dwarf(table))
		return (struct op_location){ 0 };
	warn_of_folded_lines(table, address);
	return op_dwarf_locate(table->dwarf, address);
}

void op_symtab_inlined(struct op_symtab *table, uint64_t address, struct op_inlined_calls *calls)
{
	const struct op_carried_place *carried = carried_at(table, address);
	if (carried) {
		op_each(call, &carried->inlined)
			op_vec_push(calls, *call);
		return;
	}
	if (!op_go_symbols_inlined(go_of(table), address, calls) && op_symtab_dwarf(table))
		op_dwarf_inlined(table->dwarf, address, calls);
}

const uint8_t *op_symtab_code(struct op_symtab *table, const struct op_symbol *symbol)
{
	return file_of(table) ? op_objfile_code(table->file, symbol->address, symbol->size) : NULL;
}

const struct op_objfile *op_symtab_object(struct op_symtab *table)
{
	return file_of(table);
}

const struct op_objfile *op_symtab_full_table(struct op_symtab *table)
{
	if (file_of(table) && op_objfile_has_full_table(table->file))
		return table->file;
	return debug_file_of(table) && op_objfile_has_full_table(table->debug) ? table->debug
									       : NULL;
}
