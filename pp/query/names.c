// Naming images, functions and frames, each at most once.
#include "pp/query/names.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

struct image_names {
	uint32_t canonical;
	bool stands_for_others;
	const char *label, *short_label;
	struct op_symtab *table;
};

struct function_key {
	uint64_t address; // For a runtime's function, that of its file's name.
	uint64_t name; // The raw name's address; 0 for a placeholder.
	uint64_t image;
};

// One file may be two images, under two paths, and then they may share its symbols.
struct symbol_key {
	uint64_t symbol; // Its address, or for a placeholder the table's.
	uint64_t image;
};

struct function_entry {
	struct op_function function;
	struct op_location location;
	bool located, judged, wanted;
};

struct op_names {
	struct op_pool pool;
	struct OP_VEC(struct image_names) images;
	struct OP_MAP(struct op_image,
		      uint32_t) alike; // From a likeness to its first image plus 1.
	uint32_t kernel; // What kernel threads are charged to, or OP_NONE.
	struct op_u32s
		frame_functions; // By frame: the function plus 1, or 0 until it is looked up.
	struct OP_MAP(struct symbol_key, uint32_t) seen; // The same, by symbol.
	struct OP_MAP(struct function_key, struct function_entry) functions;
};

// @image without the members that make no difference to a reader.
static struct op_image likeness(struct op_image image)
{
	bool is_file = image.kind == OP_IMAGE_FILE, legacy = image.flags & OP_IMAGE_LEGACY;
	bool is_region = image.kind == OP_IMAGE_ANON || image.kind == OP_IMAGE_VDSO;
	image.mtime = 0;
	image.anchor = NULL;
	image.flags &= OP_IMAGE_LEGACY;
	if (image.build_id)
		image.digest = NULL;
	if (!is_file || image.build_id || legacy)
		image.serial = 0;
	if (!is_region)
		image.start = image.end = 0;
	if (image.kind == OP_IMAGE_LANGUAGE)
		image.mode = OP_MODE_USER;
	return image;
}

struct op_names *op_names_new(void)
{
	struct op_names *names = op_new(struct op_names);
	names->kernel = OP_NONE;
	return names;
}

static void add_image(struct op_names *names, const struct op_profile *profile)
{
	uint32_t index = (uint32_t)names->images.len;
	const struct op_image *image = op_profile_image(profile, index);
	struct op_image key = likeness(*image);
	uint32_t *first = op_map_slot(&names->alike, key);
	// Builds that share a build-id stay apart where both are known to have other names.
	const char *digest = *first ? op_profile_image(profile, *first - 1)->digest : NULL;
	if (digest && image->digest && !op_streq(digest, image->digest)) {
		key.digest = image->digest;
		first = op_map_slot(&names->alike, key);
	}
	*first = *first ?: index + 1;
	op_vec_push(&names->images, { .canonical = *first - 1 });
	names->images.at[*first - 1].stands_for_others = *first - 1 != index;
	if (image->kind == OP_IMAGE_KERNEL && names->kernel == OP_NONE)
		names->kernel = index;
}

void op_names_update(struct op_names *names, const struct op_profile *profile,
		     const struct op_u32s *relabelled)
{
	while (names->images.len < profile->images.len)
		add_image(names, profile);
	op_each(image, relabelled)
		names->images.at[*image].table = NULL;
	if (relabelled->len) { // Functions point into the tables that were dropped.
		names->frame_functions.len = 0;
		op_map_clear(&names->seen);
		op_map_clear(&names->functions);
	}
	op_vec_extend(&names->frame_functions, profile->frames.len - names->frame_functions.len);
}

void op_names_free(struct op_names *names)
{
	op_pool_free(&names->pool);
	op_map_free(&names->seen);
	op_map_free(&names->functions);
	op_map_free(&names->alike);
	op_vec_free(&names->images);
	op_vec_free(&names->frame_functions);
	free(names);
}

uint32_t op_query_image(const struct op_query *query, uint32_t image)
{
	return query->names->images.at[image].canonical;
}

