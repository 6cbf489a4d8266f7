// Finding the files of OProfile's sessions, which know them only by path and modification time.
#include <fts.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/symbol/internal.h"

/** @path under the archive or else the root, or itself if there is neither; NULL if missing. */
static char *locate(const struct op_search_path *search, const char *path)
{
	const char *prefixes[] = { search->archive, search->root,
				   search->archive || search->root ? NULL : "" };
	for (size_t i = 0; i < OP_ARRAY_LEN(prefixes); i++) {
		if (!prefixes[i])
			continue;
		op_autofree char *inside = *prefixes[i] ? op_path_join(prefixes[i], path) : NULL;
		if (op_path_exists(inside ?: path))
			return op_path_resolve(inside ?: path);
	}
	return NULL;
}

// Two files of one name leave no way to choose, and are marked by NULL.
static void list_files(struct op_symbolizer *owner, char *dir)
{
	FTS *walk = fts_open((char *[]){ dir, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
			continue;
		op_autofree char *real =
			entry->fts_info == FTS_SL ? op_path_resolve(entry->fts_path) : NULL;
		const char *path = op_pool_intern(&owner->pool, real ?: entry->fts_path);
		const char *name = op_pool_intern(&owner->pool, entry->fts_name);
		const char **known = op_map_find(&owner->files_by_name, name);
		*op_map_slot(&owner->files_by_name, name) = !known || *known == path ? path : NULL;
	}
	if (walk)
		fts_close(walk);
}

static const char **search_by_name(struct op_symbolizer *owner, const char *name)
{
	const struct op_search_path *search = &owner->sources.search;
	for (size_t i = 0;
	     !owner->files_listed && search->image_path && i < search->image_path->len; i++) {
		const char *given = search->image_path->at[i];
		op_autofree char *dir = locate(search, given) ?: op_path_resolve(given);
		list_files(owner, dir);
	}
	owner->files_listed = true;

	const char **path = op_map_find(&owner->files_by_name, name);
	op_autofree char *module = op_format("%s.ko", name);
	path = path ?: op_map_find(&owner->files_by_name, module);
	for (char *at = module; (at = strchr(at, '_'));) // The kernel spells a file's '-' so.
		*at = '-';
	return path ?: op_map_find(&owner->files_by_name, module);
}

static bool open_recorded(struct op_symtab *table, const char *recorded)
{
	struct op_symbolizer *owner = table->owner;
	op_autofree char *located = locate(&owner->sources.search, recorded);
	const char **found = located ? NULL : search_by_name(owner, op_path_base(recorded));
	const char *path = found ? *found : located;
	if (!path) {
		op_symbolizer_warn(owner,
				   found ? "%s matches more than one file under --image-path."
					 : "%s could not be found.",
				   recorded);
		return false;
	}
	if (!op_symtab_open(table, path))
		return false;
	if (table->image.mtime && table->image.mtime != table->file->mtime)
		op_symbolizer_warn(owner,
				   "the last modified time of the binary file does not match that "
				   "of the sample file for %s, so its names may be wrong",
				   path);
	return true;
}

static void set_up_kernel(struct op_symtab *table)
{
	const char *vmlinux = table->owner->sources.vmlinux;
	const char *recorded = table->image.alias ?: table->image.name;
	if (op_streq(recorded, "/no-vmlinux")) { // Its keys are addresses.
		if (!op_use_given_kallsyms(table, NULL) && vmlinux)
			op_symtab_open(table, vmlinux);
		return;
	}
	// Nothing shows which kernel "/proc/kallsyms" was, so the running one's is not trusted.
	if (vmlinux)
		op_symtab_open(table, vmlinux);
	else if (!op_use_given_kallsyms(table, "_text") && !op_streq(recorded, "/proc/kallsyms"))
		open_recorded(table, recorded);
	const struct op_section *text =
		table->file ? op_object_code_named(table->file, ".text") : NULL;
	table->bias = text ? text->address : 0;
}

void op_set_up_legacy(struct op_symtab *table)
{
	const struct op_image *image = &table->image;
	if (image->flags & OP_IMAGE_JIT_OBJECT) {
		op_symtab_open(table, image->name);
	} else if (image->kind == OP_IMAGE_KERNEL) {
		set_up_kernel(table);
	} else if (image->kind == OP_IMAGE_MODULE) {
		open_recorded(table, image->alias ?: image->name);
	} else if (image->kind == OP_IMAGE_FILE) {
		table->by_segment = true;
		open_recorded(table, image->name);
	}
}
