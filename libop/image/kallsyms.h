// Kernel symbols, in the form of /proc/kallsyms or nm's output.
#pragma once

#include "libop/base/error.h"

struct op_kallsyms;

struct op_ksymbol {
	uint64_t start, size;
	const char *name; // Both borrowed from the table.
	const char *module; // Without brackets; NULL for the kernel itself.
};

OP_CHECKED struct op_error *op_kallsyms_load(const char *path, struct op_kallsyms **ret);
/**
 * The running kernel's own symbols, without modules and BPF programs, which come and go. Printing
 * /proc/kallsyms is slow, so the table is kept in the image store until the next boot.
 */
OP_CHECKED struct op_error *op_kallsyms_load_running(struct op_kallsyms **ret);
/** Whether kptr_restrict made every address 0. */
bool op_kallsyms_hidden(const struct op_kallsyms *symbols);
/** The function that holds @address. Addresses past the end of a text section have none. */
bool op_kallsyms_find(const struct op_kallsyms *symbols, uint64_t address, struct op_ksymbol *ret);
/** The address of the kernel's own symbol @name, such as "_text". */
bool op_kallsyms_address(const struct op_kallsyms *symbols, const char *name, uint64_t *ret);
void op_kallsyms_free(struct op_kallsyms *symbols);
OP_DEFINE_AUTO(op_kallsyms);