uint32_t op_query_program(const struct op_query *query, uint32_t task, uint32_t image)
{
	uint32_t app = op_profile_task(&query->profile, task)->app;
	if (app == OP_NONE && op_profile_image(&query->profile, image)->kind == OP_IMAGE_MODULE)
		app = query->names->kernel;
	return op_query_image(query, app == OP_NONE ? image : app);
}

uint32_t op_query_recorded_app(const struct op_query *query, uint32_t task, uint32_t image)
{
	uint32_t origin = op_profile_task(&query->profile, task)->origin;
	bool user = op_profile_image(&query->profile, image)->mode == OP_MODE_USER;
	unsigned separating = OP_SEPARATE_KERNEL | (user ? OP_SEPARATE_LIB : 0);
	return op_query_origin(query, origin)->separate & separating
		       ? op_query_program(query, task, image)
		       : op_query_image(query, image);
}

uint32_t op_query_app(const struct op_query *query, uint32_t task, uint32_t image)
{
	return query->options->merge & OP_MERGE_LIB ? op_query_image(query, image)
						    : op_query_recorded_app(query, task, image);
}

static char *make_label(const struct op_image *image)
{
	const char *name = image->alias ? image->alias : image->name ? image->name : "[unknown]";
	if ((image->kind == OP_IMAGE_ANON || image->kind == OP_IMAGE_VDSO) && image->end)
		return op_format("%s (tgid:%" PRIu32 " range:0x%" PRIx64 "-0x%" PRIx64 ")", name,
				 image->pid, image->start, image->end);
	return op_strdup(name);
}

const char *op_query_image_label(struct op_query *query, uint32_t image)
{
	struct image_names *names = &query->names->images.at[image];
	if (!names->label) {
		op_autofree char *label = make_label(op_profile_image(&query->profile, image));
		names->label = op_pool_intern(&query->names->pool, label);
		names->short_label = label[0] == '/' ? op_path_base(names->label) : names->label;
	}
	return names->label;
}

const char *op_query_image_title(struct op_query *query, uint32_t image, bool full)
{
	const char *label = op_query_image_label(query, image);
	const char *archive = query->sources.search.archive;
	if (!full)
		return query->names->images.at[image].short_label;
	op_autofree char *archived = archive ? op_path_join(archive, label) : NULL;
	return archived && op_path_exists(archived) ? op_pool_intern(&query->names->pool, archived)
						    : label;
}

struct op_symtab *op_query_symtab(struct op_query *query, uint32_t frame)
{
	uint32_t image = op_profile_frame(&query->profile, frame)->image;
	if (op_profile_image(&query->profile, image)->kind == OP_IMAGE_LANGUAGE)
		image = op_query_image(query, image); // The first has the labels for every mode.
	struct image_names *names = &query->names->images.at[image];
	if (!names->table)
		names->table = op_symbolizer_table(query->symbolizer, image);
	return names->table;
}

uint64_t op_query_address(struct op_query *query, uint32_t frame)
{
	return op_symtab_address(op_query_symtab(query, frame),
				 op_profile_frame(&query->profile, frame)->offset);
}

struct op_location op_query_location(struct op_query *query, uint32_t frame)
{
	return op_symtab_locate(op_query_symtab(query, frame), op_query_address(query, frame));
}

static struct op_location location_of(const struct op_function *function)
{
	return op_symtab_locate(function->table, function->symbol->address);
}

// A runtime has a symbol for each line of a function. That of the first line stands for them all.
static uint32_t add_language_function(struct op_names *names, struct op_function function)
{
	struct op_location at = location_of(&function);
	struct function_key key = { (uintptr_t)at.file, (uintptr_t)function.symbol->name,
				    function.image };
	struct function_entry *entry = op_map_slot(&names->functions, key);
	if (!entry->function.symbol || at.line < location_of(&entry->function).line)
		*entry = (struct function_entry){ function };
	return op_map_intern(&names->functions, key);
}

