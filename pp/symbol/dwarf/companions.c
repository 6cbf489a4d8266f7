/*
 * dwz moves what several files share into a supplement. -gsplit-dwarf leaves only a skeleton of
 * each unit in the linked file, and the rest in a .dwo; dwp gathers those into one package. Every
 * reference holds an id, and no file is used without having that id.
 */
#include "pp/symbol/dwarf/companions.h"

#include <dwarf.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/symbol/dwarf/die.h"

#define DEBUG_FOLDER "/usr/lib/debug"

static void op_companion_free(struct op_companion *companion)
{
	if (!companion)
		return;
	op_dwarf_file_free(&companion->file);
	op_objfile_free(companion->object);
	free(companion);
}
OP_DEFINE_AUTO(op_companion);

static struct op_error *open_companion(const char *path, bool split, struct op_companion **ret)
{
	op_auto(op_companion) companion = op_new(struct op_companion);
	OP_TRY(op_objfile_open(path, &companion->object));
	OP_TRY(op_error_wrap(op_dwarf_file_read(&companion->file, companion->object->elf, split),
			     "%s", path));
	*ret = op_steal(&companion);
	return NULL;
}

static struct op_dwarf_file *keep(struct op_companions *companions, struct op_companion **companion)
{
	op_vec_push(&companions->opened, op_steal(companion));
	return &(*op_vec_last(&companions->opened))->file;
}

/** Append the files that @name may stand for, where a relative one counts from @folder. */
static void list_from(struct op_companions *companions, const char *folder, const char *name,
		      struct op_strings *paths)
{
	op_autofree char *path =
		folder && *name != '/' ? op_path_join(folder, name) : op_strdup(name);
	op_finder_namesakes(companions->finder, path, paths);
}

static void list_beside(struct op_companions *companions, const char *other, const char *name,
			struct op_strings *paths)
{
	op_autofree char *real = other ? op_path_resolve(other) : NULL;
	op_autofree char *folder = real ? op_path_dir(real) : NULL;
	list_from(companions, folder, name, paths);
}

struct supplement_link {
	const char *name;
	char *id; // In hex; NULL if there is no link.
};

// DWARF 5's link. The supplement has one too, with no name and the same checksum.
static struct supplement_link standard_link(const struct op_dwarf_file *file)
{
	struct op_cursor c = file->sections[OP_DEBUG_SUP];
	op_cursor_bytes(&c, 3); // Version, and whether this is the supplement.
	const char *name = op_cursor_string(&c);
	struct op_cursor id = op_cursor_part(&c, op_cursor_varint(&c));
	return (struct supplement_link){ name, c.overrun ? NULL : op_text_hex(id.data, id.size) };
}

// GNU's link has the supplement's build-id.
static struct supplement_link gnu_link(Elf *elf)
{
	GElf_Shdr header;
	const Elf_Data *data =
		elf_getdata(op_elf_section_named(elf, ".gnu_debugaltlink", &header), NULL);
	struct op_cursor c =
		op_cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0, false);
	const char *name = op_cursor_string(&c);
	struct op_cursor id = op_cursor_part(&c, op_cursor_left(&c));
	return (struct supplement_link){ name, id.size ? op_text_hex(id.data, id.size) : NULL };
}

static struct op_error *open_supplement(const char *path, const char *id, struct op_companion **ret)
{
	op_auto(op_companion) found = NULL;
	OP_TRY(open_companion(path, false, &found));
	op_autofree char *checksum = standard_link(&found->file).id;
	if (!op_streq(checksum, id) && !op_objfile_is_build(found->object, id))
		return op_error_new("%s is from another build", path);
	OP_TRY(op_error_wrap(op_dwarf_file_begin(&found->file), "%s", path));
	*ret = op_steal(&found);
	return NULL;
}

struct op_error *op_companions_attach_supplement(struct op_companions *companions, Elf *elf,
						 struct op_dwarf_file *file)
{
	struct supplement_link link =
		file->sections[OP_DEBUG_SUP].size ? standard_link(file) : gnu_link(elf);
	op_autofree char *id = link.id;
	if (!id)
		return NULL;
	op_autostrings struct op_strings paths = { 0 };
	char *by_id = op_finder_debug_file(companions->finder,
					   &(struct op_wanted){ .build_id = id }, NULL);
	if (by_id)
		op_vec_push(&paths, by_id);
	list_beside(companions, companions->debug_path, link.name, &paths);
	list_beside(companions, companions->recorded_path, link.name, &paths);

	op_auto(op_error) why = NULL;
	op_each(path, &paths) {
		op_auto(op_companion) found = NULL;
		why = op_error_first(why, open_supplement(*path, id, &found));
		if (found) {
			dwarf_setalt(file->debug, keep(companions, &found)->debug);
			return NULL;
		}
	}
	return op_steal(&why) ?: op_error_new("its supplement %s could not be found", link.name);
}

/** The row of unit @id in a package's index, from 1; or 0. Steps @c past the hash table. */
static uint32_t find_row(struct op_cursor *c, uint32_t slots, uint64_t id)
{
	const struct op_cursor ids = op_cursor_part(c, (uint64_t)slots * 8);
	const struct op_cursor rows = op_cursor_part(c, (uint64_t)slots * 4);
	uint64_t slot = id, step = id >> 32 | 1;
	for (uint32_t tries = 0; tries < slots && !c->overrun; tries++, slot += step) {
		struct op_cursor id_at = ids, row_at = rows;
		op_cursor_array(&id_at, slot & (slots - 1), 8);
		op_cursor_array(&row_at, slot & (slots - 1), 4);
		uint32_t row = op_cursor_u32(&row_at);
		if (!row || op_cursor_u64(&id_at) == id)
			return row;
	}
	return 0;
}

