// The symbols of an ELF file's code, as its tables have them.
#pragma once

#include "pp/symbol/objfile.h"

enum op_binding {
	OP_BINDING_LOCAL,
	OP_BINDING_WEAK,
	OP_BINDING_GLOBAL,
};

/** A symbol in a section of code. */
struct op_raw_symbol {
	const char *name; // Without its version.
	uint64_t address, size;
	uint64_t section_end;
	uint8_t binding; // enum op_binding.
	bool was_hidden; // It was global until the linker made it local.
	bool is_function;
	bool is_indirect; // An ifunc: the code at its address only chooses what a call runs.
	bool is_dynamic; // From .dynsym, which leaves most functions out.
	bool is_obsolete; // An old version, kept for programs that were linked long ago.
};

struct op_raw_symbols OP_VEC(struct op_raw_symbol);

/**
 * Append those of .symtab (@type is SHT_SYMTAB) or .dynsym. Their names are borrowed from @object,
 * or from @names where a version had to be cut off.
 */
void op_symbols_read(struct op_objfile *object, uint32_t type, struct op_pool *names,
		     struct op_raw_symbols *out);
