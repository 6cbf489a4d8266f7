// The other files that a binary's DWARF refers to: supplements, .dwo files and packages.
#pragma once

#include "libop/base/pool.h"
#include "libop/image/find.h"
#include "pp/symbol/dwarf/file.h"
#include "pp/symbol/objfile.h"

struct op_companion {
	struct op_objfile *object; // NULL for a unit of a package.
	struct op_dwarf_file file;
};

/** Set the first three members, and zero the rest. */
struct op_companions {
	struct op_finder *finder;
	const char *recorded_path; // Of the binary, as the process saw it; or NULL.
	const char *debug_path; // Of the file that has the DWARF; or NULL.
	struct OP_VEC(struct op_companion *) opened;
	struct OP_VEC(const struct op_dwarf_file *) packages;
	bool packages_sought;
	struct op_error *package_error; // Why one that is there cannot be read.
};

/** Give libdw the file that dwz moved parts of @file to, if there is one. @elf has @file. */
OP_CHECKED struct op_error *op_companions_attach_supplement(struct op_companions *companions,
							    Elf *elf, struct op_dwarf_file *file);
/** The split unit with the id @id that belongs to @skeleton, and the file that has it. */
OP_CHECKED struct op_error *op_companions_find_split(struct op_companions *companions,
						     Dwarf_Die *skeleton, uint64_t id,
						     Dwarf_Die *unit,
						     const struct op_dwarf_file **file);
/** Narrow the sections of @package to those of unit @id, in the empty @ret, which borrows them. */
bool op_package_unit(const struct op_dwarf_file *package, uint64_t id, struct op_dwarf_file *ret);
void op_companions_free(struct op_companions *companions);
