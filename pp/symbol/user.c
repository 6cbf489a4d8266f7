// Finding the files of programs, libraries and vDSOs.
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>

#include "libop/base/text.h"
#include "libop/image/vdso.h"
#include "pp/symbol/internal.h"

static bool is_other_than_elf(struct op_finder *finder, const char *path)
{
	op_autostrings struct op_strings paths = { 0 };
	op_finder_namesakes(finder, path, &paths);
	op_auto(op_objfile) file = NULL;
	op_auto(op_error) err = paths.len ? op_objfile_open(paths.at[0], &file) : NULL;
	return err && op_error_code(err) == ENOEXEC;
}

/** Why no file may name @image, or NULL if one may. */
static const char *why_unnamed(struct op_finder *finder, const struct op_image *image)
{
	if (image->flags & OP_IMAGE_AMBIGUOUS)
		return "several files had this path and the recording has no build-ids";
	if (image->build_id || image->digest || (image->flags & OP_IMAGE_UNVERIFIED))
		return NULL;
	return is_other_than_elf(finder, image->name)
		       ? "it is not an ELF file"
		       : "the file could not be read while it was profiled, or was no ELF file";
}

void op_set_up_file(struct op_symtab *table)
{
	struct op_symbolizer *owner = table->owner;
	const struct op_image *image = &table->image;
	const char *reason = why_unnamed(owner->finder, image);
	if (reason) {
		op_symbolizer_warn(owner, "%s: %s, so its samples have no names", image->name,
				   reason);
		return;
	}

	struct op_wanted wanted = op_image_wanted(&table->image, image->name);
	op_autofree char *path = op_finder_binary(owner->finder, &wanted);
	table->by_segment = true;
	if (!path)
		op_symbolizer_warn(owner,
				   "%s: the file that ran%s%s%s could not be found, so its samples "
				   "have no names; try --image-path or --root",
				   image->name, image->build_id ? " (build-id " : "",
				   image->build_id ?: "", image->build_id ? ")" : "");
	else if (op_symtab_open(table, path) && (image->flags & OP_IMAGE_UNVERIFIED))
		op_symbolizer_warn(owner,
				   "%s: names are unverified: the recording has no build-id to "
				   "check %s against",
				   image->name, op_streq(path, image->name) ? "the file" : path);
}

static const char *vdso_name(const struct op_objfile *vdso)
{
	if (op_objfile_is_64bit(vdso))
		return "[vdso]";
	return vdso->header.e_machine == EM_X86_64 ? "[vdsox32]" : "[vdso32]";
}

/** Take *@vdso as the table's file if it is the one. */
static bool try_vdso(struct op_symtab *table, struct op_objfile **vdso)
{
	const struct op_image *image = &table->image;
	if (*vdso && (image->build_id ? op_objfile_is_build(*vdso, image->build_id)
				      : op_streq(vdso_name(*vdso), image->name)))
		table->file = op_steal(vdso);
	return table->file;
}

static bool try_given_vdsos(struct op_symtab *table)
{
	const struct op_strings *paths = table->owner->sources.vdsos;
	for (size_t i = 0; paths && i < paths->len; i++) {
		op_auto(op_objfile) vdso = NULL;
		op_error_free(op_objfile_open(paths->at[i], &vdso));
		if (try_vdso(table, &vdso))
			return true;
	}
	return false;
}

static bool try_running_vdso(struct op_symtab *table)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const ElfW(Ehdr) *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!own)
		return false;
	op_autovec struct op_buffer content = { 0 };
	op_auto(op_objfile) vdso = NULL;
	op_error_free(
		op_vdso_capture(own->e_machine, own->e_ident[EI_CLASS] == ELFCLASS64, &content)
			?: op_objfile_from((struct op_bytes){ content.at, content.len }, "[vdso]",
					   &vdso));
	return try_vdso(table, &vdso);
}

// Few imported recordings come with their vDSO, so its absence is not worth a warning.
void op_set_up_vdso(struct op_symtab *table, struct op_bytes content)
{
	table->by_segment = true;
	if (content.size) {
		op_auto(op_error) err = op_objfile_from(content, table->image.name, &table->file);
		if (err)
			op_symbolizer_warn(table->owner, "%s", op_error_message(err));
		return;
	}
	if (try_given_vdsos(table) || !table->image.build_id || try_running_vdso(table))
		return;
	struct op_wanted wanted = op_image_wanted(&table->image, NULL);
	op_autofree char *path = op_finder_binary(table->owner->finder, &wanted);
	if (path)
		op_symtab_open(table, path);
}
