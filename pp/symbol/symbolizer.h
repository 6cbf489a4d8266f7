// From (image, offset) to function and source line. A name is right or absent.
#pragma once

#include "libop/image/find.h"
#include "libop/model/profile.h"
#include "pp/symbol/demangle.h"

/** Symbols for recordings made elsewhere. All borrowed; any may be NULL. */
struct op_symbol_sources {
	struct op_search_path search;
	const char *kallsyms, *vmlinux, *xen, *guestmount;
	const struct op_strings *vdsos;
	const struct op_strings *guest_kallsyms; // Each "[PID:]FILE".
};

struct op_symbol {
	const char *name; // As in the file: mangled.
	uint64_t address, size;
};

struct op_symbol_names OP_VEC(const char *);

struct op_location {
	const char *file; // NULL if not known.
	uint32_t line;
	uint32_t discriminator; // Tells apart the basic blocks of one line.
};

/** A call that the compiler expanded in place. */
struct op_inlined {
	const char *name; // The function that was inlined; mangled if the file has that.
	struct op_location call_site;
	uint32_t first_line; // On which that function is declared, or 0.
};

struct op_inlined_calls OP_VEC(struct op_inlined);

/** All that is known about one image. It and what it returns live as long as the symbolizer. */
struct op_symtab;
struct op_objfile;
struct op_symbolizer;

/** Fails if a file that @sources names cannot be used. Nothing else is read until it is needed. */
OP_CHECKED struct op_error *op_symbolizer_new(const struct op_profile *profile,
					      const struct op_symbol_sources *sources,
					      struct op_symbolizer **ret);
/**
 * Take in the labels that the profile has gained. The tables of their images are dropped, with all
 * that those returned, and the images are appended to @dropped.
 */
void op_symbolizer_update(struct op_symbolizer *symbolizer, struct op_u32s *dropped);
void op_symbolizer_free(struct op_symbolizer *symbolizer);
OP_DEFINE_AUTO(op_symbolizer);

/** Never NULL: a missing or changed file gets one warning, and a table without symbols. */
struct op_symtab *op_symbolizer_table(struct op_symbolizer *symbolizer, uint32_t image);

/** The file that holds the image's code, and its separate debug file; NULL if there is none. */
const char *op_symtab_path(struct op_symtab *table);
const char *op_symtab_debug_path(struct op_symtab *table);
/** The image's ELF file (pp/symbol/objfile.h), which for a vDSO may have no path; or NULL. */
const struct op_objfile *op_symtab_object(struct op_symtab *table);
/** That file or its debug file, whichever has .symtab; or NULL. */
const struct op_objfile *op_symtab_full_table(struct op_symtab *table);

/** The address that the image's symbols and objdump use for @offset; failing that, @offset. */
uint64_t op_symtab_address(struct op_symtab *table, uint64_t offset);
/** The function that holds @address, or NULL. One function always gives the same pointer. */
const struct op_symbol *op_symtab_find(struct op_symtab *table, uint64_t address);
/**
 * Where identical functions were folded into @symbol, the names of all of them; otherwise none.
 * Borrowed until the next call.
 */
const struct op_symbol_names *op_symtab_folded(struct op_symtab *table,
					       const struct op_symbol *symbol);
/** What reports call @symbol: its demangled name, or for folded functions "first [or second]". */
OP_ALLOCATES char *op_symtab_function_name(struct op_symtab *table, const struct op_symbol *symbol,
					   enum op_demangle mode);
/** Whether @name is the symbol of @symbol, or names one of the functions folded into it. */
bool op_symtab_is_named(struct op_symtab *table, const struct op_symbol *symbol, const char *name,
			enum op_demangle mode);
/** Where the unwind entry that covers @address starts: it tells apart functions without names. */
bool op_symtab_unwind_start(struct op_symtab *table, uint64_t address, uint64_t *start);
struct op_location op_symtab_locate(struct op_symtab *table, uint64_t address);
/** The line on which the function that holds @address is declared, or 0. */
uint32_t op_symtab_first_line(struct op_symtab *table, uint64_t address);
/** Append the calls that are inlined at @address, outermost first. */
void op_symtab_inlined(struct op_symtab *table, uint64_t address, struct op_inlined_calls *calls);
/** The code of @symbol, @symbol->size bytes of it; NULL if it is not to be had. */
const uint8_t *op_symtab_code(struct op_symtab *table, const struct op_symbol *symbol);
