// Finding the files of OProfile's sessions, which know them only by path and modification time.
#include "libop/base/text.h"
#include "pp/symbol/internal.h"

static void open_recorded(struct op_symtab *table, const char *recorded)
{
	struct op_symbolizer *owner = table->owner;
	op_autofree char *path =
		op_finder_binary(owner->finder, &(struct op_wanted){ .path = recorded });
	if (!path) {
		op_symbolizer_warn(owner, "%s could not be found.", recorded);
		return;
	}
	if (op_symtab_open(table, path) && table->image.mtime &&
	    table->image.mtime != table->file->mtime)
		op_symbolizer_warn(owner,
				   "the last modified time of the binary file does not match that "
				   "of the sample file for %s, so its names may be wrong",
				   path);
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
		table->file ? op_objfile_code_named(table->file, ".text") : NULL;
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