// Images that are alike have a symbol table each, so their functions meet by name and address.
static uint32_t add_function(struct op_query *query, struct op_function function)
{
	struct op_names *names = query->names;
	const struct op_image *image = op_profile_image(&query->profile, function.image);
	if (function.symbol && image->kind == OP_IMAGE_LANGUAGE)
		return add_language_function(names, function);
	struct function_key key = { .image = function.image };
	if (function.symbol) {
		const char *name = function.symbol->name;
		if (names->images.at[function.image].stands_for_others)
			name = op_pool_intern(&names->pool, name);
		// A method that was compiled twice is one function, unless its addresses are shown.
		bool by_name = image->kind == OP_IMAGE_ANON && !(image->flags & OP_IMAGE_LEGACY) &&
			       !(query->options->needs & OP_NEEDS_ADDRESS);
		key.address = by_name ? 0 : function.symbol->address;
		key.name = (uintptr_t)name;
	}
	size_t known = names->functions.len;
	uint32_t index = op_map_intern(&names->functions, key);
	if (index == known)
		names->functions.at[index].value.function = function;
	return index;
}

uint32_t op_query_function_at(struct op_query *query, uint32_t frame)
{
	struct op_names *names = query->names;
	if (names->frame_functions.at[frame])
		return names->frame_functions.at[frame] - 1;

	struct op_symtab *table = op_query_symtab(query, frame);
	const struct op_symbol *symbol = op_symtab_find(table, op_query_address(query, frame));
	uint32_t image = op_query_image(query, op_profile_frame(&query->profile, frame)->image);
	uint32_t *seen =
		op_map_slot(&names->seen, { (uintptr_t)symbol ?: (uintptr_t)table, image });
	if (!*seen)
		*seen = 1 + add_function(query, (struct op_function){ symbol, table, image, NULL });
	names->frame_functions.at[frame] = *seen;
	return *seen - 1;
}

const struct op_function *op_query_function(const struct op_query *query, uint32_t function)
{
	return &query->names->functions.at[function].value.function;
}

const char *op_query_demangle(struct op_query *query, const char *name)
{
	op_autofree char *readable = op_demangle(name, query->options->demangle);
	return op_pool_intern(&query->names->pool, readable);
}

const char *op_query_function_name(struct op_query *query, uint32_t function)
{
	struct op_function *entry = &query->names->functions.at[function].value.function;
	if (entry->symbol && !entry->name) {
		op_autofree char *name = op_symtab_function_name(entry->table, entry->symbol,
								 query->options->demangle);
		entry->name = op_pool_intern(&query->names->pool, name);
	}
	return entry->name;
}

const char *op_query_function_label(struct op_query *query, uint32_t function)
{
	const char *name = op_query_function_name(query, function);
	return name ? name : op_query_image_label(query, op_query_function(query, function)->image);
}

struct op_location op_query_function_location(struct op_query *query, uint32_t function)
{
	struct function_entry *entry = &query->names->functions.at[function].value;
	if (entry->function.symbol && !entry->located) {
		// Its first instruction may be one of an inlined function, from another file.
		op_autovec struct op_inlined_calls inlined = { 0 };
		op_symtab_inlined(entry->function.table, entry->function.symbol->address, &inlined);
		bool is_known = inlined.len && inlined.at->call_site.file;
		entry->location = is_known ? inlined.at->call_site : location_of(&entry->function);
	}
	entry->located = true;
	return entry->location;
}

bool op_query_function_is(struct op_query *query, uint32_t function, const char *name)
{
	const struct op_function *entry = op_query_function(query, function);
	if (entry->symbol &&
	    op_symtab_is_named(entry->table, entry->symbol, name, query->options->demangle))
		return true;
	const char *label = op_query_function_label(query, function);
	op_autofree char *as_shown = op_text_printable(label, "");
	return op_streq(name, label) || op_streq(name, as_shown);
}

static bool is_listed(struct op_query *query, const struct op_strings *list, uint32_t function)
{
	op_each(name, list)
		if (op_query_function_is(query, function, *name))
			return true;
	return false;
}

bool op_query_function_wanted(struct op_query *query, uint32_t function)
{
	const struct op_strings *included = &query->options->include_symbols;
	struct function_entry *entry = &query->names->functions.at[function].value;
	if (!entry->judged)
		entry->wanted = (!included->len || is_listed(query, included, function)) &&
				!is_listed(query, &query->options->exclude_symbols, function);
	entry->judged = true;
	return entry->wanted;
}