/*
 * The index is a hash table from id to row, then a list of sections, then a table of offsets and
 * one of sizes, with a row for each unit and a column for each section. All units share the
 * strings.
 */
bool op_package_unit(const struct op_dwarf_file *package, uint64_t id, struct op_dwarf_file *ret)
{
	struct op_cursor c = package->sections[OP_DEBUG_CU_INDEX], start = c;
	bool standard = op_cursor_u16(&start) == 5; // GNU's own is version 2, in four bytes.
	op_cursor_u32(&c);
	uint64_t columns = op_cursor_u32(&c);
	uint32_t units = op_cursor_u32(&c);
	uint32_t row = find_row(&c, op_cursor_u32(&c), id);
	if (!row || row > units)
		return false;
	struct op_cursor kinds = op_cursor_part(&c, columns * 4);
	op_cursor_array(&c, columns * (row - 1), 4);
	struct op_cursor offsets = c;
	op_cursor_array(&c, columns * units, 4);

	ret->sections[OP_DEBUG_STR] = package->sections[OP_DEBUG_STR];
	while (op_cursor_left(&kinds) && !c.overrun) {
		uint32_t kind = op_cursor_u32(&kinds);
		uint32_t offset = op_cursor_u32(&offsets);
		uint32_t size = op_cursor_u32(&c);
		int which = kind == DW_SECT_INFO		   ? OP_DEBUG_INFO
			    : kind == DW_SECT_ABBREV		   ? OP_DEBUG_ABBREV
			    : kind == DW_SECT_STR_OFFSETS	   ? OP_DEBUG_STR_OFFSETS
			    : kind == DW_SECT_RNGLISTS && standard ? OP_DEBUG_RNGLISTS
								   : -1;
		if (which < 0)
			continue;
		struct op_cursor whole = op_dwarf_file_at(package, which, offset);
		ret->sections[which] = op_cursor_part(&whole, size);
		c.overrun |= whole.overrun;
	}
	return !c.overrun;
}

static void open_packages(struct op_companions *companions)
{
	op_autostrings struct op_strings paths = { 0 };
	const char *const owners[] = { companions->recorded_path, companions->debug_path };
	for (size_t i = 0; i < OP_ARRAY_LEN(owners); i++) {
		if (!owners[i])
			continue;
		int stem = (int)strlen(owners[i]) -
			   (op_text_ends_with(owners[i], ".debug") ? (int)strlen(".debug") : 0);
		op_autofree char *beside = op_format("%s.dwp", owners[i]);
		op_autofree char *installed = op_format(DEBUG_FOLDER "%s", beside);
		op_autofree char *sibling = op_format("%.*s.dwp", stem, owners[i]);
		op_finder_namesakes(companions->finder, beside, &paths);
		op_finder_namesakes(companions->finder, sibling, &paths);
		op_finder_namesakes(companions->finder, installed, &paths);
	}
	op_each(path, &paths) {
		op_auto(op_companion) package = NULL;
		companions->package_error = op_error_first(companions->package_error,
							   open_companion(*path, true, &package));
		if (package)
			op_vec_push(&companions->packages, keep(companions, &package));
	}
	companions->packages_sought = true;
}

static bool find_unit(struct op_dwarf_file *file, uint64_t id, Dwarf_Die *unit)
{
	op_auto(op_error) err = op_dwarf_file_begin(file);
	uint8_t type;
	for (Dwarf_CU *cu = NULL;
	     !err && dwarf_get_units(file->debug, cu, &cu, NULL, &type, unit, NULL) == 0;) {
		uint64_t own_id = 0;
		dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &own_id, NULL, NULL);
		if (type == DW_UT_split_compile && own_id == id)
			return true;
	}
	return false;
}

static const struct op_dwarf_file *find_in_packages(struct op_companions *companions, uint64_t id,
						    Dwarf_Die *unit)
{
	if (!companions->packages_sought)
		open_packages(companions);
	op_each(package, &companions->packages) {
		op_auto(op_companion) part = op_new(struct op_companion);
		if (op_package_unit(*package, id, &part->file) && find_unit(&part->file, id, unit))
			return keep(companions, &part);
	}
	return NULL;
}

struct op_error *op_companions_find_split(struct op_companions *companions, Dwarf_Die *skeleton,
					  uint64_t id, Dwarf_Die *unit,
					  const struct op_dwarf_file **file)
{
	*file = find_in_packages(companions, id, unit);
	if (*file)
		return NULL;
	const char *name = op_die_string(skeleton, DW_AT_dwo_name)
				   ?: op_die_string(skeleton, DW_AT_GNU_dwo_name) ?: "its .dwo";
	op_autostrings struct op_strings paths = { 0 };
	list_from(companions, op_die_string(skeleton, DW_AT_comp_dir), name, &paths);
	list_beside(companions, companions->debug_path, name, &paths);
	list_beside(companions, companions->recorded_path, op_path_base(name), &paths);

	op_auto(op_error) why = op_steal(&companions->package_error);
	op_each(path, &paths) {
		op_auto(op_companion) found = NULL;
		struct op_error *err = open_companion(*path, true, &found);
		if (found && find_unit(&found->file, id, unit)) {
			*file = keep(companions, &found);
			return NULL;
		}
		why = op_error_first(why, err ?: op_error_new("%s is from another build", *path));
	}
	return op_steal(&why)
		       ?: op_error_new("neither %s nor a .dwp of this build could be found", name);
}

void op_companions_free(struct op_companions *companions)
{
	// A package outlives the units that borrow from it.
	while (companions->opened.len)
		op_companion_free(companions->opened.at[--companions->opened.len]);
	op_vec_free(&companions->opened);
	op_vec_free(&companions->packages);
	op_error_free(op_steal(&companions->package_error));
}
